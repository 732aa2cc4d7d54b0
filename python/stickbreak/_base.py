"""What the three estimators share: fitting, the answer, the report and the saved forms."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._frames import Kind, kind_of, to_arrow
from ._parameters import checked, column_names, seed_of, texts, treatments
from ._report import Figure, Report
from ._results import Dimension, Factors, Floats
from ._running import Runner, threads_for, watching
from ._source import Source, source_of
from ._wording import FitWarning, InputWarning, is_guess, python_terms, reword, warn

_NUMBER = re.compile(r"[+-]?(inf|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)")
_SETTINGS = ("n_components", "max_components", "method", "until", "chains", "draws", "warmup", "budget")

SHARED_PARAMETERS = """n_components : int, optional
        Exactly this many dimensions. By default the data decide.
    max_components : int, optional
        The most dimensions to consider. By default it grows as needed.
    covariates : str or list of str, optional
        Columns of a frame whose effects are fitted and not counted. Those that are not in X go to `fit`. A few whole
        numbers are taken as levels; "dose=numeric" or "dose=categorical" says how to take a covariate.
    columns, labels : list of str, optional
        The features of a frame, and numeric columns that are only labels. By default, text and columns that look like
        identifiers are labels.
    order : list of list of str, optional
        Scales of answers in words, each from lowest to highest.
    as_is : bool, default=False
        Keep a frame's rows and columns of totals, and fit it even if it looks like correlations.
    missing_values : float, str or list, optional
        What marks a gap, besides NaN and null.
    image_shape : (int, int), optional
        Each row is an image of this height and width. An array with three axes is a stack already.
    method : {"auto", "gibbs", "nuts", "advi"}, default="auto"
        How to explore the posterior. All but "advi" are exact.
    until : {"settled", "converged"}, optional
        When to stop. By default a costly fit stops once its answer has settled.
    chains : int, optional
        By default 4, or 2 for a large table.
    draws, warmup : int, optional
        The exact numbers for each chain. By default the run decides.
    budget : int, optional
        The most steps for each chain before it gives up on converging.
    random_state : int, RandomState or Generator, optional
        A number gives the draws of the command with that `--seed`, on any number of threads.
    n_jobs : int, optional
        Threads. By default every core, or `OMP_NUM_THREADS` if that is set.
    progress : bool, optional
        Whether to show a bar. By default a long fit does in a terminal or a notebook."""


@dataclass(repr=False, eq=False, kw_only=True)
class Model(TransformerMixin, BaseEstimator):
    """A model of the library as a scikit-learn estimator."""

    n_components: int | None = None
    max_components: int | None = None
    covariates: str | Sequence[str] | None = None
    columns: Sequence[str] | None = None
    labels: str | Sequence[str] | None = None
    order: Sequence[Sequence[str]] | None = None
    as_is: bool = False
    missing_values: float | str | Sequence[float | str] | None = None
    image_shape: tuple[int, int] | None = None
    method: Literal["auto", "gibbs", "nuts", "advi"] = "auto"
    until: Literal["settled", "converged"] | None = None
    chains: int | None = None
    draws: int | None = None
    warmup: int | None = None
    budget: int | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    n_jobs: int | None = None
    progress: bool | None = None

    def _takes_counts(self) -> bool:
        raise NotImplementedError

    def _own_choices(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """The settings that only this estimator has."""
        return {}

    def fit(self, X: Any, y: Any = None, *, covariates: Any = None, exposure: Any = None) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : array, sparse matrix, or frame of pandas, polars or Arrow
            Rows x columns, or images x height x width. NaN and null are gaps.
        y : ignored
        covariates : frame, dict of columns or array, optional
            Covariates that are not columns of X, matched to its rows by position. Later calls need them too.
        exposure : array, optional
            For counts, a known factor of each row's means, such as its time at risk. Later calls need it too.
        """
        parameters = checked(self.get_params())
        given = source_of(X, self, least=2)
        source = given.beside(covariates, exposure).read_with(
            covariates=column_names("covariates", self.covariates),
            treatments=treatments(parameters.get("treat"), given.is_named),
            exposure=parameters.get("exposure"),
            columns=texts(self.columns),
            labels=texts(self.labels),
            order=[texts(scale) for scale in self.order or []],
            missing=texts(self.missing_values),
            shape=parameters["image_shape"],
            observations=parameters.get("observations"),
            # A matrix's columns are known by position, so none may be set aside.
            as_is=parameters["as_is"] or given.form != "table",
        )
        choices = {name: parameters[name] for name in _SETTINGS} | self._own_choices(parameters)
        choices |= {"counts": self._takes_counts(), "seed": seed_of(self.random_state)}
        with watching(threads_for(self.n_jobs), self.progress) as runner, python_terms(not given.is_named):
            fitted = _core.Fitted.fit(source, json.dumps(choices), runner)

        facts = self._adopt(fitted, given.kind)
        if given.form == "table":
            names = list(X.columns) if given.kind == "pandas" else given.values.column_names
            self.n_features_in_, self.feature_names_in_ = len(names), np.array(texts(names), dtype=object)
        for note in filter(is_guess, facts["input"]["notes"]):
            warn(note, InputWarning)
        for warning in facts["warnings"]:
            warn(warning, FitWarning)
        return self

    def fit_transform(self, X: Any, y: Any = None, *, covariates: Any = None, exposure: Any = None) -> Any:
        """`fit`, and then `transform` of the same data."""
        # An Arrow stream can be read only once.
        X = to_arrow(X) if kind_of(X) == "arrow" else X
        beside = {"covariates": covariates, "exposure": exposure}
        return self.fit(X, **beside).transform(X, **beside)

    def _adopt(self, fitted: _core.Fitted, kind: Kind = "numpy") -> dict[str, Any]:
        """Take a fit as this estimator's own, and return its facts."""
        facts, arrays = json.loads(fitted.facts()), fitted.arrays()
        self._fitted, self._kind = fitted, kind
        self._report: Report | None = None
        reading = facts["reading"]
        self._markers = [float(marker) for marker in reading["missing"] if _NUMBER.fullmatch(marker)]
        self._is_plain = not (self._markers or reading["exposure"] or facts["covariates"])
        self._image_shape: list[int] | None = facts["input"]["image_shape"]
        is_stack = self._image_shape is not None and reading["shape"] is None and not facts["is_named"]
        self._row_shape: list[int] = facts["input"]["image_shape"] if is_stack else [len(facts["features"])]
        self.features_: list[str] = facts["features"]
        self.n_features_in_ = len(self.features_)
        self.feature_names_in_ = np.array(self.features_, dtype=object)
        if not facts["is_named"]:
            del self.feature_names_in_
        self.dimension_ = Dimension._from_facts(facts)
        self.n_components_: int = arrays["loadings"][0].shape[1]
        self.factors_ = Factors._from_facts(facts, arrays)
        self.mean_: Floats = arrays["mean"]
        self.answer_ = "\n".join(map(reword, facts["answer"]))
        self.converged_: bool = facts["run"]["converged"]
        self.settled_: bool = facts["run"]["settled"]
        self.seed_: int = facts["run"]["seed"]
        self.notes_ = [worded for note in facts["input"]["notes"] + facts["notes"] if (worded := reword(note))]
        self.warnings_ = [reword(warning) for warning in facts["warnings"]]
        self._adopt_more(facts, arrays)
        return facts

    def _adopt_more(self, facts: dict[str, Any], arrays: dict[str, Any]) -> None:
        """Set the attributes that only some estimators have."""

    @property
    def _core(self) -> _core.Fitted:
        if not hasattr(self, "_fitted"):
            check_is_fitted(self)
        return self._fitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def _runner(self) -> Runner:
        return Runner(threads_for(self.n_jobs))

    def _new_source(self, X: Any, covariates: Any, exposure: Any) -> Source:
        """More data. A frame's columns are matched by name, and a matrix must have just the features."""
        if not hasattr(self, "_fitted"):
            check_is_fitted(self)
        source = source_of(X, self, least=1)
        if not source.is_named and source.width != len(self.features_):
            own = f"{type(self).__name__} is expecting {len(self.features_)} features as input"
            raise ValueError(f"X has {source.width} features, but {own}")
        return source.beside(covariates, exposure)

    def _output_kind(self, given: Kind) -> Kind:
        """The kind that `set_output` asked for, and otherwise the one that came in."""
        asked = getattr(self, "_sklearn_output_config", {}).get("transform") or get_config()["transform_output"]
        return asked if asked in ("pandas", "polars") else given

    def posterior(self) -> dict[str, Floats]:
        """The draws of each named quantity, such as "strength[1]", as chains x draws."""
        names, draws = self._core.draws()
        return dict(zip(names, np.moveaxis(draws, 2, 0), strict=True))

    def to_arviz(self) -> Any:
        """The draws and the sampler's statistics: an `xarray.DataTree`, or `InferenceData` for ArviZ before 1.0."""
        try:
            import arviz
            import xarray
            import zarr  # noqa: F401
        except ImportError as error:
            raise ImportError(f"to_arviz needs {error.name}: pip install 'stickbreak[arviz]'") from error
        with TemporaryDirectory() as scratch:
            self._core.export(store := Path(scratch, "fit.zarr"), self._runner())
            tree = xarray.open_datatree(store, engine="zarr").load()
        return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the folder that the command writes, which it and `stickbreak.load` read.

        The rows' scores and strays need the data that were fitted, and are left out if those are gone or changed.
        `overwrite` replaces an earlier fit, and never anything else.
        """
        if not self._save(Path(folder), overwrite):
            warn("the data that were fitted are gone or changed, so their scores are not saved", InputWarning)

    def _save(self, folder: Path, overwrite: bool) -> bool:
        fitted, changed = self._core, self.get_params() | {"random_state": self.seed_}
        code = " ".join(f"stickbreak.{type(self)(**changed)!r}.fit(X)".split())
        with python_terms():
            return fitted.save(folder, overwrite, code, self._runner())

    def report(self) -> Report:
        """The page that says what the fit found and whether to trust it. A notebook shows it for the estimator."""
        if getattr(self, "_report", None) is None:
            with TemporaryDirectory() as scratch:
                self._save(folder := Path(scratch, "fit"), overwrite=False)
                self._report = Report._from_folder(folder)
        assert self._report is not None
        return self._report

    def figure(self, name: str = "overview") -> Figure:
        """One figure of the report. `report().figures` has them all."""
        figures = self.report().figures
        if name not in figures:
            raise ValueError(f"name must be one of this fit's figures, {', '.join(figures)}, not {name!r}")
        return figures[name]

    @property
    def _repr_html_(self) -> Any:
        return self.report()._repr_html_ if hasattr(self, "_fitted") else super()._repr_html_

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()} if hasattr(self, "_fitted") else bundle

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        # The report shows rows of the data, and a pickle holds only the fit.
        return state | {"_report": None} if "_report" in state else state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        tags.input_tags.positive_only = self._takes_counts()
        return tags
