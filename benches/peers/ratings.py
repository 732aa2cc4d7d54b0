"""SMURFF's Bayesian matrix factorization, on ratings that are already in memory. It predicts only those held out."""

import contextlib
import io
import time
from collections.abc import Iterator

import numpy as np
import smurff
from protocol import Request, Run, serve
from scipy import sparse

# The ratings have ten dimensions and two sets of effects.
COMPONENTS = 14
# Sweeps of warm-up, and draws. The last is its default.
LENGTHS = [(20, 20), (200, 800)]


def compare(request: Request) -> Iterator[Run]:
    lines, given = np.load(request.job["ratings"]), request.job["given"]
    centre = lines[:given, 2].mean()
    train, test = (
        sparse.coo_matrix((part[:, 2] - centre, part[:, :2].T.astype(int)), shape=request.job["shape"])
        for part in (lines[:given], lines[given:])
    )
    for warmup, draws in LENGTHS:
        started = time.perf_counter()
        session = smurff.TrainSession(
            num_latent=COMPONENTS,
            num_threads=request.threads,
            burnin=request.iterations(warmup),
            nsamples=request.iterations(draws),
            seed=1,
            verbose=0,
        )
        session.addTrainAndTest(train, test, smurff.AdaptiveNoise())
        # It draws a progress bar whatever its verbosity.
        with contextlib.redirect_stderr(io.StringIO()):
            session.run()
        seconds, error = time.perf_counter() - started, session.getRmseAvg()
        yield Run("ratings", f"SMURFF, {warmup} + {draws} sweeps", seconds, figures={"rmse": error})


if __name__ == "__main__":
    serve(compare, ["smurff"])
