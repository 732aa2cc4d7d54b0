"""Spark gives the single machine's answer. It needs Java 17 or later."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyspark.ml import PipelineModel
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import stickbreak
from stickbreak.spark import BayesianPCA

NAMES = [f"v.{column}" for column in range(20)]


@pytest.fixture(scope="module")
def spark() -> Iterator[SparkSession]:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings: dict[str, Any] = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        # The jobs are over before Java's optimising compiler would pay for itself.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    session.stop()


def test_a_long_table_with_gaps_gives_the_local_fit(
    spark: SparkSession, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150_000, 3)) @ rng.normal(size=(3, 20)) + rng.normal(size=(150_000, 20))
    values[rng.random(values.shape) < 0.002] += 30
    values[rng.random(values.shape) < 0.05] = np.nan
    table = pd.DataFrame(values, columns=NAMES).assign(row=np.arange(len(values)))
    table.to_parquet(tmp_path / "table.parquet")
    # More partitions than the driver merges by itself, some of them empty.
    monkeypatch.setattr("stickbreak._partitions._FAN_IN", 2)
    frame = spark.read.parquet(str(tmp_path / "table.parquet")).repartition(5, sql.col("row") % 3)

    model = BayesianPCA(inputCols=NAMES, outputCol="scores").fit(frame)
    local = stickbreak.BayesianPCA(ordered=False, random_state=1).fit(values)
    assert model.dimension.estimate == local.dimension_.estimate == 3
    assert_allclose(model.dimension.strengths[:3], local.dimension_.strengths[:3], rtol=0.02)
    assert model.passes > 2 and model.bytesToDriver < values.nbytes

    PipelineModel([model]).save(str(tmp_path / "model"))
    (loaded,) = PipelineModel.load(str(tmp_path / "model")).stages
    few, here = frame.where("row < 50").coalesce(1), model.toLocal()
    scores = [row["scores"] for row in loaded.transform(few).orderBy("row").collect()]
    assert_allclose(scores, here.transform(values[:50]))
    assert_allclose(model.impute(few).orderBy("row").drop("row").collect(), here.impute(values[:50]))


def test_vectors_are_fitted_and_filled(spark: SparkSession, gappy: Any) -> None:
    arrays = spark.createDataFrame([(row,) for row in [*gappy.tolist(), None]], "features array<double>")
    frame = arrays.select(sql.when(sql.col("features").isNotNull(), array_to_vector(arrays[0])).alias("features"))
    model = BayesianPCA(inputCol="features").fit(frame)
    assert model.dimension.estimate == 3
    filled = np.array([row["features"] for row in model.impute(frame).collect()])
    assert np.isfinite(filled).all()
    assert_allclose(np.where(np.isnan(gappy), np.nan, filled[:-1]), gappy)


def test_a_bad_column_is_named(spark: SparkSession) -> None:
    frame = spark.createDataFrame([(1.0, 2.0, "x"), (2.0, np.inf, "y")], "a double, b double, c string")
    for names, problem in [("ab", "'b' has an infinite"), ("ac", "'c' is string"), ("ad", "'d', which is not")]:
        with pytest.raises((TypeError, ValueError), match=problem):
            BayesianPCA(inputCols=list(names)).fit(frame)
