"""Bayesian PCA on Spark. The executors need this package too.

>>> model = BayesianPCA(inputCols=names, outputCol="scores").fit(frame)
>>> model.dimension.estimate, model.transform(frame), model.impute(frame)
"""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from pyspark.ml import Estimator, Model
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasInputCol, HasInputCols, HasOutputCol, HasSeed
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, DataType, DecimalType, DoubleType, NumericType

from . import _core
from ._partitions import Partitions, check_widths
from ._results import Dimension, Factors, Floats
from ._running import Runner, threads_for, watching
from ._wording import FitWarning, python_terms, reword, warn

if TYPE_CHECKING:
    from . import _estimators

__all__ = ["BayesianPCA", "BayesianPCAModel"]

# The driver's sample has this many values, or this many rows for each column if that is more.
_SAMPLE_VALUES = 2_000_000
_SAMPLE_ROWS_PER_COLUMN = 40


def _column(name: str) -> Column:
    return sql.col(f"`{name.replace('`', '``')}`")


def _number(frame: DataFrame, name: str) -> Column:
    """A numeric column in a type that NumPy has."""
    return _column(name).cast("double") if isinstance(frame.schema[name].dataType, DecimalType) else _column(name)


def _type_of(frame: DataFrame, argument: str, name: str) -> DataType:
    if name not in frame.columns:
        raise ValueError(f"{argument} names {name!r}, which is not a column of the frame")
    return frame.schema[name].dataType


class _Columns(HasInputCol, HasInputCols, HasOutputCol):
    """Where the values are, and where the scores go."""

    def _values(self, frame: DataFrame) -> Column:
        """Each row's values as an array of doubles, which is null if a whole vector is."""
        if self.isSet("inputCol") == self.isSet("inputCols"):
            raise ValueError("give either inputCols, for numeric columns, or inputCol, for a vector or an array")
        if self.isSet("inputCols"):
            for name in self.getInputCols():
                if not isinstance(kind := _type_of(frame, "inputCols", name), NumericType):
                    raise TypeError(f"inputCols must be numeric, and {name!r} is {kind.simpleString()}")
            return sql.array([_column(name).cast("double") for name in self.getInputCols()])
        kind, column = _type_of(frame, "inputCol", self.getInputCol()), _column(self.getInputCol())
        if isinstance(kind, VectorUDT):
            return sql.when(column.isNotNull(), vector_to_array(column))
        if isinstance(kind, ArrayType) and isinstance(kind.elementType, NumericType):
            return column.cast("array<double>")
        raise TypeError(f"inputCol must hold vectors or arrays of numbers, and it is {kind.simpleString()}")

    def setInputCol(self, value: str) -> Any:
        """Name a column of vectors or arrays."""
        return self._set(inputCol=value)

    def setInputCols(self, value: Sequence[str]) -> Any:
        """Name the numeric columns."""
        return self._set(inputCols=value)

    def setOutputCol(self, value: str) -> Any:
        """Name the column of scores."""
        return self._set(outputCol=value)


def _param(name: str, meaning: str, converter: Any) -> Param[Any]:
    return Param(Params._dummy(), name, meaning, typeConverter=converter)


