"""All that the command gives."""

import json
import pickle
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stickbreak
from stickbreak import BayesianPCA, CountFactorization, InputWarning


def test_the_dimension_and_its_factors_are_found(pca: BayesianPCA) -> None:
    assert (pca.dimension_.estimate, pca.dimension_.major.estimate, pca.n_components_) == (3, 3, 3)
    assert pca.dimension_.probabilities[3] > 0.9
    assert pca.dimension_.strengths[2] > pca.dimension_.threshold
    assert pca.components_.shape == pca.components_sd_.shape == (3, 10)
    assert pca.factors_ is not None
    table = pca.factors_.to_pandas()
    assert table.shape == (10, 7) and table["communality"].between(0.5, 1).all()


def test_a_few_rows_get_the_scores_that_they_get_among_many(values: Any, pca: BayesianPCA) -> None:
    assert_allclose(pca.transform(values[:1]), pca.transform(values)[:1], rtol=1e-9)
    assert_array_equal(pca.project(values)["score_2"], pca.transform(values)[:, 1])


def test_intervals_hold_the_hidden_values(values: Any, gappy: Any, pca: BayesianPCA) -> None:
    gaps = pca.intervals(gappy, level=0.8)
    assert_array_equal(np.column_stack([gaps["row"], gaps["column"]]), np.argwhere(np.isnan(gappy)))
    hidden = values[gaps["row"], gaps["column"]]
    assert 0.7 < np.mean((gaps["lower"] < hidden) & (hidden < gaps["upper"])) < 0.9
    assert np.std(pca.impute(gappy)[gaps["row"], gaps["column"]] - hidden) < 0.5


def test_samples_resemble_the_data(values: Any, pca: BayesianPCA) -> None:
    rows = pca.sample(4000)
    assert_allclose(np.corrcoef(rows.T), np.corrcoef(values.T), atol=0.1)
    assert not np.array_equal(pca.sample(4000, random_state=1), rows)


@pytest.mark.parametrize("model", ["pca", "factorize"])
def test_the_folder_is_the_commands(model: str, frame: Any, counts: Any, command: Any, tmp_path: Path) -> None:
    table = frame if model == "pca" else pd.DataFrame(counts).add_prefix("gene")
    table.to_parquet(tmp_path / "table.parquet")
    assert command(model, "table.parquet", "--seed", "7", "--out", "theirs").returncode == 0
    fitted = (BayesianPCA if model == "pca" else CountFactorization)(random_state=7).fit(table)
    fitted.save(tmp_path / "ours")

    files = json.loads((tmp_path / "theirs/summary.json").read_text())["stickbreak_files"]
    assert json.loads((tmp_path / "ours/summary.json").read_text())["stickbreak_files"] == files
    for name in [name for name in files if name.endswith(".parquet")]:
        pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / side / name) for side in ["ours", "theirs"]))

    loaded = stickbreak.load(tmp_path / "theirs")
    assert type(loaded) is type(fitted)
    assert_array_equal(loaded.posterior()["strength[1]"], fitted.posterior()["strength[1]"])
    assert command("project", "ours", "table.parquet", "--out", "scores.parquet").returncode == 0
    assert_array_equal(pd.read_parquet(tmp_path / "scores.parquet")["score_1"], loaded.transform(table).iloc[:, 0])


def test_an_earlier_fit_is_replaced_only_on_request(pca: BayesianPCA, tmp_path: Path) -> None:
    pca.save(tmp_path / "fit")
    with pytest.raises(ValueError, match="overwrite=True"):
        pca.save(tmp_path / "fit")
    pca.save(tmp_path / "fit", overwrite=True)
    with pytest.raises(FileNotFoundError):
        stickbreak.load(tmp_path / "absent")


