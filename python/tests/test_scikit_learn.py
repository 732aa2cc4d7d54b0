"""The estimators keep scikit-learn's conventions."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import Tags
from sklearn.utils.estimator_checks import check_estimator

from stickbreak import BayesianPCA, CountFactorization, Imputer

pytestmark = pytest.mark.filterwarnings("ignore::stickbreak.FitWarning")

SHORT_RUN: dict[str, Any] = {"chains": 2, "draws": 30, "warmup": 30}

# These checks give fractions where counts belong. `WholeCounts` runs them again on whole numbers.
GIVE_FRACTIONS = [
    "check_dict_unchanged",
    "check_dont_overwrite_parameters",
    "check_dtype_object",
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
    "check_estimator_sparse_tag",
    "check_estimators_dtypes",
    "check_estimators_fit_returns_self",
    "check_estimators_overwrite_params",
    "check_estimators_pickle",
    "check_f_contiguous_array_estimator",
    "check_fit2d_predict1d",
    "check_fit_check_is_fitted",
    "check_fit_idempotent",
    "check_fit_score_takes_y",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_n_features_in",
    "check_n_features_in_after_fitting",
    "check_pipeline_consistency",
    "check_positive_only_tag_during_fit",
    "check_readonly_memmap_input",
    "check_transformer_data_not_an_array",
    "check_transformer_general",
    "check_transformer_preserve_dtypes",
]
COMPARE_BATCHES = {"check_methods_sample_order_invariance", "check_methods_subset_invariance"}


class WholeCounts(CountFactorization):
    """scikit-learn's checks round their data for an estimator of categories."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


def failures(estimator: Any) -> dict[str, str]:
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    failed = [result for result in results if result["status"] == "failed"]
    return {result["check_name"]: f"{result['exception']} {result['exception'].__cause__}" for result in failed}


@pytest.mark.parametrize("estimator", [BayesianPCA(**SHORT_RUN), Imputer(**SHORT_RUN)])
def test_every_check_passes(estimator: Any) -> None:
    assert failures(estimator) == {}


def test_counts_fail_only_the_checks_that_give_fractions() -> None:
    failed = failures(CountFactorization(**SHORT_RUN))
    assert sorted(failed) == GIVE_FRACTIONS
    assert [name for name, reason in failed.items() if "is not a count" not in reason] == []


@pytest.fixture(scope="module")
def failed_on_whole_counts() -> set[str]:
    return set(failures(WholeCounts(**SHORT_RUN)))


def test_whole_counts_pass_the_other_checks(failed_on_whole_counts: set[str]) -> None:
    # This one subtracts the mean after rounding.
    assert failed_on_whole_counts - COMPARE_BATCHES == {"check_positive_only_tag_during_fit"}


@pytest.mark.xfail(strict=True, reason="rows of counts are sampled together, so their Monte Carlo errors vary")
def test_the_scores_of_counts_do_not_depend_on_the_other_rows(failed_on_whole_counts: set[str]) -> None:
    assert not failed_on_whole_counts & COMPARE_BATCHES


def test_a_pipeline_is_cross_validated(values: Any, gappy: Any) -> None:
    pipeline = make_pipeline(Imputer(random_state=0), BayesianPCA(random_state=0), LinearRegression())
    assert cross_val_score(pipeline, gappy[:, 1:], values[:, 0], cv=2).min() > 0.8


def test_a_pickle_gives_the_same_scores_and_holds_no_data(gappy: Any, values: Any, pca: BayesianPCA) -> None:
    pca.report()
    pickled = pickle.dumps(pca)
    assert_array_equal(pickle.loads(pickled).transform(gappy), pca.transform(gappy))
    assert b"<svg" not in pickled and values[:2].tobytes() not in pickled


def test_set_output_overrules_the_kind_that_came_in(frame: Any, gappy: Any) -> None:
    scores = BayesianPCA(random_state=0).set_output(transform="pandas").fit_transform(gappy)
    assert isinstance(scores, pd.DataFrame) and list(scores.columns) == [f"bayesianpca{k}" for k in range(3)]
    filled = Imputer(random_state=0).set_output(transform="polars").fit_transform(frame)
    assert isinstance(filled, pl.DataFrame) and filled.columns == list(frame.columns)


def test_an_imputer_keeps_the_fitted_order_of_columns(frame: Any) -> None:
    imputer = Imputer(random_state=0, **SHORT_RUN).set_output(transform="pandas").fit(frame)
    pd.testing.assert_frame_equal(imputer.transform(frame[frame.columns[::-1]]), imputer.transform(frame))
    with pytest.raises(ValueError, match=r"differs in \['j'\]"):
        imputer.transform(frame.drop(columns="j"))


def test_the_seed_decides_the_draws_and_the_threads_do_not(values: Any, pca: BayesianPCA) -> None:
    for n_jobs in [1, 3, -1]:
        assert_array_equal(clone(pca).set_params(n_jobs=n_jobs).fit(values).components_, pca.components_)
    other = BayesianPCA(random_state=np.random.RandomState(5)).fit(values)
    assert not np.array_equal(other.components_, pca.components_)
    assert_array_equal(BayesianPCA(random_state=other.seed_).fit(values).components_, other.components_)
