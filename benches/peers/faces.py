"""Stan on the basic factorization of a stack of images, by ADVI or by NUTS."""

import json
from collections.abc import Iterator
from pathlib import Path

import cmdstan
import numpy as np
from protocol import Request, Run, serve
from scipy.special import gammaln

NUTS_LIMIT = 400.0


def write_data(request: Request) -> tuple[Path, Path]:
    """The counts of each pixel, and their sufficient statistics."""
    stack = np.load(request.job["faces"]).astype(np.int64)[: 20 if request.quick else None]
    images, height, width = stack.shape
    sizes = {"images": images, "height": height, "width": width, "K": request.job["dimensions"]}
    by_pixel, by_sums = request.scratch / "by-pixel.json", request.scratch / "by-sums.json"
    by_pixel.write_text(json.dumps(sizes | {"counts": stack.reshape(images, -1).T.tolist()}))
    by_sums.write_text(json.dumps(sizes | {"sums": stack.sum(0).tolist(), "log_factorials": gammaln(stack + 1).sum()}))
    return by_pixel, by_sums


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
    for label, program, data, options in [
        ("Stan, as published", published, by_pixel, [*brief, f"num_threads={request.threads}"]),
        ("Stan on sufficient statistics", reduced, by_sums, brief),
        ("The same, held to 100,000 steps", reduced, by_sums, [*brief, *forced]),
    ]:
        seconds, elbo = cmdstan.variational(request, program, data, options)
        yield Run("faces", label, seconds, figures={"elbo": elbo})


def nuts(request: Request) -> Iterator[Run]:
    label = "CmdStan NUTS on sufficient statistics"
    program = cmdstan.executable(request, "faces_by_sums")
    fit = cmdstan.sample(request, program, write_data(request)[1], seed=1, limit=NUTS_LIMIT)
    if fit is None:
        yield Run("faces", label, NUTS_LIMIT, stopped=True)
        return
    quantities = {name: fit.get(name) for name in ("intercept", "concentration")}
    quantities["sorted_weight"] = -np.sort(-fit.get("weights"))
    yield Run("faces", label, fit.seconds).with_draws(request, quantities)


if __name__ == "__main__":
    serve(lambda request: {"advi": advi, "nuts": nuts}[request.job["method"]](request), [])
