"""A Spark table's rows, which stay on the executors while passes over them send the driver only sums."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import StorageLevel, TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from . import _core
from ._results import Floats
from ._running import Runner, threads_for

# Rows are kept as bytes, so that Spark converts each value once and not in every pass. It batches 10,000 such pieces.
_PIECE_BYTES = 1 << 11
# The most sums that one task, or the driver, merges.
_FAN_IN = 32
_SUMS = "place long, sums binary"


def check_widths(widths: Any, width: int) -> None:
    if len(others := np.setdiff1d(widths, width)):
        raise ValueError(f"every row of inputCol must have {width} values, and one has {others[0]}")


def _matrix(batch: pa.RecordBatch, width: int) -> Floats:
    """The rows of numeric columns, or of one column of arrays, with NaN for null."""
    if batch.num_columns > 1:
        return np.stack([column.to_numpy(zero_copy_only=False) for column in batch.columns]).T.astype(np.float64, "C")
    lists = batch.column(0)
    check_widths(pc.unique(pc.list_value_length(lists)).to_numpy(), width)
    return lists.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)


def _pieces(rows: Floats) -> pa.RecordBatch:
    step = max(_PIECE_BYTES // (8 * rows.shape[1]), 1)
    ends = np.append(np.arange(0, len(rows), step), len(rows)) * 8 * rows.shape[1]
    buffers = [None, pa.py_buffer(ends.astype(np.int32)), pa.py_buffer(rows)]
    return pa.record_batch([pa.Array.from_buffers(pa.binary(), len(ends) - 1, buffers)], names=["piece"])


def _rows(batch: pa.RecordBatch, width: int) -> Floats:
    pieces = batch.column(0)
    _, ends, cells = pieces.buffers()
    offsets = np.frombuffer(ends, np.int64 if pa.types.is_large_binary(pieces.type) else np.int32)
    first, last = offsets[pieces.offset], offsets[pieces.offset + len(pieces)]
    return np.require(np.frombuffer(cells[first:last], np.float64), requirements="A").reshape(-1, width)


def _place() -> int:
    context = TaskContext.get()
    return context.partitionId() if context else 0


def _merged(parts: Iterable[tuple[int, bytes]]) -> bytes:
    # In a fixed order, since rounding depends on it.
    return _core.merge_sums([bytes(sums) for _, sums in sorted(parts)])


class Partitions:
    """The rows, cached until `release`. A piece that is lost with its executor is worked out again by Spark."""

    def __init__(self, frame: DataFrame, width: int) -> None:
        def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return (_pieces(_matrix(batch, width)) for batch in batches if batch.num_rows)

        self._width = width
        self._pieces = frame.mapInArrow(pack, "piece binary")
        # Spark weighs what it caches in memory only at every 16th batch, and batches this large can exhaust the heap.
        self._pieces.persist(StorageLevel.DISK_ONLY)
        self._count = 0
        #: How many passes there have been, and how many bytes of rows and sums have reached the driver.
        self.passes = self.bytes_received = 0

    def release(self) -> None:
        self._pieces.unpersist()

    def count_rows(self) -> int:
        sizes = self._pieces.select(sql.length("piece").alias("bytes"), sql.spark_partition_id().alias("place"))
        size, last = sizes.agg(sql.sum("bytes"), sql.max("place")).collect()[0]
        self._count, self.passes = (last or 0) + 1, self.passes + 1
        return int(size or 0) // (8 * self._width)

    def sample(self, share: float, seed: int) -> Floats:
        """Each row with this probability, and from each partition one that has an infinite value, if there is one."""
        width = self._width

        def choose(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            rng, has_told = np.random.default_rng([seed, _place()]), False
            for rows in (_rows(batch, width) for batch in batches if batch.num_rows):
                is_chosen = rng.random(len(rows)) < share
                if not has_told and (is_infinite := np.isinf(rows)).any():
                    has_told = is_chosen[is_infinite.any(axis=1).argmax()] = True
                if is_chosen.any():
                    yield _pieces(rows[is_chosen])

        chosen = bytearray().join(row[0] for row in self._pieces.mapInArrow(choose, "piece binary").collect())
        self.passes, self.bytes_received = self.passes + 1, self.bytes_received + len(chosen)
        return np.frombuffer(chosen, np.float64).reshape(-1, width)

    def run_pass(self, step: bytes) -> bytes:
        """The sums of a block step over every row. The step's randomness depends on a row's values alone, so a task
        that runs twice gives the same sums."""
        width = self._width

        def apply(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            tally, runner = _core.Pass(step), Runner(threads_for(None))
            for batch in batches:
                if batch.num_rows:
                    tally.add(_rows(batch, width), runner)
            yield pa.record_batch({"place": [_place()], "sums": [tally.sums()]})

        def merge(group: pa.Table) -> pa.Table:
            places, parts = group["place"].to_pylist(), group["sums"].to_pylist()
            return pa.table({"place": [places[0] // _FAN_IN], "sums": [_merged(zip(places, parts, strict=True))]})

        sums, count = self._pieces.mapInArrow(apply, _SUMS), self._count
        while count > _FAN_IN:
            groups = sums.withColumn("group", sql.floor(sql.col("place") / _FAN_IN)).groupBy("group")
            sums, count = groups.applyInArrow(merge, _SUMS), -(-count // _FAN_IN)
        parts = [(row["place"], row["sums"]) for row in sums.collect()]
        self.passes += 1
        self.bytes_received += sum(len(part) for _, part in parts)
        return _merged(parts)
