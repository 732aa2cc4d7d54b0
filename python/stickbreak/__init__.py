"""How many dimensions does my data have? Bayesian PCA and count factorization, with nothing to tune.

>>> pca = stickbreak.BayesianPCA(random_state=0).fit(X)
>>> pca.dimension_.estimate, pca.transform(X), pca.impute(X)

`stickbreak.tl` works on AnnData, and `stickbreak.spark` on Spark's data frames.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core import __version__

if TYPE_CHECKING:
    from . import tl
    from ._estimators import BayesianPCA, CountFactorization, Imputer, load
    from ._report import Figure, Report
    from ._results import Dimension, Factors, Major
    from ._wording import FitWarning, InputWarning

__all__ = [
    "BayesianPCA",
    "CountFactorization",
    "Dimension",
    "Factors",
    "Figure",
    "FitWarning",
    "Imputer",
    "InputWarning",
    "Major",
    "Report",
    "__version__",
    "load",
    "tl",
]

if not TYPE_CHECKING:
    # Importing scikit-learn takes a second, which the command and Spark's workers should not pay.
    def __getattr__(name: str) -> Any:
        if name == "tl":
            return import_module(".tl", __name__)
        if name in __all__:
            for home in ["._wording", "._results", "._report", "._estimators"]:
                if found := getattr(import_module(home, __name__), name, None):
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
