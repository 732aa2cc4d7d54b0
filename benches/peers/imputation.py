"""vbpca-py and scikit-learn's IterativeImputer, each filling the gaps of a table that is already in memory."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
from protocol import Array, Request, Run, serve
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from vbpca_py import VBPCA

COMPONENTS = 20


def vbpca(request: Request, table: Array) -> Array:
    model = VBPCA(COMPONENTS, maxiters=5 if request.quick else None, random_state=1, num_cpu=request.threads)
    return np.asarray(model.fit(table).inverse_transform(model.scores_))


def iterative(request: Request, table: Array) -> Array:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.asarray(IterativeImputer(max_iter=1 if request.quick else 10, random_state=1).fit_transform(table))


def compare(request: Request) -> Iterator[Run]:
    for case in request.job["cases"]:
        table = np.load(case["table"])
        for label, impute in [("vbpca-py", vbpca), ("IterativeImputer", iterative)]:
            started = time.perf_counter()
            filled = impute(request, table)
            seconds = time.perf_counter() - started
            # The filled table travels as a single draw of its cells.
            yield Run(case["name"], label, seconds).with_draws(request, {"cell": filled.reshape(1, 1, -1)})


if __name__ == "__main__":
    serve(compare, ["vbpca-py", "scikit-learn"])
