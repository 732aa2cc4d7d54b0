"""The estimators that users make."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pyarrow as pa
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin
from sklearn.utils import check_array

from . import _core
from ._applying import Applied
from ._base import SHARED_PARAMETERS
from ._frames import from_arrow, from_matrix, kind_of, numbers_of, to_arrow, to_matrix
from ._parameters import one_of, texts
from ._report import Report
from ._results import Floats, floats
from ._running import Runner, threads_for
from ._source import Source
from ._wording import FitWarning, python_terms, warn

T = TypeVar("T", bound=type)

# Up to so many plain rows go straight to the model. A table would cost more than their scores do.
_FEW_ROWS = 256

_OUTPUT_PARAMETERS = """rotation : {"oblimin", "varimax"}, default="oblimin"
        How `factors_` are turned. Oblimin lets them correlate.
    whiten : bool, default=False
        Give scores of unit variance. By default each dimension's are scaled by its size.
    variant : {"adaptive", "basic"}, default="adaptive"
        "basic" is the published model, exactly."""

_ATTRIBUTES = """dimension_ : Dimension
        The posterior of the number of dimensions: `.estimate`, `.probabilities`, `.major.estimate` and more.
    n_components_ : int
        The number of dimensions that scores have. It is 0 for pure noise.
    components_, components_sd_ : ndarray of shape (n_components_, len(features_))
        What one sd of each score adds to each feature, on the scale that it was fitted on, and the posterior sds.
    explained_variance_ratio_ : ndarray of shape (n_components_,)
    factors_ : Factors or None
        The major dimensions, rotated.
    features_ : list of str
        The columns that were fitted. `feature_names_in_` has a frame's labels and covariates too.
    mean_ : ndarray of shape (len(features_),)
    answer_ : str
        The answer in a few sentences.
    converged_, settled_ : bool
        Whether the chains converged, and whether the answer at least is known closely.
    notes_, warnings_ : list of str
        What was decided about the data, and reasons to doubt the answer.
    seed_ : int
        The `random_state` that repeats the fit."""


def _documented(estimator: T) -> T:
    parts = {"shared": SHARED_PARAMETERS, "output": _OUTPUT_PARAMETERS, "attributes": _ATTRIBUTES}
    for name, part in parts.items():
        estimator.__doc__ = estimator.__doc__ and estimator.__doc__.replace(f"{{{name}}}", part)
    return estimator


@dataclass(repr=False, eq=False, kw_only=True)
class Decomposition(ClassNamePrefixFeaturesOutMixin, Applied):
    """A model whose `transform` gives scores."""

    rotation: Literal["oblimin", "varimax"] = "oblimin"
    whiten: bool = False
    variant: Literal["adaptive", "basic"] = "adaptive"

    def _own_choices(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return {name: parameters[name] for name in ("rotation", "whiten", "variant")}

    def _adopt_more(self, facts: dict[str, Any], arrays: dict[str, Any]) -> None:
        self.components_: Floats = arrays["loadings"][0].T
        self.components_sd_: Floats = arrays["loadings"][1].T
        self.explained_variance_ratio_ = floats(facts["variance_shares"])
        self._n_features_out = self.n_components_

    def transform(self, X: Any, *, covariates: Any = None, exposure: Any = None) -> Any:
        """Each row's posterior mean scores, given whichever cells it has. A frame gives that kind of frame."""
        if covariates is None and exposure is None and (few := self._transform_few(X)) is not None:
            return few
        source = self._new_source(X, covariates, exposure)
        is_bare = source.form == "array" and source.labels is None and source.names is None
        if self._is_plain and is_bare and len(source.values) <= _FEW_ROWS:
            with python_terms(is_array=True):
                scores = self._core.scores(source.rows(0, _FEW_ROWS), self._runner())
        else:
            scores = to_matrix(self._project(source), [f"score_{k + 1}" for k in range(self.n_components_)])
        if source.kind == "numpy":
            return scores
        return from_matrix(scores, self.get_feature_names_out(), self._output_kind(source.kind), source.index)

    def _transform_few(self, X: Any) -> Any:
        """The scores of a small frame of plain numbers, and None for anything else."""
        kind = kind_of(X)
        if kind == "numpy" or (kind == "arrow" and not isinstance(X, pa.Table)):
            return None
        fitted = self._core
        rows = numbers_of(X, self.features_) if self._is_plain and 0 < len(X) <= _FEW_ROWS else None
        if rows is None:
            return None
        try:
            scores = fitted.scores(rows, self._runner())
        except ValueError:
            # The reader of tables will name the cell.
            return None
        index = X.index if kind == "pandas" else None
        return from_matrix(scores, self.get_feature_names_out(), self._output_kind(kind), index)

    def project(self, X: Any, *, covariates: Any = None, exposure: Any = None) -> Any:
        """The table that `stickbreak project` writes: each row's labels, its scores `score_1`, ... with their sds
        `score_1_sd`, ..., its places `factor_1`, ... on the rotated factors, and its `surprise`.

        The result is X's kind of frame, or a NumPy structured array.
        """
        source = self._new_source(X, covariates, exposure)
        table = self._project(source)
        return from_arrow(table.drop_columns(set(table.column_names) & {"row_number"}), source.kind, source.index)

    def score_samples(self, X: Any, *, covariates: Any = None, exposure: Any = None) -> Floats:
        """Minus each row's surprise, so that the worse a row fits the lower it is. It is not a log density."""
        return -self._project(self._new_source(X, covariates, exposure))["surprise"].to_numpy()

    def inverse_transform(self, X: Any) -> Any:
        """The expected `features_`, in their own units, of rows with these scores that are otherwise typical."""
        fitted, kind = self._core, kind_of(X)
        scores = check_array(X.to_pandas() if isinstance(X, pa.Table) else X, dtype=np.float64, ensure_min_features=0)
        with python_terms():
            values = fitted.expected(np.require(scores, requirements="A"), self._runner())
        if kind == "numpy":
            return values.reshape(len(values), *self._row_shape)
        return from_matrix(values, self.features_, kind, X.index if kind == "pandas" else None)

    def _project(self, source: Source) -> pa.Table:
        return pa.table(self._apply(self._core.project, source))


