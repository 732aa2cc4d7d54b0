"""Small seeded data sets of known dimension, and fits of them that several tests share."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import stickbreak
from stickbreak import BayesianPCA


@pytest.fixture(scope="session")
def values() -> Any:
    """300 x 10, with three dimensions and noise of sd 0.3."""
    rng = np.random.default_rng(1)
    values = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 10)) + 0.3 * rng.normal(size=(300, 10)) + np.arange(10)
    values.flags.writeable = False
    return values


@pytest.fixture(scope="session")
def gappy(values: Any) -> Any:
    gappy = np.where(np.random.default_rng(2).random(values.shape) < 0.08, np.nan, values)
    gappy.flags.writeable = False
    return gappy


@pytest.fixture(scope="session")
def counts() -> Any:
    """150 x 24, with two dimensions."""
    rng = np.random.default_rng(3)
    return rng.poisson(np.exp(0.5 + 0.7 * rng.normal(size=(150, 2)) @ rng.normal(size=(2, 24))))


@pytest.fixture
def frame(gappy: Any) -> Any:
    """The values with gaps, a text label and an index."""
    frame = pd.DataFrame(gappy.copy(), pd.Index([f"s{row}" for row in range(300)], name="sample"), list("abcdefghij"))
    return frame.assign(site=np.tile(["north", "south"], 150))


@pytest.fixture(scope="session")
def pca(values: Any) -> BayesianPCA:
    return BayesianPCA(random_state=0).fit(values)


@pytest.fixture
def command(tmp_path: Any) -> Callable[..., subprocess.CompletedProcess[str]]:
    """Runs the `stickbreak` command in the test's folder."""
    environment = os.environ | {"PYTHONPATH": str(Path(stickbreak.__file__).resolve().parents[1])}

    def run(*arguments: str) -> subprocess.CompletedProcess[str]:
        words = [sys.executable, "-m", "stickbreak", *arguments]
        return subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)

    return run
