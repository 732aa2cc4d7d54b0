"""pyarrow reading tables. It also writes them, so that the files are those that users have."""

import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from protocol import Request, Run, serve
from pyarrow import csv, parquet


def read(path: Path, columns: int) -> pa.Table:
    if path.suffix == ".parquet":
        return parquet.ParquetFile(path).read()
    # A block must hold many lines, or a wide table is split into thousands of tiny chunks.
    return csv.read_csv(path, read_options=csv.ReadOptions(block_size=max(1 << 20, 1000 * columns)))


def compare(request: Request) -> Iterator[Run]:
    pa.set_cpu_count(request.threads)
    for case in request.job["cases"]:
        values = np.load(case["table"])
        if np.all(values == values.round()):
            values = values.astype(np.int64)
        table = pa.table({f"c{index}": column for index, column in enumerate(np.ascontiguousarray(values.T))})
        for extension, write in [(".parquet", parquet.write_table), (".csv", csv.write_csv)]:
            path = Path(case["table"]).with_suffix(extension)
            write(table, path)
            seconds = min(
                timeit.repeat(partial(read, path, table.num_columns), number=1, repeat=request.job["repeats"])
            )
            yield Run(path.name, "pyarrow", seconds)


if __name__ == "__main__":
    serve(compare, ["pyarrow"])
