"""Are imputations accurate, and their intervals and multiple draws honest?"""

import numpy as np
import pandas as pd
from command import BUNDLED, Fit, Options, main
from scipy import stats

IMPUTATIONS = 20


def hide(table: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(table.shape) < 0.2, np.nan, table)


def judge(binary: str, table: np.ndarray, holed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, its error and whether its 90% interval holds it. Cells that were not hidden have NaN."""
    fit, gaps = Fit(binary, holed), np.isnan(holed)
    filled = fit.impute("--intervals", fit.folder / "intervals.parquet").to_numpy(float)
    intervals, covered = pd.read_parquet(fit.folder / "intervals.parquet"), np.full(table.shape, np.nan)
    covered[gaps] = (intervals["lower"] <= table[gaps]) & (table[gaps] <= intervals["upper"])
    errors = np.where(gaps, filled - table, np.nan)
    return errors, np.where(np.isnan(errors), np.nan, covered)


def accuracy(options: Options) -> None:
    """A fifth of the cells are hidden. Errors are in each column's sd, and also as they are."""
    for name in options.chosen([*BUNDLED, "bfi"]):
        table = options.table(name)
        sds = np.nanstd(table, axis=0)
        masks = [hide(table, options.rng) for _ in range(options.repeats)]
        for binary in filter(None, [options.binary, options.baseline]):
            errors, covered = np.stack([judge(binary, table, holed) for holed in masks], axis=1)
            scaled, raw = (np.sqrt(np.nanmean(own**2)) for own in [errors[..., sds > 0] / sds[sds > 0], errors])
            print(f"{name}, {binary}: RMSE {scaled:.4f} sd, {raw:.4f} raw; cover {np.nanmean(covered):.1%}", flush=True)


def noisy_rows(options: Options) -> None:
    """The rows' noise has a log sd of 0.5."""
    rng, all_rows, noisiest = options.rng, [], []
    for _ in range(options.repeats):
        scales = np.exp(rng.normal(0, 0.5, (500, 1)))
        table = rng.normal(size=(500, 4)) @ rng.normal(size=(4, 40)) + scales * rng.normal(size=(500, 40))
        covered = judge(options.binary, table, hide(table, rng))[1]
        all_rows.append(covered)
        noisiest.append(covered[np.argsort(scales[:, 0])[-50:]])
    print(f"90% intervals cover {np.nanmean(all_rows):.1%}, and {np.nanmean(noisiest):.1%} in the noisiest tenth")


def pooled_interval_holds(tables: list[np.ndarray], truth: np.ndarray) -> np.ndarray:
    """Regresses the last column on the first few, and pools the slopes by Rubin's rules."""
    slopes, variances = [], []
    for table in tables:
        design = np.column_stack([np.ones(len(table)), table[:, : len(truth)]])
        fitted, (squares,), *_ = np.linalg.lstsq(design, table[:, -1])
        slopes.append(fitted[1:])
        variances.append(squares / (len(table) - len(fitted)) * np.diag(np.linalg.inv(design.T @ design))[1:])
    within, between = np.mean(variances, axis=0), (1 + 1 / len(tables)) * np.var(slopes, axis=0, ddof=1)
    freedom = (len(tables) - 1) * (1 + within / between) ** 2
    return np.abs(np.mean(slopes, axis=0) - truth) < stats.t.ppf(0.975, freedom) * np.sqrt(within + between)


def regression(options: Options) -> None:
    """Eleven columns share three factors, and an outcome is regressed on three of them. All have gaps.

    The outcome depends either on the factors, as the model supposes, or directly on two predictors, noise and all.
    """
    rng = options.rng
    for design in options.chosen(["factors", "direct"]):
        hits = []
        for _ in range(options.repeats):
            weights = np.vstack([rng.normal(0, 0.7, (3, 12)), np.eye(12)])
            if design == "direct":
                weights[:-1, -1] = weights[:-1, :2] @ [0.5, -0.3]
            covariance = weights.T @ weights
            truth = np.linalg.solve(covariance[:3, :3], covariance[:3, -1])
            table = rng.normal(size=(300, len(weights))) @ weights
            drawn = Fit(options.binary, hide(table, rng)).impute("--draws", str(IMPUTATIONS))
            tables = [own.drop(columns=".imputation").to_numpy(float) for _, own in drawn.groupby(".imputation")]
            hits.append(pooled_interval_holds(tables, truth))
        print(f"{design}: 95% intervals cover {np.mean(hits):.1%} of {np.size(hits)} slopes", flush=True)


if __name__ == "__main__":
    main(__doc__, [accuracy, noisy_rows, regression])
