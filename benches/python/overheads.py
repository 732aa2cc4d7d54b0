"""What the Python layer costs, beside the command and scikit-learn.

python benches/python/overheads.py [--command target/release/stickbreak]
"""

import argparse
import json
import subprocess
import time
import timeit
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.decomposition import FactorAnalysis

import stickbreak


def table(rows: int, columns: int) -> Any:
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, 5)) @ rng.normal(size=(5, columns)) + rng.normal(size=(rows, columns))


def fitting(command: str, values: Any, folder: Path) -> None:
    np.save(folder / "table.npy", values)
    ratios, seconds = [], []
    for _ in range(7):
        words = [command, "pca", "table.npy", "--out", "fit", "--force", "--json"]
        timing = json.loads(subprocess.run(words, cwd=folder, capture_output=True, check=True).stdout)["timing"]
        started = time.perf_counter()
        pca = stickbreak.BayesianPCA(random_state=1).fit(values)
        seconds.append(time.perf_counter() - started)
        ratios.append(seconds[-1] / (timing["reading"] + timing["fitting"] + timing["summarising"]))
    ours, theirs = pca.posterior(), stickbreak.load(folder / "fit").posterior()
    is_same = all(np.array_equal(ours[name], theirs[name], equal_nan=True) for name in theirs)
    print(f"fit {values.shape}: {median(seconds):.2f} s, {median(ratios):.2f} x the command; same draws: {is_same}")


def one_row(values: Any) -> None:
    def microseconds(model: Any) -> float:
        return 1e6 * median(timeit.repeat(lambda: model.transform(values[:1]), number=1, repeat=2000))

    ours = microseconds(stickbreak.BayesianPCA(random_state=1).fit(values))
    theirs = microseconds(FactorAnalysis(5).fit(values))
    print(f"one row of {values.shape[1]}: {ours:.0f} us, against FactorAnalysis's {theirs:.0f} us")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", type=Path, default="target/release/stickbreak")
    with TemporaryDirectory() as scratch:
        for values in [table(2000, 30), table(10_000, 100)]:
            fitting(str(parser.parse_args().command.resolve()), values, Path(scratch))
            one_row(values)
