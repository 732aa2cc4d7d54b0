"""The library's messages in Python's terms: its arguments, and positions that count from 0."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import currentframe


class InputWarning(UserWarning):
    """The data were read in a way that you may want to overrule, such as with a numeric column taken as a label."""


class FitWarning(UserWarning):
    """There is a reason to doubt a fit's answer, such as chains that have not converged."""


# In order: a phrase comes before the option in it.
_PHRASES = [
    (r"`stickbreak pca`|(?<=use )pca\b|(?<=stack with )pca\b", "BayesianPCA"),
    (r"`stickbreak factorize`|\bfactorize(?= describes)", "CountFactorization"),
    (r"`stickbreak project`", "transform"),
    (r"--missing=(-?)inf\b", r"missing_values=\1np.inf"),
    (r"--missing=", "missing_values="),
    (r"--missing\b", "`missing_values`"),
    (r"--method (\w+)", r'method="\1"'),
    (r"--model (\w+)", r'variant="\1"'),
    (r"--(noise|until|rotation) (\w+)", r'\1="\2"'),
    (r"--max-dimensions", "max_components"),
    (r"--dimensions", "n_components"),
    (r"--observations N", "observations=N"),
    (r"--shape (\d+)x(\d+)", r"image_shape=(\1, \2)"),
    (r"--force", "overwrite=True"),
    (r"--as-is", "as_is=True"),
    (r"--columns FIRST:LAST|--columns or --exclude|--exclude", "`columns`"),
    (r"NAME=numeric or NAME=categorical", 'covariates=["NAME=numeric"] or ["NAME=categorical"]'),
    (
        r"the (covariate|exposure) (\".*\") must be a column of a wide table, or a label of its rows",
        r"the \1 \2 is not among its columns. Pass it beside X, as covariates=... or exposure=...",
    ),
    (r"^these data allow .* not \d+$", r"n_components: \g<0>"),
    (r"^there can be .* imputations", r"n_imputations: \g<0>"),
    (r"\bpca(?= needs)", "BayesianPCA"),
    (r" If this is a long table.*|^If this is a long table.*", ""),
    (r"(?<![\w-])--([a-z]+)\b(?!-)", r"`\1`"),
]
_CELL = re.compile(r"^(?:X, |X: )?(?:image (\d+), )?row (\d+), column \"?x?(\d+)\"?(?::| holds)")
_NEGATIVE = re.compile(r"-[\d.e-]+,? (which )?is not a count")


def reword(message: str) -> str:
    """Name Python's arguments where a message names the command's options."""
    for phrase, replacement in _PHRASES:
        message = re.sub(phrase, replacement, message)
    return message


def is_guess(note: str) -> bool:
    """Whether a note on the input deserves a warning. That on covariates does if numbers may be taken as levels."""
    return not note.startswith("Covariates:") or ("(categorical)" in note and "overrides" in note)


def _recount(message: str, is_array: bool) -> str:
    if is_array and (cell := _CELL.match(message)):
        index = ", ".join(str(int(position) - 1) for position in cell.groups() if position)
        return f"X[{index}]{':' if cell[0].endswith(':') else ' holds'}{message[cell.end() :]}"
    return re.sub(r"\brow (\d+)", lambda row: f"row {int(row[1]) - 1}", message)


@contextmanager
def python_terms(is_array: bool = False) -> Iterator[None]:
    """Reword the library's errors. A cell of an array is named by its index."""
    try:
        yield
    except ValueError as error:
        message = _recount(reword(str(error)), is_array)
        if _NEGATIVE.search(message):
            message = f"Negative values in data: {message}"
        error.args = (message,)
        raise


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line that called into this package, or into scikit-learn on the way."""
    if not (message := reword(message)):
        return
    level, frame = 1, currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("stickbreak", "sklearn"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