class BayesianPCA(Estimator["BayesianPCAModel"], _Columns, HasSeed, DefaultParamsReadable, DefaultParamsWritable):
    """The model of `stickbreak.BayesianPCA`, for rows in no order that stay on the executors.

    Parameters
    ----------
    inputCols : list of str
        Numeric columns. Null and NaN are gaps.
    inputCol : str
        Or one column of vectors or arrays.
    outputCol : str
        Where the model's `transform` puts the scores, as a vector.
    k : int, optional
        Exactly this many dimensions. By default the data decide.
    maxK : int, optional
        The most dimensions to consider. By default it grows as needed.
    noise : {"gaussian"}, optional
        Plain normal noise on the values as they are. By default the model is robust.
    whiten : bool, default=False
        Give scores of unit variance.
    seed : int, default=1
    """

    k = _param("k", "exactly this many dimensions; by default the data decide", TypeConverters.toInt)
    maxK = _param("maxK", "the most dimensions to consider", TypeConverters.toInt)
    noise = _param(
        "noise", "'gaussian' for plain normal noise; by default the model is robust", TypeConverters.toString
    )
    whiten = _param("whiten", "whether scores have unit variance", TypeConverters.toBoolean)

    def __init__(
        self,
        *,
        inputCols: Sequence[str] | None = None,
        inputCol: str | None = None,
        outputCol: str | None = None,
        k: int | None = None,
        maxK: int | None = None,
        noise: Literal["gaussian"] | None = None,
        whiten: bool | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        self._setDefault(whiten=False, seed=1)
        self.setParams(inputCols=inputCols, inputCol=inputCol, outputCol=outputCol)
        self.setParams(k=k, maxK=maxK, noise=noise, whiten=whiten, seed=seed)

    def setParams(self, **values: Any) -> "BayesianPCA":
        """Set any of the constructor's parameters."""
        return self._set(**{name: value for name, value in values.items() if value is not None})

    def _choices(self) -> dict[str, Any]:
        given = {param.name: value for param, value in self.extractParamMap().items()}
        for name in ("k", "maxK"):
            if given.get(name, 1) < 1:
                raise ValueError(f"{name} must be at least 1, not {given[name]}")
        if given.get("noise") not in (None, "gaussian"):
            raise ValueError(f"noise must be None or 'gaussian', not {given['noise']!r}")
        sizes = {"n_components": given.get("k"), "max_components": given.get("maxK")}
        run = {"counts": False, "ordered": False, "seed": given["seed"] % 2**64}
        return sizes | run | {"noise": given.get("noise"), "whiten": given["whiten"]}

    def _fit(self, dataset: DataFrame) -> "BayesianPCAModel":
        choices, values = self._choices(), self._values(dataset)
        if self.isSet("inputCols"):
            # Spark hands over columns twice as fast as it does arrays.
            names = self.getInputCols()
            table = dataset.select([_number(dataset, name).alias(f"_{at}") for at, name in enumerate(names)])
        else:
            table = dataset.where(_column(self.getInputCol()).isNotNull()).select(values.alias("values"))
            first = table.select(sql.size("values")).first()
            names = [f"{self.getInputCol()}[{place + 1}]" for place in range(first[0] if first else 0)]
        if len(names) < 2:
            raise ValueError("a fit needs a few rows, with at least two values in each")

        partitions = Partitions(table, len(names))
        try:
            rows = partitions.count_rows()
            wanted = max(_SAMPLE_VALUES / len(names), _SAMPLE_ROWS_PER_COLUMN * len(names))
            sample = partitions.sample(wanted / max(rows, 1), choices["seed"])
            if len(infinite := np.flatnonzero(np.isinf(sample).any(axis=0))):
                raise ValueError(f"{names[infinite[0]]!r} has an infinite value. If it marks a gap, make it null")
            with watching(0, None) as runner, python_terms():
                fitted = _core.fit_in_passes(sample, names, rows, json.dumps(choices), partitions.run_pass, runner)
        finally:
            partitions.release()

        model = BayesianPCAModel(fitted, {"passes": partitions.passes, "bytesToDriver": partitions.bytes_received})
        for warning in model.warnings:
            warn(warning, FitWarning)
        return self._copyValues(model)


class BayesianPCAModel(Model, _Columns, MLReadable["BayesianPCAModel"], MLWritable):
    """What `BayesianPCA` found. `transform` adds each row's scores, given whichever values it has.

    Attributes
    ----------
    dimension : Dimension
    components : ndarray of shape (dimensions, columns)
    factors : Factors or None
    answer : str
    warnings : list of str
        As for `stickbreak.BayesianPCA`.
    passes, bytesToDriver : int
        How often the fit read the table, and how much of its rows and sums reached the driver.
    """

    def __init__(self, fitted: _core.Fitted, costs: dict[str, int]) -> None:
        super().__init__()
        facts, arrays = json.loads(fitted.facts()), fitted.arrays()
        self._fitted, self._costs = fitted, costs
        self.dimension = Dimension._from_facts(facts)
        self.components: Floats = arrays["loadings"][0].T
        self.factors = Factors._from_facts(facts, arrays)
        self.answer = "\n".join(map(reword, facts["answer"]))
        self.warnings = [reword(warning) for warning in facts["warnings"]]
        self.passes, self.bytesToDriver = costs["passes"], costs["bytesToDriver"]

    def toLocal(self) -> "_estimators.BayesianPCA":
        """The same fit as a `stickbreak.BayesianPCA`, for its report, its folder, and rows in memory."""
        from . import _estimators

        local = _estimators.adopted(self._fitted)
        assert isinstance(local, _estimators.BayesianPCA)
        return local

    def _predict(self, frame: DataFrame, method: Literal["scores", "filled"]) -> Column:
        state, width = self._fitted.to_bytes(), self.components.shape[1]
        if self.isSet("inputCols") and len(self.getInputCols()) != width:
            raise ValueError(f"inputCols must name {width} columns, as they did for the fit")

        def predict(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
            call, runner = getattr(_core.Fitted(state), method), Runner(threads_for(None))
            for batch in batches:
                check_widths(batch.map(len), width)
                rows = np.array(batch.tolist(), dtype=np.float64).reshape(-1, width)
                yield pd.Series(list(call(rows, runner)), dtype=object)

        values = sql.coalesce(self._values(frame), sql.array_repeat(sql.lit(np.nan), width))
        udf: Any = sql.pandas_udf
        return udf(predict, ArrayType(DoubleType()))(values)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        if self.getOutputCol() in dataset.columns:
            raise ValueError(f"outputCol is {self.getOutputCol()!r}, and the frame has such a column already")
        return dataset.withColumn(self.getOutputCol(), array_to_vector(self._predict(dataset, "scores")))

    def impute(self, dataset: DataFrame) -> DataFrame:
        """The frame with each gap in its input columns filled by its posterior mean. Those become doubles."""
        filled = self._predict(dataset, "filled")
        if self.isSet("inputCol"):
            is_vector = isinstance(dataset.schema[self.getInputCol()].dataType, VectorUDT)
            return dataset.withColumn(self.getInputCol(), array_to_vector(filled) if is_vector else filled)
        scratch = f"{self.uid}_filled"
        columns = {name: _column(scratch)[place] for place, name in enumerate(self.getInputCols())}
        return dataset.withColumn(scratch, filled).withColumns(columns).drop(scratch)

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> "MLReader[BayesianPCAModel]":
        return _Reader()


class _Writer(MLWriter):
    """Spark's usual metadata, and beside it the fit in the library's own saved form."""

    def __init__(self, model: BayesianPCAModel) -> None:
        super().__init__()
        self._model = model

    def saveImpl(self, path: str) -> None:
        model, spark = self._model, self.sparkSession
        DefaultParamsWriter.saveMetadata(model, path, spark, {"costs": model._costs})
        spark.createDataFrame([(model._fitted.to_bytes(),)], "fit binary").coalesce(1).write.parquet(f"{path}/data")


class _Reader(MLReader[BayesianPCAModel]):
    def load(self, path: str) -> BayesianPCAModel:
        metadata = DefaultParamsReader.loadMetadata(path, self.sparkSession, f"{__name__}.BayesianPCAModel")
        state = self.sparkSession.read.parquet(f"{path}/data").collect()[0]["fit"]
        model = BayesianPCAModel(_core.Fitted(bytes(state)), metadata["costs"])._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(model, metadata)
        return model
