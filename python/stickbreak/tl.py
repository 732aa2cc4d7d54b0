"""Tools for AnnData, by scanpy's conventions.

>>> stickbreak.tl.factorize(adata, covariates=["batch"])
>>> scanpy.pp.neighbors(adata, use_rep="X_stickbreak")
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._estimators import BayesianPCA, CountFactorization
from ._parameters import texts
from ._source import Source, source_of

__all__ = ["factorize", "pca"]


class _Usual:
    def __repr__(self) -> str:
        return "'highly_variable' if present"


_USUAL: Any = _Usual()


def pca(
    adata: Any,
    n_comps: int | None = None,
    *,
    layer: str | None = None,
    mask_var: str | NDArray[np.bool_] | None = _USUAL,
    covariates: str | Sequence[str] | None = None,
    key_added: str | None = None,
    random_state: Any = 0,
    copy: bool = False,
    **parameters: Any,
) -> Any:
    """Bayesian PCA of real values, such as log-normalised expression. The arguments and results are those of
    `factorize`, and further parameters go to `BayesianPCA`."""
    adata = adata.copy() if copy else adata
    # Cells come in no meaningful order.
    parameters = {"ordered": False} | parameters
    estimator = BayesianPCA(n_components=n_comps, random_state=random_state, **parameters)
    source, mask, given = _select(adata, estimator, layer, mask_var, covariates)
    scores = estimator.fit(source).transform(source)
    _store(adata, estimator, scores, mask, key_added, given)
    return adata if copy else None


def factorize(
    adata: Any,
    n_comps: int | None = None,
    *,
    layer: str | None = None,
    mask_var: str | NDArray[np.bool_] | None = _USUAL,
    covariates: str | Sequence[str] | None = None,
    key_added: str | None = None,
    random_state: Any = 0,
    copy: bool = False,
    **parameters: Any,
) -> Any:
    """Factorize raw counts. They need no normalising, since each cell and each gene has an effect of its own.

    Parameters
    ----------
    adata : AnnData
    n_comps : int, optional
        Exactly this many dimensions. By default the data decide.
    layer : str, optional
        The layer to fit, in place of `X`.
    mask_var : str, boolean array or None
        The genes to fit, or the column of `var` that says which. By default the highly variable ones, if marked.
    covariates : str or list of str, optional
        Columns of `obs`, such as the batch, whose effects are fitted and left out of the scores.
    key_added : str, optional
        The key in `obsm`, `varm` and `uns`.
    random_state : int, default=0
    copy : bool, default=False
        Return a copy with the results, and leave `adata` as it is.
    **parameters
        For `CountFactorization`. `exposure` names a column of `obs`.

    Returns
    -------
    None, or the copy. It gains the scores in `obsm["X_stickbreak"]`, the loadings in `varm["stickbreak"]`, which are
    zero for genes that were left out, and the dimension in `uns["stickbreak"]`.
    """
    adata = adata.copy() if copy else adata
    exposure = parameters.pop("exposure", None)
    estimator = CountFactorization(n_components=n_comps, random_state=random_state, **parameters)
    source, mask, given = _select(adata, estimator, layer, mask_var, covariates, exposure)
    _store(adata, estimator, estimator.fit(source).scores_, mask, key_added, given)
    return adata if copy else None


def _select(
    adata: Any, estimator: Any, layer: str | None, mask_var: Any, covariates: Any, exposure: str | None = None
) -> tuple[Source, NDArray[np.bool_], dict[str, Any]]:
    """The data to fit, which genes they have, and the arguments that chose them."""
    if layer is not None and layer not in adata.layers:
        raise KeyError(f"layer={layer!r} is not among adata.layers: {list(adata.layers)}")
    for argument, names in [("covariates", texts(covariates)), ("exposure", texts(exposure))]:
        if absent := [name for name in names if name not in adata.obs]:
            raise KeyError(f"{argument} names {absent}, but adata.obs has only {list(adata.obs)}")
    if mask_var is _USUAL:
        mask_var = "highly_variable" if "highly_variable" in adata.var else None
    mask = _mask(adata, mask_var)

    values = adata.X if layer is None else adata.layers[layer]
    if values is None:
        raise ValueError("adata.X is None. Name a layer")
    values = values.to_memory() if hasattr(values, "to_memory") else values
    source = source_of(values if mask.all() else values[:, np.flatnonzero(mask)], estimator, least=2)
    source = replace(source, names=texts(adata.var_names[mask])).beside(
        adata.obs[texts(covariates)] if texts(covariates) else None, None if exposure is None else adata.obs[exposure]
    )
    given = {"layer": layer, "mask_var": mask_var, "covariates": texts(covariates) or None, "exposure": exposure}
    return source, mask, {name: value for name, value in given.items() if value is not None}


def _mask(adata: Any, mask_var: Any) -> NDArray[np.bool_]:
    if mask_var is None:
        return np.ones(adata.n_vars, dtype=bool)
    if isinstance(mask_var, str) and mask_var not in adata.var:
        raise KeyError(f"mask_var={mask_var!r} is not a column of adata.var")
    mask = np.asarray(adata.var[mask_var] if isinstance(mask_var, str) else mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,):
        raise ValueError(f"mask_var must be True or False for each of the {adata.n_vars} variables")
    return mask


def _store(
    adata: Any,
    estimator: BayesianPCA | CountFactorization,
    scores: NDArray[np.float64],
    mask: NDArray[np.bool_],
    key_added: str | None,
    given: dict[str, Any],
) -> None:
    loadings = np.zeros((adata.n_vars, estimator.n_components_))
    loadings[mask] = estimator.components_.T
    dimension = estimator.dimension_
    adata.obsm[key_added or "X_stickbreak"] = scores
    adata.varm[key_added or "stickbreak"] = loadings
    # Only plain values, so that the whole can be written as .h5ad.
    adata.uns[key_added or "stickbreak"] = {
        "params": given | {"model": type(estimator).__name__, "random_state": estimator.seed_},
        "dimension": dimension.estimate,
        "probabilities": dimension.probabilities,
        "major_dimension": dimension.major.estimate,
        "major_probabilities": dimension.major.probabilities,
        "variance_ratio": estimator.explained_variance_ratio_,
        "converged": estimator.converged_,
        "settled": estimator.settled_,
        "answer": estimator.answer_,
        "warnings": "\n".join(estimator.warnings_),
    }
