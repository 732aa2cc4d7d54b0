"""Every kind of data goes in, and the same kind comes out."""

import tracemalloc
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from stickbreak import BayesianPCA, CountFactorization, Imputer, InputWarning


def test_the_layout_of_an_array_does_not_change_the_fit(values: Any, pca: BayesianPCA) -> None:
    spaced = np.repeat(values, 2, axis=1)[:, ::2]
    for same in [np.asfortranarray(values), spaced, values.astype(">f8"), values.tolist(), sparse.csc_array(values)]:
        assert_array_equal(BayesianPCA(random_state=0).fit(same).components_, pca.components_)


def test_a_masked_cell_is_a_gap(values: Any, gappy: Any, pca: BayesianPCA) -> None:
    assert_array_equal(pca.impute(np.ma.array(values, mask=np.isnan(gappy))), pca.impute(gappy))


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, np.float32])
def test_a_large_array_is_not_copied(layout: Any) -> None:
    rng = np.random.default_rng(0)
    large = layout(rng.normal(size=(400_000, 1)) + rng.normal(size=(400_000, 10)))
    tracemalloc.start()
    fitted = BayesianPCA(random_state=0).fit(large)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert fitted.n_components_ == 1
    assert peak < large.size * 8 / 3


def test_pandas_keeps_its_index_and_its_labels(frame: Any) -> None:
    fitted = BayesianPCA(random_state=0).fit(frame)
    assert fitted.features_ == list("abcdefghij")
    assert list(fitted.feature_names_in_) == list(frame.columns)
    scores = fitted.transform(frame)
    assert list(scores.columns) == ["bayesianpca0", "bayesianpca1", "bayesianpca2"]
    assert scores.index.equals(frame.index)
    pd.testing.assert_frame_equal(fitted.transform(frame[frame.columns[::-1]]), scores)

    filled = fitted.impute(frame)
    assert not filled.isna().any().any()
    pd.testing.assert_frame_equal(filled.where(frame.notna()), frame)


def test_polars_and_arrow_give_what_pandas_does(frame: Any) -> None:
    frame = frame.reset_index(drop=True)
    fitted = BayesianPCA(random_state=0).fit(frame)
    for other in [pl.from_pandas(frame), pa.Table.from_pandas(frame)]:
        own = BayesianPCA(random_state=0).fit(other)
        assert_array_equal(own.components_, fitted.components_)
        for method in ["transform", "impute", "project", "intervals"]:
            result = getattr(own, method)(other)
            assert type(result) is type(other)
            pd.testing.assert_frame_equal(result.to_pandas(), getattr(fitted, method)(frame))
        assert type(own.sample(2)) is type(other)


def test_a_few_rows_of_a_frame_get_the_scores_that_they_get_among_many(frame: Any) -> None:
    fitted = BayesianPCA(random_state=0).fit(frame)
    scores, few = fitted.transform(frame)[:20], frame[:20]
    for same in [few, few[list("abcdefghij")], few[few.columns[::-1]], few.convert_dtypes()]:
        pd.testing.assert_frame_equal(fitted.transform(same), scores, rtol=1e-9)
    for other in [pl.from_pandas(few), pa.Table.from_pandas(few)]:
        assert_allclose(fitted.transform(other).to_pandas(), scores, rtol=1e-9)
    with pytest.raises(ValueError, match='row 0, column "c"'):
        fitted.transform(few.assign(c=np.inf))


def test_an_arrow_stream_is_read_once(frame: Any) -> None:
    assert BayesianPCA(random_state=0).fit_transform(pa.Table.from_pandas(frame).to_reader()).shape == (300, 3)


def test_numbered_columns_are_an_array_with_an_index(gappy: Any, pca: BayesianPCA) -> None:
    frame = pd.DataFrame(gappy, index=np.arange(300)[::-1])
    pd.testing.assert_frame_equal(pca.impute(frame), pd.DataFrame(pca.impute(gappy), frame.index))


def test_a_numeric_column_that_is_taken_as_a_label_is_announced(frame: Any) -> None:
    frame["id"] = np.random.default_rng(0).permutation(300)
    with pytest.warns(InputWarning, match="taken as a label.*id.*`columns` overrides") as caught:
        assert "id" not in BayesianPCA(random_state=0).fit(frame).features_
    assert caught[0].filename == __file__


