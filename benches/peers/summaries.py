"""ArviZ's summary of draws that are already in memory."""

import time
from collections.abc import Iterator

import arviz
import numpy as np
import xarray
from protocol import Request, Run, serve


def compare(request: Request) -> Iterator[Run]:
    draws = xarray.Dataset({"x": (("chain", "draw", "quantity"), np.load(request.job["draws"]))})
    arviz.summary(draws.isel(quantity=slice(2)))
    started = time.perf_counter()
    summary = arviz.summary(draws, round_to="none")
    seconds = time.perf_counter() - started
    figures = {name: float(summary[name].mean()) for name in ("ess_bulk", "r_hat")}
    yield Run("summary", f"ArviZ {arviz.__version__}", seconds, figures=figures)


if __name__ == "__main__":
    serve(compare, [])
