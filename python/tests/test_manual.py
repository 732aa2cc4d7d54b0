"""The worked examples run, print what their page shows, and bear out what it says of them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

PAGE = Path(__file__).parents[2] / "docs" / "examples.md"
DECIMAL = re.compile(r"-?\d+\.\d+")

Example = Callable[[str], dict[str, Any]]


def block(section: str, language: str) -> str:
    """The section's one fenced block in this language."""
    (text,) = re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
    return str(text)


def words_and_decimals(text: str) -> tuple[list[str], list[float]]:
    return DECIMAL.sub("#", text).split(), [float(number) for number in DECIMAL.findall(text)]


@pytest.fixture
def example(capsys: pytest.CaptureFixture[str]) -> Example:
    """Runs the code under a heading, holds what it prints to the page, and returns its variables."""
    sections = {text.partition("\n")[0]: text for text in PAGE.read_text(encoding="utf-8").split("\n## ")}

    def run(heading: str) -> dict[str, Any]:
        names: dict[str, Any] = {}
        exec(block(sections[heading], "python"), names)
        words, decimals = words_and_decimals(capsys.readouterr().out)
        shown_words, shown_decimals = words_and_decimals(block(sections[heading], "text"))
        assert words == shown_words
        # Another processor rounds differently, and so takes other draws.
        assert decimals == pytest.approx(shown_decimals, rel=0.05, abs=0.04)
        return names

    return run


def test_each_factor_of_the_questionnaire_holds_one_trait(example: Example) -> None:
    names = example("A questionnaire")
    pca, questions = names["pca"], np.array(names["questions"])
    assert pca.warnings_ == []
    assert_array_equal(np.abs(pca.factors_.loadings) > 0.3, np.eye(3, dtype=bool).repeat(4, axis=0))

    own = pca.factors_.loadings[range(12), np.arange(3).repeat(4)]
    assert list(questions[own < 0]) == ["calm4"]
    assert np.abs(own).reshape(3, 4).mean(axis=1).argmin() == 2
    assert {"factor_1", "factor_2", "factor_3"} <= set(pca.project(names["survey"]))


def test_a_named_batch_is_neither_counted_nor_left_in_the_scores(example: Example) -> None:
    names = example("A count table with batches")
    plain, model, kind = names["plain"], names["model"], names["kind"]
    assert plain.warnings_ == model.warnings_ == []
    assert (plain.dimension_.estimate, model.dimension_.estimate) == (3, 2)
    assert len(set(zip(kind, names["clusters"], strict=True))) == len(set(names["clusters"])) == 3

    def share_explained(target: Any, scores: Any) -> float:
        design = np.column_stack([np.ones(len(scores)), scores])
        return float(np.var(design @ np.linalg.lstsq(design, target)[0]) / np.var(target))

    assert share_explained(names["day"], plain.scores_) > 0.7
    assert share_explained(names["day"], model.scores_) < 0.1
    assert share_explained(names["depth"], model.scores_) < 0.1


def test_the_gaps_are_filled_and_their_intervals_cover(example: Example) -> None:
    names = example("A table with gaps")
    pca, gappy, filled, gaps = (names[name] for name in ["pca", "gappy", "filled", "gaps"])
    assert pca.warnings_ == []
    assert filled.notna().all(axis=None)
    assert filled.mask(gappy.isna()).equals(gappy)
    assert len(gaps) == gappy.isna().to_numpy().sum()
    assert gaps["truth"].between(gaps["lower"], gaps["upper"]).mean() == pytest.approx(0.9, abs=0.05)

    first = gaps[gaps["column"] == "color_intensity"].iloc[0]
    assert pca.treatments_[pca.features_.index(first["column"])] == "log"
    assert first["upper"] - first["mean"] > first["mean"] - first["lower"]