def test_absent_columns_are_announced(frame: Any) -> None:
    fitted = BayesianPCA(random_state=0).fit(frame)
    with pytest.warns(InputWarning, match='not here count as gaps: "j"'):
        assert fitted.transform(frame.drop(columns="j")).shape == (300, 3)


def test_sparse_counts_stay_sparse(counts: Any) -> None:
    fitted = CountFactorization(random_state=0).fit(sparse.csr_array(counts))
    assert fitted.dimension_.estimate == 2
    gappy = counts.astype(float)
    gappy[[4, 4, 90], [0, 7, 3]] = np.nan
    filled = fitted.impute(sparse.csr_array(gappy))
    assert sparse.issparse(filled) and filled.nnz == sparse.csr_array(gappy).nnz
    assert_allclose(filled.toarray(), fitted.impute(gappy), rtol=0.3)
    assert (fitted.impute(sparse.coo_matrix(counts)).toarray() == counts).all()


def test_a_stack_of_images_stays_a_stack(gappy: Any) -> None:
    stack = gappy.reshape(300, 2, 5)
    fitted = BayesianPCA(random_state=0).fit(stack)
    assert fitted.transform(stack).shape == (300, 3)
    assert fitted.sample(4).shape == fitted.inverse_transform(np.zeros((4, 3))).shape == (4, 2, 5)
    filled = fitted.impute(stack)
    assert not np.isnan(filled).any()
    assert_array_equal(np.where(np.isnan(stack), np.nan, filled), stack)


def test_a_marker_is_a_gap(gappy: Any) -> None:
    marked = np.nan_to_num(gappy, nan=-999)
    filled = Imputer(missing_values=-999, random_state=0).fit_transform(marked)
    assert_array_equal(filled, Imputer(random_state=0).fit_transform(gappy))


def test_an_exposure_is_not_a_dimension() -> None:
    rng = np.random.default_rng(4)
    exposure = np.exp(rng.normal(size=120))
    counts = rng.poisson(8 * exposure[:, None], size=(120, 12))
    model = CountFactorization(effects=False, random_state=0)
    assert model.fit(counts).dimension_.estimate == 1
    assert model.fit(counts, exposure=exposure).dimension_.estimate == 0


@pytest.mark.filterwarnings("ignore::stickbreak.FitWarning")
def test_a_covariate_of_few_numbers_has_levels_unless_told_otherwise(values: Any) -> None:
    model, doses = BayesianPCA(chains=2, draws=30, warmup=30, random_state=0), {"dose": np.arange(300) % 3}
    with pytest.warns(InputWarning, match='"dose" .categorical.*NAME=numeric'):
        model.fit(values, covariates=doses)
    model.set_params(covariates="dose=numeric").fit(values, covariates=doses)
    assert model.transform(values[:1], covariates={"dose": [1.5]}).shape == (1, 3)


@pytest.mark.filterwarnings("error::stickbreak.InputWarning")
def test_a_covariate_is_not_a_dimension(values: Any, frame: Any) -> None:
    batch = np.arange(300) % 2
    shifted = values + 3 * np.outer(batch, np.random.default_rng(5).normal(size=10))
    assert BayesianPCA(random_state=0).fit(shifted).n_components_ == 4

    beside = BayesianPCA(random_state=0).fit(shifted, covariates={"site": frame["site"]})
    table = frame.assign(**dict(zip("abcdefghij", shifted.T, strict=True)))
    within = BayesianPCA(covariates="site", random_state=0).fit(table)
    assert beside.n_components_ == within.n_components_ == 3
    assert_allclose(beside.transform(shifted, covariates=frame[["site"]]), within.transform(table))
    assert_array_equal(beside.impute(shifted, covariates=frame["site"]), shifted)
    with pytest.raises(ValueError, match="covariate.*site"):
        beside.transform(shifted[:1])
    with pytest.raises(ValueError, match="row 1 .*west"):
        beside.transform(shifted[:2], covariates={"site": ["north", "west"]})
