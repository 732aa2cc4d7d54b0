"""Ten posteriors of posteriordb in PyMC. Each function is named for its data set, and is called inside a model."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from protocol import Array

Data = dict[str, Array]


def eight_schools(data: Data) -> None:
    z = pm.Normal("z", shape=len(data["y"]))
    theta = pm.Deterministic("theta", pm.Normal("mu", 0, 5) + pm.HalfCauchy("tau", 5) * z)
    pm.Normal("y", theta, data["sigma"], observed=data["y"])


def kidiq(data: Data) -> None:
    school, iq = data["mom_hs"], data["mom_iq"]
    design = np.column_stack([np.ones_like(iq), school, iq, school * iq])
    pm.Normal("y", pt.dot(design, pm.Flat("beta", shape=4)), pm.HalfCauchy("sigma", 2.5), observed=data["kid_score"])


def sblrc(data: Data) -> None:
    beta = pm.Normal("beta", 0, 10, shape=data["X"].shape[1])
    pm.Normal("y", pt.dot(data["X"], beta), pm.HalfNormal("sigma", 10), observed=data["y"])


def mesquite(data: Data) -> None:
    sizes = [np.log(data[name]) for name in ("diam1", "diam2", "canopy_height", "total_height", "density")]
    design = np.column_stack([np.ones_like(data["group"]), *sizes, data["group"]])
    pm.Normal("y", pt.dot(design, pm.Flat("beta", shape=7)), pm.HalfFlat("sigma"), observed=np.log(data["weight"]))


def kilpisjarvi_mod(data: Data) -> None:
    alpha = pm.Normal("alpha", data["pmualpha"], data["psalpha"])
    beta = pm.Normal("beta", data["pmubeta"], data["psbeta"])
    pm.Normal("y", alpha + beta * data["x"], pm.HalfFlat("sigma"), observed=data["y"])


def ark(data: Data) -> None:
    order, y = int(data["K"]), data["y"]
    lagged = np.column_stack([y[order - lag : -lag] for lag in range(1, order + 1)])
    mean = pm.Normal("alpha", 0, 10) + pt.dot(lagged, pm.Normal("beta", 0, 10, shape=order))
    pm.Normal("y", mean, pm.HalfCauchy("sigma", 2.5), observed=y[order:])


def garch(data: Data) -> None:
    mu, alpha0, alpha1 = pm.Flat("mu"), pm.HalfFlat("alpha0"), pm.Uniform("alpha1")
    beta1 = pm.Deterministic("beta1", (1 - alpha1) * pm.Uniform("share"))
    pm.Potential("jacobian", pt.log1p(-alpha1))
    first = pt.as_tensor(data["sigma1"] ** 2, dtype="float64")
    later = pytensor.scan(
        lambda shock, previous, decay: shock + decay * previous,
        sequences=alpha0 + alpha1 * (data["y"][:-1] - mu) ** 2,
        outputs_info=first,
        non_sequences=beta1,
        return_updates=False,
    )
    pm.Normal("y", mu, pt.sqrt(pt.concatenate([first[None], later])), observed=data["y"])


def gp_pois_regr(data: Data) -> None:
    x, rho, alpha = data["x"], pm.Gamma("rho", 25, 4), pm.HalfNormal("alpha", 2)
    covariance = alpha**2 * pt.exp(-0.5 * np.subtract.outer(x, x) ** 2 / rho**2) + 1e-10 * np.eye(len(x))
    f = pm.Deterministic("f", pt.linalg.cholesky(covariance, on_error="nan") @ pm.Normal("z", shape=len(x)))
    pm.Potential("k", pt.sum(data["k"] * f - pt.exp(f)))


def low_dim_gauss_mix(data: Data) -> None:
    low, gap = pm.Normal("low", 0, 2), pm.HalfFlat("gap")
    mu = pm.Deterministic("mu", pt.stack([low, low + gap]))
    sigma, theta = pm.HalfNormal("sigma", 2, shape=2), pm.Beta("theta", 5, 5)
    terms = [
        pt.log(weight / sigma[k]) - 0.5 * ((data["y"] - mu[k]) / sigma[k]) ** 2
        for k, weight in enumerate([theta, 1 - theta])
    ]
    pm.Potential("high", pm.logp(pm.Normal.dist(0, 2), low + gap))
    pm.Potential("y", pt.sum(terms[0] + pt.softplus(terms[1] - terms[0])))


def diamonds(data: Data) -> None:
    centred = data["X"][:, 1:] - data["X"][:, 1:].mean(axis=0)
    mean = pm.StudentT("Intercept", nu=3, mu=8, sigma=10) + pt.dot(centred, pm.Normal("b", shape=centred.shape[1]))
    pm.Normal("y", mean, pm.HalfStudentT("sigma", nu=3, sigma=10), observed=data["Y"])
