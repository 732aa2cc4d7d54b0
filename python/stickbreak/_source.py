"""Whatever was passed as X, in one of the three forms that the library reads."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from ._frames import Kind, kind_of, to_arrow

_EXPOSURE = "exposure"


@dataclass(frozen=True)
class Source:
    """Data, and how to read them. Which columns are features is for the library to say."""

    form: Literal["array", "sparse", "table"]
    values: Any
    #: What the caller passed, and so what goes back.
    kind: Kind = "numpy"
    #: What a pandas frame calls its rows, and its columns if those are only numbered.
    index: Any = None
    numbers: Any = None
    #: The names of a matrix's columns.
    names: list[str] | None = None
    #: Covariates and exposures that came beside the data. A table has them as its last columns too.
    labels: pa.Table | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def options(self) -> str:
        return json.dumps(self.reading)

    @property
    def is_named(self) -> bool:
        """Whether its columns go by name, and not by position."""
        return self.form == "table" or self.names is not None

    @property
    def width(self) -> int:
        """The number of a matrix's columns, or of an image's pixels."""
        return int(np.prod(self.values.shape[1:]))

    def rows(self, start: int, stop: int) -> NDArray[np.float64]:
        """Some rows of an array. They are copied only if they are not already doubles in row order."""
        block = self.values[start:stop]
        if isinstance(block, np.ma.MaskedArray):
            block = np.ma.filled(block.astype(np.float64), np.nan)
        return np.require(block, np.float64, ["C", "A", "E"]).reshape(len(block), -1)

    def compressed(self) -> tuple[int, NDArray[np.uintp], NDArray[np.uint32], NDArray[np.float64]]:
        """The width of a sparse matrix, where each row starts, and each entry's column and value."""
        matrix = self.values
        entries = slice(matrix.indptr[-1])
        indices, values = matrix.indices[entries].astype(np.uint32), np.require(matrix.data[entries], np.float64, "A")
        return matrix.shape[1], matrix.indptr.astype(np.uintp), indices, values

    def take(self, rows: NDArray[np.intp]) -> "Source":
        """Some rows of a matrix."""
        return replace(self, values=self.values[rows], labels=None if self.labels is None else self.labels.take(rows))

    def read_with(self, **options: Any) -> "Source":
        """The same, with more options. A list adds to the one that is there, and None changes nothing."""
        reading = dict(self.reading)
        for name, value in options.items():
            if isinstance(value, list):
                # "dose=numeric" takes the place of "dose".
                named = [text.rpartition("=")[0] or text for text in value] if name == "covariates" else []
                reading[name] = value + [each for each in reading.get(name, []) if each not in named]
            elif value is not None:
                reading[name] = value
        return replace(self, reading=reading)

    def beside(self, covariates: Any, exposure: Any) -> "Source":
        """The same, with covariates and exposures that are not among its own columns."""
        if covariates is None and exposure is None:
            return self
        given = {} if covariates is None else _columns_of(covariates)
        columns = given if exposure is None else given | {_EXPOSURE: _column_of(exposure, _EXPOSURE)}
        rows = self.values.shape[0]
        for name, column in columns.items():
            argument = f"covariates[{name!r}]" if name in given else _EXPOSURE
            if len(column) != rows:
                raise ValueError(f"{argument} has {len(column)} values, but X has {rows} rows")
            if self.form == "table" and name in self.values.column_names:
                raise ValueError(f"X has a column called {name!r} too. Name it in the constructor, or drop it from X")
        values = self.values
        for name, column in columns.items() if self.form == "table" else []:
            values = values.append_column(name, column)
        source = replace(self, values=values, labels=pa.table(columns).combine_chunks())
        return source.read_with(covariates=list(given), exposure=None if exposure is None else _EXPOSURE)


def _column_of(values: Any, argument: str) -> Any:
    if np.ndim(values) != 1 and not isinstance(values, pa.Array | pa.ChunkedArray):
        raise ValueError(f"{argument} must have one value for each row of X")
    return values.to_arrow() if hasattr(values, "to_arrow") else pa.array(values, from_pandas=True)


def _columns_of(covariates: Any) -> dict[str, Any]:
    if isinstance(covariates, Mapping):
        return {str(name): _column_of(values, f"covariates[{name!r}]") for name, values in covariates.items()}
    if kind_of(covariates) != "numpy":
        table = to_arrow(covariates, with_index=False)
        return dict(zip(table.column_names, table.columns, strict=True))
    if np.ndim(covariates) == 2:
        return _columns_of({f"covariate_{place}": column for place, column in enumerate(np.asarray(covariates).T)})
    if np.ndim(covariates) != 1:
        raise ValueError("covariates must be a frame, a dict of columns or an array, with a row for each row of X")
    return _columns_of({getattr(covariates, "name", None) or "covariate_0": covariates})


def source_of(X: Any, estimator: Any, least: int) -> Source:
    """Wrap X, which as a matrix must have at least so many rows and columns. An array is not copied."""
    if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and min(X.shape) >= least:
        return Source("array", X)
    if isinstance(X, Source):
        return X
    kind = kind_of(X)
    index, numbers = (X.index, X.columns) if kind == "pandas" else (None, None)
    if kind == "pandas" and all(isinstance(name, int | np.integer) for name in X.columns):
        # As in scikit-learn, columns that are only numbered have no names.
        X = X.to_numpy(dtype=np.float64, na_value=np.nan)
    elif kind != "numpy":
        return Source("table", to_arrow(X), kind, index)
    checked = check_array(
        X,
        accept_sparse="csr",
        ensure_all_finite=False,
        allow_nd=True,
        ensure_min_samples=least,
        ensure_min_features=least,
        estimator=estimator,
        input_name="X",
    )
    if checked.ndim > 3:
        raise ValueError(f"X has {checked.ndim} axes, but must be rows x columns, or images x height x width")
    if sparse.issparse(checked):
        return Source("sparse", checked)
    return Source("array", X if isinstance(X, np.ma.MaskedArray) else checked, kind, index, numbers)