def test_a_fit_whose_data_are_gone_or_changed_is_saved_without_scores(values: Any, tmp_path: Path) -> None:
    changing = values.copy()
    fitted = BayesianPCA(random_state=0).fit(changing)
    changing[5, 5] += 1
    for name, estimator in [("changed", fitted), ("gone", pickle.loads(pickle.dumps(fitted)))]:
        with pytest.warns(InputWarning, match="gone or changed"):
            estimator.save(tmp_path / name)
        assert not (tmp_path / name / "scores.parquet").exists()
        assert_array_equal(stickbreak.load(tmp_path / name).transform(values), fitted.transform(values))


def test_a_notebook_shows_the_report_and_each_figure(pca: BayesianPCA) -> None:
    shown = pca._repr_mimebundle_()["text/html"]
    assert shown.startswith("<iframe") and "stickbreak.BayesianPCA(random_state=0).fit(X)" in shown
    assert "<iframe" not in BayesianPCA()._repr_html_()
    assert ElementTree.fromstring(pca.figure("strength")._repr_svg_()).tag.endswith("svg")
    with pytest.raises(ValueError, match="overview"):
        pca.figure("absent")


def test_arviz_summarises_the_draws(pca: BayesianPCA) -> None:
    import arviz

    data = pca.to_arviz()
    assert_array_equal(data.posterior["strength"].values[:, :, 0], pca.posterior()["strength[1]"])
    assert arviz.rhat(data, var_names=["strength"])["strength"].values[0] < 1.05


def test_the_examples_in_the_manual_run(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for page in ["README.md", "docs/python.md"]:
        text = (Path(__file__).parents[2] / page).read_text(encoding="utf-8")
        names: dict[str, Any] = {}
        exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0], names)
        assert names["pca"].dimension_.estimate > 0


def test_scores_lead_back_to_the_signal(values: Any, pca: BayesianPCA) -> None:
    assert np.std(pca.inverse_transform(pca.transform(values)) - values) < 0.3
    whitened = BayesianPCA(whiten=True, random_state=0).fit(values)
    assert_allclose(whitened.transform(values).std(axis=0), 1, atol=0.1)
    assert_allclose(
        whitened.inverse_transform(whitened.transform(values)), pca.inverse_transform(pca.transform(values))
    )


def test_scores_lead_back_to_each_columns_own_units(values: Any, counts: Any) -> None:
    table = pd.DataFrame(values).add_prefix("v")
    table["v0"], table["v1"] = 50 * np.exp(values[:, 0] / 2), 10 * np.digitize(values[:, 1], [0, 0.5, 1, 2])
    fitted = BayesianPCA(treat={"v0": "log", "v1": "ordinal"}, random_state=0).fit(table)
    assert fitted.treatments_[:3] == ["log", "ordinal", "real"]
    errors = fitted.inverse_transform(fitted.transform(table)) - table
    assert ((errors**2).mean() / table.var())[["v0", "v1"]].max() < 0.2

    model = CountFactorization(random_state=0).fit(counts)
    means = model.inverse_transform(model.scores_)
    assert np.mean((counts - means) ** 2 / means) < 1.5


def test_a_wrong_cell_is_a_stray_and_its_row_scores_lowest(values: Any) -> None:
    flawed = values.copy()
    flawed[40, 6] += 8
    fitted = BayesianPCA(random_state=0).fit(flawed)
    (stray,) = fitted.strays(flawed)
    assert (stray["row"], stray["column"], stray["value"]) == (40, 6, flawed[40, 6])
    assert abs(stray["expected"] - values[40, 6]) < 1
    assert fitted.score_samples(flawed).argmin() == 40


def test_imputations_differ_only_in_the_gaps(frame: Any) -> None:
    copies = BayesianPCA(random_state=0).fit(frame).imputations(frame, 10)
    for copy in copies:
        pd.testing.assert_frame_equal(copy.where(frame.notna()), frame)
    spread = np.std([copy["a"] for copy in copies], axis=0, ddof=1)[frame["a"].isna()]
    assert len(copies) == 10 and 0.2 < spread.mean() < 0.6
