"""The fit on Spark, with executors in their own processes, beside the single machine's and MLlib's PCA.

python benches/python/on_spark.py FOLDER [--rows 5000000] [--runs local plain shuffled killed mllib]
"""

import argparse
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.feature import PCA, VectorAssembler
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import stickbreak
from stickbreak.spark import BayesianPCA

COLUMNS, DIMENSION, ROWS_IN_A_FILE = 100, 8, 250_000
NAMES = [f"v{column}" for column in range(COLUMNS)]
RUNS = ["local", "plain", "shuffled", "killed", "mllib"]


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


def kill_an_executor(spark: SparkSession, pid: int, after_jobs: int) -> None:
    """Kills one of this cluster's executors in the middle of a pass."""
    tracker = spark.sparkContext.statusTracker()
    while len(tracker.getJobIdsForGroup("killed")) <= after_jobs or not tracker.getActiveJobsIds():
        time.sleep(0.2)
    time.sleep(2)
    os.kill(pid, signal.SIGKILL)
    print(f"killed the executor {pid}", flush=True)


def executor_pid(spark: SparkSession) -> int:
    # A Python worker's parent is the daemon that leads its process group, whose parent is the executor.
    def grandparent(_: Any) -> int:
        return int(Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1])

    return spark.sparkContext.parallelize([0], 1).map(grandparent).collect()[0]


def describe(run: str, started: float, dimension: stickbreak.Dimension, more: str = "") -> None:
    strengths = np.round(dimension.strengths[: dimension.estimate], 3).tolist()
    print(f"{run}: {time.monotonic() - started:.0f} s, dimension {dimension.estimate}, {strengths}{more}", flush=True)


def on_spark(spark: SparkSession, folder: Path, run: str) -> None:
    frame = spark.read.parquet(str(folder))
    if run == "mllib":
        vectors = VectorAssembler(inputCols=NAMES, outputCol="features").transform(frame.fillna(0))
        started = time.monotonic()
        PCA(k=DIMENSION, inputCol="features").fit(vectors)
        print(f"mllib: {time.monotonic() - started:.0f} s", flush=True)
        return
    if run == "shuffled":
        # Rows are grouped by their values, so no partition is typical, and at least half are empty.
        frame = frame.repartition(40, sql.floor(sql.nanvl("v0", sql.lit(0.0))).cast("long") % 10)
    if run == "killed":
        threading.Thread(target=kill_an_executor, args=[spark, executor_pid(spark), 5], daemon=True).start()
    spark.sparkContext.setJobGroup(run, run)
    started = time.monotonic()
    model = BayesianPCA(inputCols=NAMES).fit(frame)
    describe(
        run, started, model.dimension, f", {model.passes} passes, {model.bytesToDriver / 1e6:.1f} MB to the driver"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the table is, or is to be written")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", nargs="*", choices=RUNS, default=RUNS)
    arguments = parser.parse_args()
    if not arguments.folder.exists():
        write_table(arguments.folder, arguments.rows)
    if "local" in arguments.runs:
        table, started = pq.read_table(arguments.folder), time.monotonic()
        describe("local", started, stickbreak.BayesianPCA(ordered=False, random_state=1).fit(table).dimension_)
        del table
    if runs := [run for run in arguments.runs if run != "local"]:
        os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
        settings: dict[str, Any] = {"spark.executor.memory": "3g", "spark.ui.showConsoleProgress": "false"}
        spark = SparkSession.builder.master("local-cluster[2,1,3072]").config(map=settings).getOrCreate()
        for run in runs:
            on_spark(spark, arguments.folder, run)
        spark.stop()


if __name__ == "__main__":
    main()
