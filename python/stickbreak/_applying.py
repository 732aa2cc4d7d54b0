"""Putting a fit to work on rows: their gaps, their doubtful cells, and new ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._base import Model
from ._frames import Kind, from_arrow, from_matrix, to_matrix
from ._parameters import seed_of, whole_number
from ._results import Floats
from ._source import Source
from ._wording import InputWarning, python_terms, warn

T = TypeVar("T")

# The most cells of a sparse matrix that are dense at one time.
_DENSE_CELLS = 1 << 22


class Applied(Model):
    """A model whose fit answers questions about rows."""

    def _apply(self, call: Callable[..., tuple[T, str | None]], source: Source, *arguments: Any) -> T:
        with python_terms(not source.is_named):
            result, warning = call(source, *arguments, self._runner())
        if warning:
            warn(warning, InputWarning)
        return result

    def impute(self, X: Any, *, covariates: Any = None, exposure: Any = None) -> Any:
        """X with each gap filled by its posterior mean. Nothing else changes, and it is the same kind of thing."""
        source = self._new_source(X, covariates, exposure)
        return self._impute(source, source.kind)

    def _impute(self, source: Source, kind: Kind) -> Any:
        if source.form == "sparse":
            return self._fill_sparse(source, 1, lambda rows: [self._impute(rows, "numpy")])[0]
        filled, _ = self._apply(self._core.impute, source, None)
        return self._like(source, pa.table(filled), kind)

    def intervals(self, X: Any, level: float = 0.9, *, covariates: Any = None, exposure: Any = None) -> Any:
        """A line for each gap: its row's labels, `row`, `column`, `mean`, and a predictive interval, `lower` to
        `upper`, that holds its value with probability `level`.

        The result is X's kind of frame, or a NumPy structured array. A matrix's columns are given by position.
        """
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level!r}")
        source = self._new_source(X, covariates, exposure)
        _, intervals = self._apply(self._core.impute, source, level)
        return self._cells(source, pa.table(intervals))

    def imputations(
        self, X: Any, n_imputations: int = 20, random_state: Any = None, *, covariates: Any = None, exposure: Any = None
    ) -> list[Any]:
        """Copies of X for multiple imputation, each with its gaps filled by another joint draw from the posterior.

        Without `random_state`, the estimator's own applies.
        """
        count = whole_number("n_imputations", n_imputations, 1)
        seed = seed_of(self.random_state if random_state is None else random_state)
        source = self._new_source(X, covariates, exposure)

        def draw(rows: Source, seed: int) -> list[Any]:
            stacked = pa.table(self._apply(self._core.impute_draws, rows, count, seed)).remove_column(0)
            size = stacked.num_rows // count
            return [self._like(rows, stacked.slice(copy * size, size), rows.kind) for copy in range(count)]

        if source.form != "sparse":
            return draw(source, seed)
        seeds = np.random.default_rng(seed)
        return self._fill_sparse(source, count, lambda rows: draw(rows, seed_of(seeds)))

    def strays(self, X: Any, *, covariates: Any = None, exposure: Any = None) -> Any:
        """A line for each cell that the fit doubts: its row's labels, `row`, `column`, `value`, what was `expected`,
        and the `probability` that it is a stray. The result is of the kind that `intervals` gives."""
        source = self._new_source(X, covariates, exposure)
        return self._cells(source, pa.table(self._apply(self._core.strays, source)))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Any:
        """New rows or images from the posterior predictive distribution, in the kind of frame that was fitted.

        Without `random_state`, the estimator's own applies.
        """
        rows = whole_number("n_samples", n_samples, 1)
        seed = seed_of(self.random_state if random_state is None else random_state)
        with python_terms():
            table = pa.table(self._core.simulate(rows, seed, self._runner()))
        if self._kind != "numpy":
            return from_arrow(table, self._kind)
        # Images with no names come in long form, a pixel to a line.
        is_long = table.column_names != self.features_
        cells = to_matrix(table, ["value"] if is_long else self.features_)
        return cells.reshape(rows, *(self._image_shape if is_long and self._image_shape else [-1]))

    def _like(self, source: Source, table: pa.Table, kind: Kind) -> Any:
        """A table that the library wrote from this source, in the source's own form."""
        beside = [] if source.labels is None else source.labels.column_names
        if source.form == "table":
            if source.kind == "pandas" and kind != "pandas":
                beside += [name for name in table.schema.pandas_metadata["index_columns"] if isinstance(name, str)]
            return from_arrow(table.drop_columns(beside), kind, source.index)
        cells = to_matrix(table, range(len(beside), table.num_columns)).reshape(source.values.shape)
        return cells if source.index is None else from_matrix(cells, source.numbers, "pandas", source.index)

    def _cells(self, source: Source, table: pa.Table) -> Any:
        """A table with a line for each of some cells, which it numbers from 0."""
        place = table.schema.get_field_index("row_number")
        table = table.set_column(place, "row", pc.subtract(table.column(place), 1)).replace_schema_metadata()
        if not source.is_named:
            place = table.schema.get_field_index("column")
            names = pa.array(self.features_, table.column(place).type)
            table = table.set_column(place, "column", pc.index_in(table.column(place), names).cast(pa.int64()))
        return from_arrow(table, source.kind)

    def _fill_sparse(self, source: Source, copies: int, fill: Callable[[Source], list[Floats]]) -> list[Any]:
        """Copies of a sparse matrix, whose gaps `fill` gives from a few dense rows at a time."""
        matrix = source.values.astype(np.float64)
        matrix.sum_duplicates()
        gaps = np.flatnonzero(np.isin(matrix.data, self._markers) | np.isnan(matrix.data))
        gap_rows = np.searchsorted(matrix.indptr, gaps, side="right") - 1
        rows, step = np.unique(gap_rows), max(_DENSE_CELLS // source.width, 1)
        filled = [matrix.copy() for _ in range(copies)]
        for chosen in np.split(rows, range(step, len(rows), step)) if len(rows) else []:
            part = source.take(chosen)
            own = slice(*np.searchsorted(gap_rows, [chosen[0], chosen[-1] + 1]))
            cells = np.searchsorted(chosen, gap_rows[own]), matrix.indices[gaps[own]]
            dense = replace(part, form="array", values=part.values.toarray())
            for copy, values in zip(filled, fill(dense), strict=True):
                copy.data[gaps[own]] = values[cells]
        return filled
