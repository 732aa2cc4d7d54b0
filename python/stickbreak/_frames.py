"""Data frames to Arrow and back. Neither pandas nor polars is imported until the caller has used it."""

import sys
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Kind = Literal["numpy", "pandas", "polars", "arrow"]


def kind_of(data: Any) -> Kind:
    """Which library's frame this is. Whatever is not a frame counts as NumPy's."""
    if isinstance(data, np.ndarray):
        return "numpy"
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        return "pandas" if data.ndim == 2 else "numpy"
    if polars and isinstance(data, polars.DataFrame | polars.Series):
        return "polars" if isinstance(data, polars.DataFrame) else "numpy"
    return "arrow" if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pa.ChunkedArray) else "numpy"


def to_arrow(frame: Any, with_index: bool = True) -> pa.Table:
    """A frame's columns, which are shared with it where their types allow."""
    match kind_of(frame):
        case "pandas":
            return pa.Table.from_pandas(frame, preserve_index=None if with_index else False)
        case "polars":
            return frame.to_arrow()
        case _:
            return pa.table(frame)


def from_arrow(table: pa.Table, kind: Kind, index: Any = None) -> Any:
    """A table as this kind of frame, or as a structured array. One of pandas gets `index`, if that has as many rows."""
    match kind:
        case "numpy":
            return np.rec.fromarrays([column.to_numpy() for column in table.columns], names=table.column_names)
        case "pandas":
            frame = table.to_pandas()
            return frame if index is None or len(index) != len(frame) else frame.set_axis(index)
        case "polars":
            import polars

            return polars.from_arrow(table)
        case _:
            return table


def to_matrix(table: pa.Table, columns: Sequence[str | int]) -> NDArray[np.float64]:
    """Some numeric columns side by side, with NaN for null."""
    matrix = np.empty((table.num_rows, len(columns)))
    for place, column in enumerate(columns):
        matrix[:, place] = table.column(column).to_numpy()
    return matrix


def numbers_of(frame: Any, names: list[str]) -> NDArray[np.float64] | None:
    """These columns of a frame side by side, or None unless it has them all as plain numbers."""
    kind = kind_of(frame)
    own = frame.column_names if isinstance(frame, pa.Table) else list(frame.columns)
    if len(set(own)) < len(own) or not set(own).issuperset(names):
        return None
    if kind == "pandas":
        values = (frame if own == names else frame[names]).to_numpy()
        return np.require(values, np.float64, "A") if values.dtype in (np.float64, np.int64) else None
    table = to_arrow(frame).select(names)
    return to_matrix(table, names) if set(table.schema.types) <= {pa.float64(), pa.int64()} else None


def from_matrix(matrix: NDArray[Any], names: Sequence[Any], kind: Kind, index: Any = None) -> Any:
    """A matrix as this kind of frame, or as it is for NumPy."""
    if kind == "numpy":
        return matrix
    if kind == "pandas":
        import pandas

        return pandas.DataFrame(matrix, index if index is not None and len(index) == len(matrix) else None, names)
    return from_arrow(pa.table(list(matrix.T), names=[str(name) for name in names]), kind)
