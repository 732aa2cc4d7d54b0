"""Does stopping once the answer has settled cost anything that matters?"""

import numpy as np
from command import COUNTS, Fit, Options, main

HIDDEN_SHARE = 0.05
# The long run may take this many times the sweeps of a typical default one.
LONGER = {"cancer": 100, "oaks": 10, "digits": 10, "cells": 10, "faces": 6}


def strengths(fit: Fit, count: int, figure: str) -> np.ndarray:
    by_name = {quantity["name"]: quantity[figure] for quantity in fit.summary["quantities"]}
    return np.array([by_name[f"strength[{index + 1}]"] for index in range(count)])


def rmse(fit: Fit, table: np.ndarray, gaps: np.ndarray) -> float:
    """In each column's sd."""
    errors = (fit.impute().to_numpy(float) - table) / np.maximum(table.std(axis=0), 1e-12)
    return float(np.sqrt(np.mean(errors[gaps] ** 2)))


def settling(options: Options) -> None:
    """Default fits on `--repeats` seeds, against one long run. A twentieth of the cells are hidden from them all.

    A strength is off by its distance from the long run's, over the larger of 2% and half its posterior sd.
    Stated errors are compared with the spread over seeds as root mean squares.
    """
    for name in options.chosen(list(LONGER)):
        table, counts = options.table(name), name in COUNTS
        gaps = options.rng.random(table.shape) < HIDDEN_SHARE
        holed = np.where(gaps, np.nan, table)
        fits = [Fit(options.binary, holed, f"--seed={seed + 1}", counts=counts) for seed in range(options.repeats)]
        runs = [fit.summary["run"] for fit in fits]
        budget = LONGER[name] * int(np.median([run["steps"] for run in runs]))
        words = ["--seed=0", "--until=converged", f"--budget={budget}", f"--chains={runs[0]['chains']}"]
        long = Fit(options.binary, holed, *words, counts=counts)

        count = min(fit.dimension["estimate"] for fit in [long, *fits])
        means, exact = np.array([strengths(fit, count, "mean") for fit in fits]), strengths(long, count, "mean")
        off = np.abs(means - exact) / np.maximum(0.02 * exact, 0.5 * strengths(long, count, "sd"))
        stated = np.sqrt(np.mean([strengths(fit, count, "mcse_mean") ** 2 for fit in fits], axis=0))
        dimensions, errors = np.array([[fit.dimension["mean"], fit.dimension["mean_mcse"]] for fit in fits]).T
        changes = np.array([rmse(fit, table, gaps) for fit in fits]) / rmse(long, table, gaps) - 1
        print(
            f"{name}: sweeps {[run['steps'] for run in runs]} against {long.summary['run']['steps']}",
            f"(converged: {long.summary['converged']});",
            f"counts {[fit.dimension['estimate'] for fit in fits]} against {long.dimension['estimate']};",
            f"{np.sum(off > 1)} of {off.size} strengths are off by over 1, at worst by {off.max():.2f};",
            f"RMSE changes by at most {np.abs(changes).max():.2%};",
            f"the mean count varies by {dimensions.std(ddof=1):.2f}, and states {np.sqrt(np.mean(errors**2)):.2f};",
            f"the median strength varies by {np.median(means.std(axis=0, ddof=1) / stated):.2f} of what it states",
            flush=True,
        )


if __name__ == "__main__":
    main(__doc__, [settling])
