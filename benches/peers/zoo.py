"""nutpie on stickbreak's own models, with each draw reduced to the quantities that stickbreak reports."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import numpy as np
import pie
import pymc as pm
import zoo_models
from protocol import Array, Request, Run, serve

Definition = Callable[[Array, int], None]
Quantities = Callable[[pie.Sampled], dict[str, Array]]


def variances(fit: pie.Sampled) -> Array:
    return np.asarray(np.linalg.svd(fit.get("loadings"), compute_uv=False) ** 2, dtype=np.float64)


def basic_pca(fit: pie.Sampled) -> dict[str, Array]:
    return {"noise_sd": fit.get("noise_sd"), "variance": variances(fit)}


def adaptive_pca(fit: pie.Sampled) -> dict[str, Array]:
    return {"mean_log_noise": -0.5 * np.log(fit.get("precisions")).mean(axis=-1), "noise_sd": fit.get("noise_sd")}


def adaptive_factorization(fit: pie.Sampled) -> dict[str, Array]:
    return {name: fit.get(name) for name in ["intercept", "row_effect_sd", "column_effect_sd"]}


# For each model: its forms, and the quantities of a fit.
MODELS: dict[str, tuple[dict[str, Definition], Quantities]] = {
    "basic pca": (
        {"as published": zoo_models.basic_pca_with_scores, "scores integrated out": zoo_models.basic_pca},
        basic_pca,
    ),
    "adaptive pca": ({"scores integrated out": zoo_models.adaptive_pca}, adaptive_pca),
    "adaptive factorization": ({"effects decorrelated": zoo_models.adaptive_factorization}, adaptive_factorization),
}


def compare(request: Request) -> Iterator[Run]:
    for case in request.job["cases"]:
        forms, quantities = MODELS[case["model"]]
        for form, define in forms.items():
            with pm.Model(check_bounds=False) as model:
                define(np.load(case["table"]), case["components"])
            compiled = pie.compiled(model)
            # With thousands of scores, learning a low-rank metric takes longer than all the rest.
            for metric in ["diagonal"] if form == "as published" else pie.METRICS:
                label = f"nutpie {metric}, {form}"
                sample = partial(pie.sample, request, compiled, metric, 1, case["limit"], draws=case["draws"])
                fit = sample()
                if fit is None:
                    yield Run(case["name"], label, case["limit"], stopped=True)
                else:
                    repeats = request.job["repeats"] - 1 if fit.seconds < 1 else 0
                    seconds = median(run.seconds for run in [fit, *(sample() for _ in range(repeats))] if run)
                    yield Run(case["name"], label, seconds).with_draws(request, quantities(fit))


if __name__ == "__main__":
    serve(compare, pie.PACKAGES)
