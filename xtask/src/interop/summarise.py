"""Print one program's summary of each file of draws, one figure to a line.

Usage: summarise.py pandas|polars|arviz FILE...

Each program is imported where it is used, since they may live in different environments.
"""

import csv
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

Readings = Iterator[tuple[str, str, float]]
QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}


def with_pandas(file: str) -> Readings:
    import pandas as pd

    draws = pd.read_parquet(file).set_index([".chain", ".iteration"])
    for name, column in draws.items():
        yield name, "mean", column.mean()
        yield name, "sd", column.std()
        yield from ((name, figure, column.quantile(level)) for figure, level in QUANTILES.items())


def with_polars(file: str) -> Readings:
    import polars as pl

    for column in pl.read_parquet(file).drop(".chain", ".iteration"):
        yield column.name, "mean", column.mean()
        yield column.name, "sd", column.std()
        yield from ((column.name, figure, column.quantile(level, "linear")) for figure, level in QUANTILES.items())


def arviz_summaries(draws: Any) -> list[Any]:
    import arviz as az
    import numpy as np

    if az.__version__.startswith("0."):
        quantiles = {figure: partial(np.quantile, q=level) for figure, level in QUANTILES.items()}
        return [az.summary(draws, stat_funcs=quantiles, round_to="none")]
    # ArviZ 1 takes the quantiles of its tail ESS from this setting. Ours are at 5% and 95%, as in R's posterior.
    az.rcParams["stats.ci_prob"] = 0.95
    diagnostics = az.summary(draws, kind="diagnostics", round_to="none")
    moments = az.summary(draws, kind="stats", ci_prob=0.9, ci_kind="eti", round_to="none")
    medians = az.summary(draws, kind="stats_median", round_to="none")[["median"]]
    # Its variance divides by n, and ours by n - 1.
    count = draws.sizes["chain"] * draws.sizes["draw"]
    moments["sd"] *= (count / (count - 1)) ** 0.5
    return [diagnostics, moments, medians]


def with_arviz(file: str) -> Readings:
    """Opens the store as the manual does."""
    import xarray

    # The R-hat of a constant is 0 / 0.
    warnings.filterwarnings("ignore", "invalid value", RuntimeWarning)
    tree = xarray.open_datatree(file, engine="zarr")
    ours = {"r_hat": "rhat", "eti90_lb": "q05", "median": "q50", "eti90_ub": "q95"}
    for summary in arviz_summaries(tree["posterior"].to_dataset().load()):
        for name, row in summary.iterrows():
            yield from ((name.replace(" ", ""), ours.get(figure, figure), value) for figure, value in row.items())
    if "sample_stats" in tree:
        yield from ((name, "mean", values.mean()) for name, values in tree["sample_stats"].data_vars.items())


def main() -> None:
    program, *files = sys.argv[1:]
    read = {"pandas": with_pandas, "polars": with_polars, "arviz": with_arviz}[program]
    out = csv.writer(sys.stdout)
    out.writerow(["file", "quantity", "figure", "value"])
    for file in files:
        out.writerows((file, quantity, figure, float(value)) for quantity, figure, value in read(file))


if __name__ == "__main__":
    main()
