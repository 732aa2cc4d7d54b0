"""Errors, warnings, progress, threads and Ctrl-C, as Python's users expect them."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from typing import Any

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

from stickbreak import BayesianPCA, CountFactorization, FitWarning


def test_an_error_names_the_cell(values: Any, frame: Any, counts: Any, pca: BayesianPCA) -> None:
    bad = values.copy()
    bad[7, 2] = frame.iloc[7, 2] = np.inf
    for call in [BayesianPCA().fit, pca.transform, pca.impute, lambda rows: pca.transform(rows[:10])]:
        with pytest.raises(ValueError, match=r"^X\[7, 2\].* inf"):
            call(bad)
    with pytest.raises(ValueError, match=r'^X, row 7, column "c": .*missing_values=np.inf'):
        BayesianPCA().fit(frame)
    fractions = counts.astype(float)
    fractions[3, 11] = 0.5
    for form in [fractions, sparse.csr_array(fractions)]:
        with pytest.raises(ValueError, match=r"^X\[3, 11\]: 0.5 is not a count.*use BayesianPCA"):
            CountFactorization().fit(form)
    with pytest.raises(ValueError, match="^Negative values in data"):
        CountFactorization().fit(counts - 1)
    with pytest.raises(ValueError, match=r"^X\[7, 0, 2\]"):
        BayesianPCA().fit(bad.reshape(300, 2, 5))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_components", 0),
        ("n_components", 0.95),
        ("n_components", 50),
        ("chains", 0),
        ("method", "em"),
        ("whiten", "yes"),
        ("n_jobs", 0),
        ("n_jobs", 10**30),
        ("random_state", -1),
        ("image_shape", 10),
        ("image_shape", (3, 3)),
        ("covariates", np.zeros(300)),
    ],
)
def test_an_error_names_the_argument(name: str, value: Any, values: Any) -> None:
    with pytest.raises((TypeError, ValueError), match=name):
        BayesianPCA(**{name: value}).fit(values)


def test_an_error_of_the_library_names_the_argument(values: Any, gappy: Any, pca: BayesianPCA) -> None:
    with pytest.raises(ValueError, match="n_samples"):
        pca.sample(10**12)
    with pytest.raises(ValueError, match="n_imputations"):
        pca.imputations(gappy, 1000)
    with pytest.raises(ValueError, match="covariates="):
        BayesianPCA(covariates="age").fit(values)


def test_nothing_works_before_a_fit(values: Any) -> None:
    for call in [lambda model: model.impute(values), BayesianPCA.sample, BayesianPCA.report]:
        with pytest.raises(NotFittedError):
            call(BayesianPCA())


def test_a_doubtful_fit_warns(values: Any) -> None:
    with pytest.warns(FitWarning) as caught:
        fitted = BayesianPCA(draws=8, warmup=2, random_state=0).fit(values)
    assert not fitted.converged_
    assert fitted.warnings_ == [str(warning.message) for warning in caught]
    assert "--" not in "".join(fitted.warnings_)


ENDLESS_FIT = """
import numpy, stickbreak
values = numpy.random.default_rng(0).normal(size=(200, 8))
try:
    stickbreak.BayesianPCA(warmup=10**9, progress=True, n_jobs=1).fit(values)
except KeyboardInterrupt:
    print("then", stickbreak.BayesianPCA(random_state=0, n_jobs=1).fit(values).n_components_)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_a_bar_shows_and_ctrl_c_stops_the_fit_but_not_the_session() -> None:
    words = [sys.executable, "-c", ENDLESS_FIT]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            shown = b""
            while child.stderr and b"warm-up [" not in shown and child.poll() is None:
                shown += child.stderr.read(1)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[0] == b"then 0\n"
        finally:
            child.kill()


def test_other_threads_run_during_a_fit(values: Any) -> None:
    interval, turns = sys.getswitchinterval(), 0
    fitting = threading.Thread(target=BayesianPCA(random_state=0, warmup=3000).fit, args=[values])
    # No thread is now made to give up the GIL, so this one runs only while the other has let go of it.
    sys.setswitchinterval(1000)
    try:
        fitting.start()
        while fitting.is_alive():
            fitting.join(0.001)
            turns += 1
    finally:
        sys.setswitchinterval(interval)
    assert turns > 20


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_fit(values: Any, pca: BayesianPCA) -> None:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        fitted = pool.apply_async(BayesianPCA(random_state=0).fit, [values]).get(timeout=120)
    np.testing.assert_array_equal(fitted.components_, pca.components_)


def test_the_command_keeps_its_exit_statuses(command: Any) -> None:
    assert command("--version").stdout.startswith("stickbreak ")
    assert command("pca").returncode == 2
    failed = command("pca", "absent.csv", "--out", "fit")
    assert failed.returncode == 1 and failed.stderr.startswith("error: absent.csv")
