"""Stickbreak's models in PyMC, written for speed: sufficient statistics, and no constant terms."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from protocol import Array

VARIANCE_FLOOR = 3e-4


def basic_pca_with_scores(table: Array, components: int) -> None:
    """As published, with a parameter for every score."""
    loadings = pm.Normal("loadings", shape=(components, table.shape[1]))
    scores = pm.Normal("scores", shape=(len(table), components))
    pm.Normal("values", scores @ loadings, pm.HalfCauchy("noise_sd", 5), observed=table)


def basic_pca(table: Array, components: int) -> None:
    """With the scores integrated out."""
    loadings = pm.Normal("loadings", shape=(components, table.shape[1]))
    precisions = pt.ones(table.shape[1]) / pm.HalfCauchy("noise_sd", 5) ** 2
    pm.Potential("values", rows_log_likelihood(table.T @ table, len(table), loadings, precisions, components))


def rows_log_likelihood(scatter: Any, rows: int, loadings: Any, precisions: Any, components: int) -> Any:
    """Rows are N(0, WᵀW + diag(1 / precisions)). By Woodbury's identity only a K x K matrix is factorised."""
    weighted = loadings * precisions
    root = pt.linalg.cholesky(np.eye(components) + weighted @ loadings.T, on_error="nan")
    whitened = pt.linalg.solve_triangular(root, weighted, lower=True)
    log_determinant = 2 * pt.log(pt.diagonal(root)).sum() - pt.log(precisions).sum()
    squares = pt.sum(pt.diagonal(scatter) * precisions) - pt.sum((whitened @ scatter) * whitened)
    return -0.5 * (rows * log_determinant + squares)


def weighted_loadings(components: int, columns: int) -> Any:
    """Standard normal vectors times the pieces of a stick of learned length.

    A share is Beta(1, γ) when −ln(1 − share) is Exponential(γ), which keeps the stick in log space.
    """
    breaks = pm.Exponential("breaks", pm.Exponential("concentration", 1), shape=components - 1)
    log_pieces = pt.concatenate([pt.log1mexp(-breaks), [0.0]]) - pt.concatenate([[0.0], pt.cumsum(breaks)])
    weights = pm.Gamma("scale", 0.5, 0.5) * pt.exp(log_pieces)
    return pm.Deterministic("loadings", weights[:, None] * pm.Normal("vectors", shape=(components, columns)))


def adaptive_pca(table: Array, components: int) -> None:
    """Of a complete table, with the scores integrated out and the noise pooled with a learned exponent."""
    rows, columns = table.shape
    sds = table.std(axis=0)
    standardised = (table - table.mean(axis=0)) / sds
    log_variances = 2 * (np.log(sds) - np.log(sds).mean())

    log_shape, exponent = pm.Normal("log_pooling", 2, 2.5), pm.Normal("noise_exponent", 1, 0.5)
    rates = pt.exp(log_shape + pm.Normal("log_noise_level", 0, 10) - exponent * log_variances)
    precisions = pm.Gamma("precisions", pt.exp(log_shape), rates, shape=columns, initval=np.full(columns, 2.0))
    pm.Deterministic("noise_sd", sds / pt.sqrt(precisions))
    pm.Potential("noise_floor", -VARIANCE_FLOOR * precisions.sum())
    means = pm.Normal("means", 0, 10, shape=columns)
    scatter = standardised.T @ standardised + rows * pt.outer(means, means)
    loadings = weighted_loadings(components, columns)
    pm.Potential("values", rows_log_likelihood(scatter, rows, loadings, precisions, components))


def adaptive_factorization(counts: Array, components: int) -> None:
    """Of a complete table, with row and column effects and Poisson counts.

    The data fix only sums of the intercept and the effects, so those sums are what is sampled.
    """
    rows, columns = counts.shape
    scores = pm.Normal("scores", shape=(rows, components))
    pattern = (scores - scores.mean(axis=0)) @ (loadings := weighted_loadings(components, columns))
    row_effects = pm.Normal("row_effects", 0, pm.HalfNormal("row_effect_sd", 2), shape=rows)
    levels = pm.Flat("levels", shape=columns, initval=np.log(counts.mean(axis=0) + 0.1))
    offsets = levels - row_effects.mean() - scores.mean(axis=0) @ loadings
    prior = pm.Normal.dist(pm.Normal("intercept", 0, 10), pm.HalfNormal("column_effect_sd", 2))
    pm.Potential("column_effects", pm.logp(prior, offsets).sum())

    log_means = pattern + (row_effects - row_effects.mean())[:, None] + levels
    pm.Potential("counts", pt.sum(counts * log_means - pt.exp(log_means)))
