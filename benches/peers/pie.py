"""Sampling PyMC models with nutpie, which compiles them with Numba. Compiling and converting are not timed."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
import pyarrow as pa
from protocol import CHAINS, Array, Request

PACKAGES = ("nutpie", "pymc")
METRICS = {"diagonal": False, "low-rank": True}


@dataclass
class Sampled:
    """The draws of four chains after warm-up, and the time and the gradients that they took with it."""

    seconds: float
    cpu_seconds: float
    gradients: int
    shapes: dict[str, tuple[int, ...]]
    chains: list[Any]

    def get(self, name: str) -> Array:
        """One variable, as chains x draws x its own shape."""
        columns = [chain[name].flatten() if self.shapes[name] else chain[name] for chain in self.chains]
        return np.stack([column.to_numpy().reshape(-1, *self.shapes[name]) for column in columns])


def compiled(model: Any) -> Any:
    """Compiles a model and takes a few steps, so that nothing is left to compile on first use."""
    result = nutpie.compile_pymc_model(model)
    nutpie.sample(result, chains=1, tune=3, draws=1, maxdepth=1, seed=1, progress_bar=False, return_raw_trace=True)
    return result


def sample(request: Request, model: Any, metric: str, seed: int, limit: float, **settings: float) -> Sampled | None:
    """nutpie's defaults, apart from `settings`. `None` if it needs more than `limit` CPU seconds a thread."""
    draws = request.iterations(int(settings.pop("draws", 1000)))
    started, cpu_started = time.perf_counter(), time.process_time()
    sampler = nutpie.sample(
        model,
        chains=CHAINS,
        cores=request.threads,
        draws=draws,
        tune=draws if request.quick else None,
        seed=seed,
        low_rank_modified_mass_matrix=METRICS[metric],
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,
        **settings,
    )
    while True:
        try:
            trace = sampler.wait(timeout=1)
            break
        except TimeoutError:
            if time.process_time() - cpu_started > limit * request.threads:
                sampler.cancel()
                return None
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    chains, statistics = ([pa.record_batch(batch) for batch in batches] for batches in trace.get_arrow_trace())
    gradients = sum(int(chain["n_steps"].to_numpy().sum()) for chain in statistics)
    shapes = {name: tuple(shape) for name, shape in model.shapes.items()}
    return Sampled(seconds, cpu_seconds, gradients, shapes, [chain.slice(chain.num_rows - draws) for chain in chains])
