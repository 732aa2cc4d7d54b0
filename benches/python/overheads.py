"""What the Python layer costs, beside the command and scikit-learn. It needs Linux.

python benches/python/overheads.py [--command target/release/stickbreak] [--threads 2] [--parts fit row copy interrupt]
"""

import argparse
import json
import os
import re
import signal
import subprocess
import threading
import time
import warnings
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import FactorAnalysis

import stickbreak

PARTS = ["fit", "row", "copy", "interrupt"]


def table(rows: int, columns: int) -> Any:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, columns))
    values += rng.standard_normal(values.shape, np.float32)
    return values


def counts(rows: int, columns: int) -> Any:
    return np.random.default_rng(0).poisson(np.exp(1 + table(rows, columns) / 4)).astype(np.float64)


def fitting(command: list[str], model: Any, values: Any, folder: Path) -> None:
    np.save(folder / "table.npy", values)
    words = [*command, "table.npy", "--out", "fit", "--force", "--json", "--threads", str(model.n_jobs)]
    ratios, seconds = [], []
    for _ in range(7):
        timing = json.loads(subprocess.run(words, cwd=folder, capture_output=True, check=True).stdout)["timing"]
        started = time.perf_counter()
        model.fit(values)
        seconds.append(time.perf_counter() - started)
        ratios.append(seconds[-1] / (timing["reading"] + timing["fitting"] + timing["summarising"]))
    ours, theirs = model.posterior(), stickbreak.load(folder / "fit").posterior()
    is_same = all(np.array_equal(ours[name], theirs[name], equal_nan=True) for name in theirs)
    ratio = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}) x the command"
    print(f"{command[1]} {values.shape}: {median(seconds):.2f} s, {ratio}; same draws: {is_same}")


def one_row(kind: str, model: Any, values: Any, has_gap: bool = False) -> None:
    """The CPU time for each of 300 rows, on both sides in turn. FactorAnalysis takes no gaps, so it gets none."""
    rival, times = FactorAnalysis(5).fit(values), []
    for row in range(300):
        whole = values[row % len(values) :][:1]
        ours = np.where(np.arange(whole.size) == 0, np.nan, whole) if has_gap else whole
        marks = [time.process_time()]
        for side, given in [(model, ours), (rival, whole)]:
            side.transform(given)
            marks.append(time.process_time())
        times.append(np.diff(marks))
    own, theirs = 1e6 * np.median(times, axis=0)
    print(f"one row of {values.shape[1]}, {kind}: {own:.0f} us, {own / theirs:.2f} x FactorAnalysis's {theirs:.0f} us")


def copying(model: Any, values: Any) -> None:
    """The rise in resident memory, which counts what Rust allocates too."""

    def megabytes(field: str) -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6

    # This resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    model.fit(values)
    print(f"{values.shape}, {values.nbytes / 1e6:.0f} MB: the peak rose by {megabytes('VmHWM') - before:.0f} MB")


def interrupting(model: Any, values: Any) -> None:
    delays = []
    for wait in [0.05, 0.3, 1.0]:
        timer, started = threading.Timer(wait, os.kill, [os.getpid(), signal.SIGINT]), time.perf_counter()
        try:
            timer.start()
            model.fit(values)
        except KeyboardInterrupt:
            delays.append(time.perf_counter() - started - wait)
        timer.cancel()
    print(f"Ctrl-C in {type(model).__name__} of {values.shape}: {np.round(delays, 2).tolist()} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", type=Path, default="target/release/stickbreak")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", stickbreak.FitWarning)
    pca = stickbreak.BayesianPCA(random_state=1, n_jobs=arguments.threads)
    factorization = stickbreak.CountFactorization(random_state=1, n_jobs=arguments.threads)
    if "copy" in arguments.parts:
        copying(pca, table(2_000_000, 30))
    if "fit" in arguments.parts:
        with TemporaryDirectory() as scratch:
            command = str(arguments.command.resolve())
            fitting([command, "pca"], pca, table(2000, 30), Path(scratch))
            fitting([command, "pca"], pca, table(10_000, 100), Path(scratch))
            fitting([command, "factorize"], factorization, counts(100, 30), Path(scratch))
    if "row" in arguments.parts:
        for values in [table(2000, 30), table(10_000, 100)]:
            one_row("an array", pca.fit(values), values)
            one_row("with a gap", pca, values, has_gap=True)
            frame = pd.DataFrame(values).add_prefix("v")
            one_row("a frame", pca.fit(frame), frame)
        one_row("counts", factorization.fit(counts(100, 30)), counts(100, 30))
    if "interrupt" in arguments.parts:
        interrupting(pca, table(2000, 2000))
        interrupting(factorization, counts(5000, 1000))


if __name__ == "__main__":
    main()
