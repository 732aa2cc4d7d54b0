"""The ten simulated posteriors in PyMC. Each function is called inside a model."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from posteriordb_models import Data


def linear_recursion(shocks: Any, memory: Any) -> Any:
    """Each value is its shock, plus `memory` times the value before."""
    return pytensor.scan(
        lambda shock, previous, memory: shock + memory * previous,
        sequences=shocks,
        outputs_info=pt.as_tensor(0.0, dtype="float64"),
        non_sequences=memory,
        return_updates=False,
    )


def increasing(name: str, mean: Any, sd: float, size: int) -> Any:
    start = np.linspace(-1, 1, size)
    return pm.Normal(name, mean, sd, shape=size, transform=pm.distributions.transforms.ordered, initval=start)


def predictor(data: Data, sd: float = 2.5) -> Any:
    return pt.dot(data["x"], pm.Normal("beta", 0, sd, shape=data["x"].shape[1]))


def arma(data: Data) -> None:
    mu, phi, theta, y = pm.Normal("mu", 0, 10), pm.Normal("phi", 0, 2), pm.Normal("theta", 0, 2), data["y"]
    errors = linear_recursion(y - mu - phi * pt.concatenate([mu[None], y[:-1]]), -theta)
    pm.Potential("y", pm.logp(pm.Normal.dist(0, pm.HalfCauchy("sigma", 2.5)), errors).sum())


def volatility(data: Data) -> None:
    mu, phi = pm.Normal("mu", 0, 5), pm.Uniform("phi", -1, 1)
    shocks = pm.HalfNormal("sigma") * pm.Normal("z", shape=len(data["y"]))
    h = linear_recursion(pt.set_subtensor(shocks[0], shocks[0] / pt.sqrt(1 - phi**2)), phi)
    pm.Normal("y", 0, pt.exp(0.5 * (mu + h)), observed=data["y"])


def hidden_markov(data: Data) -> None:
    mu, sigma, stay = increasing("mu", [-1, 1], 1, 2), pm.HalfNormal("sigma"), pm.Beta("stay", 4, 2, shape=2)
    low, high = (pt.exp(-0.5 * ((data["y"] - mu[state]) / sigma) ** 2) for state in range(2))
    first = pt.as_tensor(0.5, dtype="float64")
    later = pytensor.scan(
        lambda low, high, chance, entry, memory: entry + memory * chance * low / (high + chance * (low - high)),
        sequences=[low[:-1], high[:-1]],
        outputs_info=first,
        non_sequences=[1 - stay[1], stay[0] + stay[1] - 1],
        return_updates=False,
    )
    pm.Potential("y", pt.log((high + pt.concatenate([first[None], later]) * (low - high)) / sigma).sum())


def varying_slopes(data: Data) -> None:
    group, groups = data["group"].astype(int), int(data["groups"])
    mu, tau = pm.Normal("mu", 0, 5, shape=2), pm.HalfNormal("tau", shape=2)
    level = mu[0] + tau[0] * pm.Normal("z_level", shape=groups)
    slope = mu[1] + tau[1] * pm.Normal("z_slope", shape=groups)
    pm.Normal("y", level[group] + slope[group] * data["x"], pm.HalfNormal("sigma"), observed=data["y"])


def item_response(data: Data) -> None:
    people, items = data["y"].shape
    ability, slope = pm.Normal("ability", shape=people), pm.LogNormal("slope", 0, 0.5, shape=items)
    easiness = pm.Normal("easiness", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 2), shape=items)
    pm.Bernoulli("y", logit_p=ability[:, None] * slope + easiness, observed=data["y"])


def grouped_counts(data: Data) -> None:
    level = pm.Normal("level", pm.Normal("mu", 0, 5), pm.HalfNormal("tau"), shape=int(data["groups"]))
    mean = pt.exp(level[data["group"].astype(int)] + predictor(data, 1))
    pm.NegativeBinomial("y", mu=mean, alpha=pm.Gamma("dispersion", 2, 0.2), observed=data["y"])


def logistic(data: Data) -> None:
    pm.Bernoulli("y", logit_p=pm.Normal("alpha", 0, 5) + predictor(data), observed=data["y"])


def graded(data: Data) -> None:
    cutpoints = increasing("cutpoints", 0, 5, int(data["grades"]) - 1)
    pm.OrderedLogistic("y", predictor(data), cutpoints, compute_p=False, observed=data["y"])


def robust(data: Data) -> None:
    mean, sigma = pm.Normal("alpha", 0, 5) + predictor(data), pm.HalfNormal("sigma", 2)
    pm.StudentT("y", nu=pm.Gamma("nu", 2, 0.1), mu=mean, sigma=sigma, observed=data["y"])


def survival(data: Data) -> None:
    mean, sigma = pm.Normal("alpha", 0, 5) + predictor(data), pm.HalfNormal("sigma", 2)
    events, censored = np.flatnonzero(data["y"] < data["limit"]), np.flatnonzero(data["y"] >= data["limit"])
    pm.Normal("y", mean[events], sigma, observed=np.log(data["y"][events]))
    pm.Potential("survivors", pm.logcdf(pm.Normal.dist(np.log(data["limit"]), sigma), mean[censored]).sum())
