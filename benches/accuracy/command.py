"""What the accuracy checks share: running the command on an array, the real tables, and their own command line."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

BUNDLED = {"wines": datasets.load_wine, "cancer": datasets.load_breast_cancer, "digits": datasets.load_digits}
COUNTS = ["barents", "oaks", "cells"]
UNSETTLED = 3


@dataclass
class Options:
    binary: str
    baseline: str | None
    data: Path
    repeats: int
    only: list[str] | None
    rng: np.random.Generator

    def chosen(self, names: list[str]) -> list[str]:
        return [name for name in names if self.only is None or name in self.only]

    def frame(self, name: str) -> pd.DataFrame:
        if name in BUNDLED:
            return BUNDLED[name](as_frame=True).data
        return (
            pd.read_parquet(self.data / "cells.parquet") if name == "cells" else pd.read_csv(self.data / f"{name}.csv")
        )

    def table(self, name: str) -> np.ndarray:
        """The tables of counts have a label in their first column."""
        if name == "faces":
            faces: np.ndarray = np.load(self.data / "frey.npy").astype(float)
            return faces.reshape(len(faces), -1)
        return self.frame(name).iloc[:, int(name in COUNTS) :].to_numpy(float)


class Fit:
    """A fit of an array, in a folder that lasts as long as it does."""

    def __init__(self, binary: str, table: np.ndarray, *options: str, counts: bool = False) -> None:
        self.binary, self.temporary = binary, tempfile.TemporaryDirectory()
        self.folder = Path(self.temporary.name)
        self.input, self.fit = self.folder / "data.npy", self.folder / "fit"
        np.save(self.input, table)
        self.run("factorize" if counts else "pca", self.input, "--out", self.fit, *options)
        self.summary: dict[str, Any] = json.loads((self.fit / "summary.json").read_text())
        self.dimension: dict[str, Any] = self.summary["dimension"]

    def run(self, *arguments: str | Path) -> None:
        done = subprocess.run([self.binary, *arguments, "--quiet"], capture_output=True, text=True)
        if done.returncode == UNSETTLED:
            print("A fit ended before it had settled or converged.")
        elif done.returncode:
            raise RuntimeError(done.stderr)

    def read(self, name: str, pattern: str) -> np.ndarray:
        return pd.read_parquet(self.fit / f"{name}.parquet").filter(regex=pattern).to_numpy(float)

    def impute(self, *options: str | Path) -> pd.DataFrame:
        self.run("impute", self.fit, self.input, "--out", self.folder / "filled.parquet", *options)
        return pd.read_parquet(self.folder / "filled.parquet")


def main(description: str | None, checks: list[Callable[[Options], None]]) -> None:
    by_name = {check.__name__: check for check in checks}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("check", choices=by_name)
    parser.add_argument("--binary", default="stickbreak")
    parser.add_argument("--baseline", help="another build, whose imputations to compare")
    parser.add_argument("--data", type=Path, default=Path(), help="has the files that docs/validation.md names")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--only", nargs="*", help="the tables to use")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    rng = np.random.default_rng(given.seed)
    by_name[given.check](Options(given.binary, given.baseline, given.data, given.repeats, given.only, rng))
