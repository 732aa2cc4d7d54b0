"""The parts of an answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def floats(values: Any) -> Floats:
    """Numbers from JSON, which has null for NaN."""
    return np.array(values, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Major:
    """The posterior of the number of major dimensions: those that are large enough to name."""

    #: The most probable number.
    estimate: int
    #: The probability of each number, from 0.
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class Dimension:
    """The posterior of the number of detectable dimensions."""

    #: The most probable number.
    estimate: int
    #: The probability of each number, from 0.
    probabilities: Floats
    #: The Monte Carlo standard error of each probability.
    mcse: Floats
    #: The same for the major dimensions alone.
    major: Major
    #: How many dimensions carry 80, 90, 95 and 99% of the signal, by share.
    for_share: dict[float, int]
    #: The share of the signal that the first 1, 2, ... dimensions carry.
    cumulative_share: Floats
    #: The posterior mean strength of each dimension, and of some that are too weak to count.
    strengths: Floats
    #: A dimension is detectable when its strength is above this.
    threshold: float

    @classmethod
    def _from_facts(cls, facts: dict[str, Any]) -> "Dimension":
        own = facts["dimension"]
        return cls(
            estimate=own["estimate"],
            probabilities=floats(own["probabilities"]),
            mcse=floats(own["mcse"]),
            major=Major(own["major"]["estimate"], floats(own["major"]["probabilities"])),
            for_share=dict(zip(facts["shares"], own["for_share"], strict=True)),
            cumulative_share=floats(own["cumulative_share"]),
            strengths=floats([each["mean"] for each in facts["quantities"] if each["name"].startswith("strength[")]),
            threshold=own["threshold"],
        )

    def __repr__(self) -> str:
        probability = self.probabilities[self.estimate]
        return f"Dimension(estimate={self.estimate}, probability={probability:.2f}, major={self.major.estimate})"


@dataclass(frozen=True, eq=False)
class Factors:
    """The major dimensions, rotated so that they can be named."""

    #: "oblimin" or "varimax".
    rotation: str
    #: The name of each row of `loadings`.
    features: list[str]
    #: Features x factors: what one sd of a factor adds to a feature, in that feature's sds.
    loadings: Floats
    #: Their posterior sds.
    loadings_sd: Floats
    #: The share of each feature's variance that the factors explain.
    communalities: Floats
    #: Factors x factors.
    correlations: Floats
    #: The share of the standardised features' variance that each factor explains.
    variance_shares: Floats

    @classmethod
    def _from_facts(cls, facts: dict[str, Any], arrays: dict[str, Any]) -> "Factors | None":
        if (own := facts["factors"]) is None:
            return None
        return cls(
            rotation=own["rotation"],
            features=facts["features"],
            loadings=arrays["factor_loadings"][0],
            loadings_sd=arrays["factor_loadings"][1],
            communalities=floats(own["communalities"]),
            correlations=arrays["factor_correlations"][0],
            variance_shares=floats(own["variance_shares"]),
        )

    def to_pandas(self) -> Any:
        """The loadings, their sds and the communalities, with a row for each feature."""
        import pandas

        numbers = range(1, self.loadings.shape[1] + 1)
        names = [f"factor_{number}{suffix}" for suffix in ["", "_sd"] for number in numbers]
        cells = np.column_stack([self.loadings, self.loadings_sd, self.communalities])
        return pandas.DataFrame(cells, pandas.Index(self.features, name="column"), [*names, "communality"])