@_documented
@dataclass(repr=False, eq=False, kw_only=True)
class BayesianPCA(Decomposition):
    """PCA that finds its own number of dimensions, and allows gaps, outliers, and skewed or graded columns.

    Parameters
    ----------
    noise : {"gaussian"}, optional
        Plain normal noise on the values as they are. By default the model is robust.
    treat : dict of str to {"real", "log", "ordinal"}, optional
        Overrules how some columns are taken. An array's columns are given by position.
    ordered : bool, default=True
        Whether neighbouring rows may depend on each other, as in a time series.
    observations : int, optional
        X is a correlation or covariance matrix of so many rows.
    {output}
    {shared}

    Attributes
    ----------
    treatments_ : list of str
        How each of `features_` was taken: "real", "log" or "ordinal", or None if it was set aside.
    {attributes}

    Examples
    --------
    >>> pca = BayesianPCA(random_state=0).fit(X)
    >>> pca.dimension_.estimate
    >>> scores, filled = pca.transform(X), pca.impute(X)
    """

    noise: Literal["gaussian"] | None = None
    treat: Mapping[Any, Literal["real", "log", "ordinal"]] | None = None
    ordered: bool = True
    observations: int | None = None

    def _takes_counts(self) -> bool:
        return False

    def _own_choices(self, parameters: dict[str, Any]) -> dict[str, Any]:
        noise = one_of("noise", self.noise, (None, "gaussian"))
        return super()._own_choices(parameters) | {"noise": noise, "ordered": parameters["ordered"]}

    def _adopt_more(self, facts: dict[str, Any], arrays: dict[str, Any]) -> None:
        super()._adopt_more(facts, arrays)
        self.treatments_: list[str | None] = facts["treatments"]


