"""`stickbreak.tl`, by scanpy's conventions."""

from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import stickbreak


@pytest.fixture
def adata(counts: Any) -> Any:
    adata = anndata.AnnData(np.log1p(counts), layers={"counts": sparse.csr_matrix(counts, dtype=np.float32)})
    adata.var["highly_variable"] = np.arange(24) >= 4
    return adata


def test_factorize_fills_the_usual_places_and_they_can_be_written(adata: Any, tmp_path: Path) -> None:
    assert stickbreak.tl.factorize(adata, layer="counts") is None
    adata.write_h5ad(tmp_path / "cells.h5ad")
    read = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert read.uns["stickbreak"]["dimension"] == 2
    assert read.uns["stickbreak"]["params"]["mask_var"] == "highly_variable"
    assert read.obsm["X_stickbreak"].shape == (150, 2)
    assert_array_equal(read.varm["stickbreak"].any(axis=1), adata.var["highly_variable"])


def test_a_copy_leaves_the_original_alone(adata: Any) -> None:
    copied = stickbreak.tl.pca(adata, 2, mask_var=None, key_added="own", copy=True)
    assert not adata.obsm and not adata.uns
    assert copied.obsm["own"].shape == (150, 2) and copied.varm["own"].all() and "own" in copied.uns


@pytest.mark.parametrize("argument", ["layer", "mask_var", "covariates"])
def test_an_absent_key_is_named(adata: Any, argument: str) -> None:
    given: dict[str, Any] = {argument: "absent"}
    with pytest.raises(KeyError, match=f"{argument}.*absent"):
        stickbreak.tl.factorize(adata, **given)


def test_a_batch_is_left_out_of_the_scores(counts: Any) -> None:
    rng, batch = np.random.default_rng(6), np.arange(150) % 3
    adata = anndata.AnnData(sparse.csr_matrix(rng.binomial(5 * counts, rng.uniform(0.02, 0.3, (3, 24))[batch])))
    adata.obs["batch"] = pd.Categorical(batch)
    stickbreak.tl.factorize(adata, key_added="raw")
    stickbreak.tl.factorize(adata, covariates=["batch"])
    assert adata.uns["raw"]["dimension"] == adata.uns["stickbreak"]["dimension"] + 2
