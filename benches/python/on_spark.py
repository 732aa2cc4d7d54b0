"""The fit on Spark, with executors in their own processes, beside the single machine's and MLlib's PCA.

python benches/python/on_spark.py FOLDER [--rows 5000000] [--runs local plain troubled mllib]

It needs Linux and psutil.
"""

import argparse
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.feature import PCA, VectorAssembler
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import stickbreak
from stickbreak._partitions import Partitions
from stickbreak.spark import BayesianPCA

COLUMNS, DIMENSION, ROWS_IN_A_FILE = 100, 8, 250_000
NAMES = [f"v{column}" for column in range(COLUMNS)]
RUNS = ["local", "plain", "troubled", "mllib"]


def write_table(folder: Path, rows: int) -> None:
    """Eight dimensions, with 5% gaps, and one cell in 1000 off by about 20 noise sds."""
    rng = np.random.default_rng(0)
    loadings = (rng.normal(size=(DIMENSION, COLUMNS)) * np.geomspace(1, 0.1, DIMENSION)[:, None]).astype(np.float32)
    folder.mkdir(parents=True)
    for first in range(0, rows, ROWS_IN_A_FILE):
        shape = COLUMNS, min(ROWS_IN_A_FILE, rows - first)
        values = loadings.T @ rng.standard_normal((DIMENSION, shape[1]), np.float32)
        values += rng.standard_normal(shape, np.float32)
        luck = rng.random(shape, np.float32)
        values[luck > 0.999] += 20 * rng.standard_normal(np.count_nonzero(luck > 0.999))
        values[luck < 0.05] = np.nan
        table = pa.table(list(values), names=NAMES)
        pq.write_table(table, folder / f"{first:010}.parquet", use_dictionary=False, compression="none")


@contextmanager
def killing(pid: int) -> Iterator[None]:
    """Kills one of this cluster's executors a few seconds into the first pass that sums the rows."""
    timer, run_pass = threading.Timer(5, os.kill, [pid, signal.SIGKILL]), Partitions.run_pass

    def watched(partitions: Partitions, step: bytes) -> bytes:
        if timer.ident is None:
            timer.start()
        return run_pass(partitions, step)

    with mock.patch.object(Partitions, "run_pass", watched):
        yield
    timer.cancel()
    print(f"the executor {pid} was {'NOT ' if psutil.pid_exists(pid) else ''}killed", flush=True)


def executor_pid(spark: SparkSession) -> int:
    # A Python worker's parent is the daemon that leads its process group, whose parent is the executor.
    def grandparent(_: Any) -> int:
        return int(Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1])

    return spark.sparkContext.parallelize([0], 1).map(grandparent).collect()[0]


def clocks() -> Any:
    """The wall time, and the CPU time of this process and all under it."""
    own = psutil.Process()
    return np.array([time.monotonic(), sum(sum(each.cpu_times()[:4]) for each in [own, *own.children(recursive=True)])])


def describe(run: str, started: Any, more: str = "") -> None:
    wall, cpu = clocks() - started
    print(f"{run}: {wall:.0f} s, {cpu:.0f} s of CPU{more}", flush=True)


def found(dimension: stickbreak.Dimension) -> str:
    return f", dimension {dimension.estimate}, {np.round(dimension.strengths[: dimension.estimate], 1).tolist()}"


def on_spark(spark: SparkSession, folder: Path, run: str) -> None:
    frame = spark.read.parquet(str(folder))
    if run == "mllib":
        vectors = VectorAssembler(inputCols=NAMES, outputCol="features").transform(frame.fillna(0))
        started = clocks()
        PCA(k=DIMENSION, inputCol="features").fit(vectors)
        describe(run, started)
        return
    if run == "troubled":
        # Rows are grouped by their values, so no partition is typical, and a third are empty.
        is_low, is_absurd = sql.coalesce(sql.col("v0") < -1, sql.lit(False)), sql.col("v0") < -1e30
        frame = frame.where(is_low).union(frame.where(is_absurd)).union(frame.where(~is_low))
    with killing(executor_pid(spark)) if run == "troubled" else nullcontext():
        started = clocks()
        model = BayesianPCA(inputCols=NAMES).fit(frame)
    costs = f", {model.passes} passes, {model.bytesToDriver / 1e6:.1f} MB to the driver"
    describe(run, started, found(model.dimension) + costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the table is, or is to be written")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", nargs="*", choices=RUNS, default=RUNS)
    arguments = parser.parse_args()
    if not arguments.folder.exists():
        write_table(arguments.folder, arguments.rows)
    if "local" in arguments.runs:
        table, started = pq.read_table(arguments.folder), clocks()
        describe("local", started, found(stickbreak.BayesianPCA(ordered=False, random_state=1).fit(table).dimension_))
        del table
    if runs := [run for run in arguments.runs if run != "local"]:
        os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
        settings: dict[str, Any] = {"spark.executor.memory": "2g", "spark.ui.showConsoleProgress": "false"}
        spark = SparkSession.builder.master("local-cluster[2,1,2048]").config(map=settings).getOrCreate()
        for run in runs:
            on_spark(spark, arguments.folder, run)
        spark.stop()


if __name__ == "__main__":
    main()