@_documented
@dataclass(repr=False, eq=False, kw_only=True)
class CountFactorization(Decomposition):
    """A low-rank model of the log means of counts, which finds its own number of dimensions.

    A sparse matrix stays sparse, and its absent entries are zeros. A stack of images is described by its mean image.

    Parameters
    ----------
    noise : {"negative_binomial", "poisson"}, optional
        The law of a count about its mean. By default the first, unless `variant` is "basic".
    effects : bool, optional
        Whether rows and columns have effects that are not counted. By default a table's do.
    exposure : str, optional
        A column of a frame that multiplies each row's means. One that is not in X goes to `fit`.
    {output}
    {shared}

    Attributes
    ----------
    scores_, scores_sd_ : ndarray of shape (n_samples, n_components_)
        The scores of the rows that were fitted, and their posterior sds.
    {attributes}
    """

    noise: Literal["negative_binomial", "poisson"] | None = None
    effects: bool | None = None
    exposure: str | None = None

    def _takes_counts(self) -> bool:
        return True

    def _own_choices(self, parameters: dict[str, Any]) -> dict[str, Any]:
        noise = one_of("noise", self.noise, (None, "negative_binomial", "poisson"))
        if not isinstance(self.exposure, str | None):
            raise TypeError("exposure must name a column of X. Values that are not in X go to fit(X, exposure=...)")
        return super()._own_choices(parameters) | {"noise": noise, "effects": parameters["effects"]}

    def _adopt_more(self, facts: dict[str, Any], arrays: dict[str, Any]) -> None:
        super()._adopt_more(facts, arrays)
        self.scores_: Floats = arrays["scores"][0]
        self.scores_sd_: Floats = arrays["scores"][1]


@_documented
@dataclass(repr=False, eq=False, kw_only=True)
class Imputer(OneToOneFeatureMixin, Applied):
    """Fills gaps from a low-rank model that finds its own number of dimensions.

    Parameters
    ----------
    kind : {"real", "counts"}, default="real"
        Whether the model is that of `BayesianPCA` or of `CountFactorization`.
    {shared}

    Attributes
    ----------
    dimension_, n_components_, factors_, features_, mean_, answer_, converged_, notes_, warnings_, seed_
        As for `BayesianPCA`.
    """

    kind: Literal["real", "counts"] = "real"

    def _takes_counts(self) -> bool:
        return self.kind == "counts"

    def transform(self, X: Any, *, covariates: Any = None, exposure: Any = None) -> Any:
        """X with each gap filled by its posterior mean. A column that never had a value stays empty."""
        source = self._new_source(self._as_fitted(X), covariates, exposure)
        return self._impute(source, self._output_kind(source.kind))

    def _as_fitted(self, X: Any) -> Any:
        """A frame with its columns in the order of `get_feature_names_out`, which scikit-learn names them by."""
        kind = kind_of(X)
        if kind == "numpy" or not hasattr(self, "feature_names_in_"):
            return X
        X = to_arrow(X) if kind == "arrow" else X
        given, fitted = texts(X.column_names if kind == "arrow" else X.columns), list(self.feature_names_in_)
        if given == fitted:
            return X
        if unmatched := sorted(set(given) ^ set(fitted)):
            raise ValueError(
                f"X must have the columns that were fitted, and differs in {unmatched}. `impute` takes any"
            )
        places = [given.index(name) for name in fitted]
        return X.select(places) if kind == "arrow" else X.iloc[:, places] if kind == "pandas" else X[:, places]


def adopted(fitted: _core.Fitted) -> BayesianPCA | CountFactorization:
    """The estimator of a fit that was made elsewhere."""
    facts = json.loads(fitted.facts())
    run = facts["run"]
    estimator = (BayesianPCA if facts["command"] == "pca" else CountFactorization)(
        n_components=facts["dimension"]["imposed"],
        covariates=facts["covariates"] or None,
        rotation=(facts["factors"] or {}).get("rotation", "oblimin"),
        whiten=facts["whiten"],
        variant=run["variant"],
        chains=facts["chains"],
        random_state=run["seed"],
    )
    estimator._adopt(fitted)
    return estimator


def load(folder: str | os.PathLike[str]) -> BayesianPCA | CountFactorization:
    """Read the folder that `save` or the `stickbreak` command wrote. An `Imputer`'s gives its model."""
    with python_terms():
        estimator = adopted(_core.Fitted.load(Path(folder), Runner(threads_for(None))))
    if Path(folder, "report.html").is_file():
        estimator._report = Report._from_folder(Path(folder))
    for warning in estimator.warnings_:
        warn(warning, FitWarning)
    return estimator
