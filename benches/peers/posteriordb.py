"""CmdStan and nutpie, each with both of its metrics, on posteriors of posteriordb and on simulated ones."""

import hashlib
import json
import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cmdstan
import numpy as np
import pie
import posteriordb_models
import pymc as pm
import simulated_models
from protocol import Request, Run, serve

# From a seed to the draws and the gradients that they took with their warm-up, or to `None` if the run was stopped.
Sampler = Callable[[int], tuple[cmdstan.Sampled | pie.Sampled, float] | None]


def stan_sampler(request: Request, program: Path, data: Path, options: list[str]) -> Sampler:
    run = partial(cmdstan.sample, request, program, data, limit=request.job["limit"], options=options)

    @cache
    def warmup_gradients() -> float:
        """Stan counts these only by writing its warm-up out, so they come from one run that is not timed."""
        warmup = run(1, keep=False)
        return warmup.get("n_leapfrog__").sum() if warmup else 0.0

    return lambda seed: (fit, warmup_gradients() + fit.get("n_leapfrog__").sum()) if (fit := run(seed)) else None


def pie_sampler(request: Request, model: Any, metric: str, acceptance: float) -> Sampler:
    run = partial(pie.sample, request, model, metric, limit=request.job["limit"], target_accept=acceptance)
    return lambda seed: (fit, fit.gradients) if (fit := run(seed)) else None


def samplers(request: Request, posterior: dict[str, Any]) -> Iterator[tuple[str, Sampler]]:
    """Each rival, with its name."""
    data_set, data = posterior["name"].partition("-")[0], Path(posterior["data"])
    acceptance = posterior["target_acceptance"] or 0.8
    folder, models = ("simulated", simulated_models) if posterior["simulated"] else ("posteriordb", posteriordb_models)

    program = cmdstan.executable(request, f"{folder}/{data_set}")
    for label, metric in [("diagonal", "diag_e"), ("dense", "dense_e")]:
        options = ["adapt", f"delta={acceptance}", "algorithm=hmc", f"metric={metric}"]
        yield f"CmdStan {label}", stan_sampler(request, program, data, options)

    fields = {name: np.array(value, dtype=float) for name, value in json.loads(data.read_text()).items()}
    with pm.Model(check_bounds=False) as model:
        getattr(models, data_set.lower())(fields)
    compiled = pie.compiled(model)
    for metric in pie.METRICS:
        yield f"nutpie {metric}", pie_sampler(request, compiled, metric, acceptance)


def measure(request: Request, posterior: dict[str, Any]) -> Iterator[Run]:
    for label, sampler in samplers(request, posterior):
        spent = 0.0
        for seed in range(1, request.job["seeds"] + 1):
            result = sampler(seed)
            if result is None:
                yield Run(posterior["name"], label, request.job["limit"] * request.threads, stopped=True)
                break
            fit, gradients = result
            run = Run(posterior["name"], label, fit.cpu_seconds, figures={"gradients": float(gradients)})
            yield run.with_draws(request, {name: fit.get(name) for name in posterior["variables"]})
            spent += fit.cpu_seconds
            if spent > request.job["enough"]:
                break


def compare(request: Request) -> Iterator[Run]:
    """Keeps each posterior's runs in the cache, for a later job that asks to use them again."""
    for posterior in request.job["posteriors"]:
        digest = hashlib.sha256(Path(posterior["data"]).read_bytes()).hexdigest()[:12]
        folder = request.scratch if request.quick else request.cache / "draws" / f"{posterior['name']}_{digest}"
        saved = folder / f"{posterior['name']}.pickle"
        if not (request.job["reuse"] and saved.exists()):
            folder.mkdir(parents=True, exist_ok=True)
            if not request.quick:
                for old in folder.iterdir():
                    old.unlink()
            saved.write_bytes(pickle.dumps(list(measure(replace(request, scratch=folder), posterior))))
        yield from pickle.loads(saved.read_bytes())


if __name__ == "__main__":
    serve(compare, pie.PACKAGES)
