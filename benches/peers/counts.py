"""BiPCA, which finds the rank of a table of counts, and fastglmpca, which is given ours. Reading is not timed."""

import time
import warnings
from collections.abc import Iterator

import bipca
import fastglmpca
import numpy as np
import torch
from protocol import Request, Run, serve
from scipy import io


def compare(request: Request) -> Iterator[Run]:
    warnings.simplefilter("ignore")
    torch.set_num_threads(request.threads)
    for case in request.job["cases"]:
        is_sparse = case["table"].endswith(".mtx")
        counts = io.mmread(case["table"]).tocsr() if is_sparse else np.load(case["table"])
        # On the sparse table BiPCA had not finished after three minutes.
        if not is_sparse:
            started = time.perf_counter()
            rank = bipca.BiPCA(seed=1, verbose=0).fit(counts).mp_rank
            yield Run(case["name"], "BiPCA", time.perf_counter() - started, figures={"rank": float(rank)})
        started = time.perf_counter()
        fastglmpca.poisson(counts, case["rank"], request.iterations(1000), device="cpu", progress_bar=False)
        yield Run(case["name"], "fastglmpca", time.perf_counter() - started, figures={"rank": case["rank"]})


if __name__ == "__main__":
    serve(compare, ["bipca", "fastglmpca"])
