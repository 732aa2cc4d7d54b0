"""CmdStan and nutpie, each with both of its metrics, on posteriors of posteriordb."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cmdstan
import numpy as np
import pie
import posteriordb_models
import pymc as pm
from protocol import Request, Run, serve

Sampler = Callable[[int], cmdstan.Sampled | pie.Sampled | None]


def samplers(request: Request, posterior: dict[str, Any]) -> Iterator[tuple[str, Sampler]]:
    """Each rival as a function of the seed."""
    data_set, data = posterior["name"].partition("-")[0], Path(posterior["data"])
    limit, acceptance = request.job["limit"], posterior["target_acceptance"] or 0.8

    program = cmdstan.executable(request, f"posteriordb/{data_set}")
    for label, metric in [("diagonal", "diag_e"), ("dense", "dense_e")]:
        options = ["adapt", f"delta={acceptance}", "algorithm=hmc", f"metric={metric}"]
        yield f"CmdStan {label}", partial(cmdstan.sample, request, program, data, limit=limit, options=options)

    fields = {name: np.array(value, dtype=float) for name, value in json.loads(data.read_text()).items()}
    with pm.Model(check_bounds=False) as model:
        getattr(posteriordb_models, data_set.lower())(fields)
    compiled = pie.compiled(model)
    for metric in pie.METRICS:
        yield f"nutpie {metric}", partial(pie.sample, request, compiled, metric, limit=limit, target_accept=acceptance)


def compare(request: Request) -> Iterator[Run]:
    for posterior in request.job["posteriors"]:
        for label, sampler in samplers(request, posterior):
            spent = 0.0
            for seed in range(1, request.job["seeds"] + 1):
                fit = sampler(seed)
                if fit is None:
                    yield Run(posterior["name"], label, request.job["limit"], stopped=True)
                    break
                quantities = {name: fit.get(name) for name in posterior["variables"]}
                yield Run(posterior["name"], label, fit.seconds).with_draws(request, quantities)
                spent += fit.seconds
                if spent > request.job["enough"]:
                    break


if __name__ == "__main__":
    serve(compare, pie.PACKAGES)
