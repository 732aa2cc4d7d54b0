"""Stan on the basic factorization of a stack of images, by ADVI or by NUTS."""

import json
from collections.abc import Iterator
from pathlib import Path

import cmdstan
import numpy as np
from protocol import Request, Run, serve
from scipy.special import gammaln

NUTS_LIMIT = 400.0
SEEDS = range(1, 5)
# The search for a step size overflows on some processors, so fixed ones are tried too.
STEPS = [[], ["eta=1", "adapt", "engaged=0"], ["eta=0.1", "adapt", "engaged=0"]]


def write_data(request: Request) -> tuple[Path, Path]:
    """The counts of each pixel, and their sufficient statistics."""
    stack = np.load(request.job["faces"]).astype(np.int64)[: 20 if request.quick else None]
    images, height, width = stack.shape
    sizes = {"images": images, "height": height, "width": width, "K": request.job["dimensions"]}
    by_pixel, by_sums = request.scratch / "by-pixel.json", request.scratch / "by-sums.json"
    by_pixel.write_text(json.dumps(sizes | {"counts": stack.reshape(images, -1).T.tolist()}))
    by_sums.write_text(json.dumps(sizes | {"sums": stack.sum(0).tolist(), "log_factorials": gammaln(stack + 1).sum()}))
    return by_pixel, by_sums


def try_seed(request: Request, program: Path, data: Path, options: list[str], seed: int) -> tuple[float, float]:
    """Seconds and ELBO, the worst possible if the run fails."""
    try:
        return cmdstan.variational(request, program, data, options, seed)
    except RuntimeError:
        return np.inf, -np.inf


def advi(request: Request) -> Iterator[Run]:
    by_pixel, by_sums = write_data(request)
    published = cmdstan.executable(request, "faces_by_pixel", cmdstan.THREADED)
    reduced = cmdstan.executable(request, "faces_by_sums")
    brief = ["output_samples=10"] if request.quick else []
    forced = [
        f"iter={200 if request.quick else 100_000}",
        "tol_rel_obj=1e-12",
        "eval_elbo=" + ("100" if brief else "5000"),
    ]
    # From a random start its step size often goes wrong, so an expert tries a few runs and keeps the best.
    tries = [
        (try_seed(request, reduced, by_sums, [*brief, *step], seed), step, seed) for step in STEPS for seed in SEEDS
    ]
    best, step, seed = max(tries, key=lambda one: one[0][1])
    threads = f"num_threads={request.threads}"
    for label, (seconds, elbo) in [
        ("Stan, as published", cmdstan.variational(request, published, by_pixel, [*brief, threads], 1)),
        ("Stan on sufficient statistics", best),
        (
            "The same, held to 100,000 steps",
            cmdstan.variational(request, reduced, by_sums, [*brief, *forced, *step], seed),
        ),
    ]:
        yield Run("faces", label, seconds, figures={"elbo": elbo})


def nuts(request: Request) -> Iterator[Run]:
    label = "CmdStan NUTS on sufficient statistics"
    program = cmdstan.executable(request, "faces_by_sums")
    fit = cmdstan.sample(request, program, write_data(request)[1], seed=1, limit=NUTS_LIMIT)
    if fit is None:
        yield Run("faces", label, NUTS_LIMIT * request.threads, stopped=True)
        return
    quantities = {name: fit.get(name) for name in ("intercept", "concentration")}
    quantities["sorted_weight"] = -np.sort(-fit.get("weights"))
    yield Run("faces", label, fit.cpu_seconds).with_draws(request, quantities)


if __name__ == "__main__":
    serve(lambda request: {"advi": advi, "nuts": nuts}[request.job["method"]](request), [])
