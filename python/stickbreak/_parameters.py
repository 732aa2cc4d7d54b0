"""Checks of the estimators' parameters, which name the one at fault."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

_WORDS = {
    "variant": ("adaptive", "basic"),
    "method": ("auto", "gibbs", "nuts", "advi"),
    "rotation": ("oblimin", "varimax"),
    "until": (None, "settled", "converged"),
    "kind": ("real", "counts"),
}
_LEAST = {"n_components": 1, "max_components": 1, "chains": 1, "draws": 1, "warmup": 0, "budget": 1, "observations": 2}
_FLAGS = ("whiten", "as_is", "effects", "ordered", "progress")
_NEVER_NONE = ("whiten", "as_is", "ordered")


def whole_number(argument: str, value: Any, least: int) -> int:
    """The value, if it is a whole number from `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{argument} must be a whole number, not {value!r}")
    if not least <= int(value) < 2**63:
        raise ValueError(f"{argument} must be at least {least} and under 2**63, not {value}")
    return int(value)


def one_of(argument: str, value: Any, choices: tuple[str | None, ...]) -> Any:
    """The value, if it is among the choices."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{argument} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def checked(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, with numbers and flags as Python's own types."""
    plain = dict(parameters)
    for name, value in parameters.items():
        if name in _WORDS:
            one_of(name, value, _WORDS[name])
        elif value is None and name not in _NEVER_NONE:
            continue
        elif name in _LEAST:
            plain[name] = whole_number(name, value, _LEAST[name])
        elif name in _FLAGS:
            if not isinstance(value, bool | np.bool_):
                raise TypeError(f"{name} must be True or False, not {value!r}")
            plain[name] = bool(value)
        elif name == "n_jobs" and (not isinstance(value, Integral) or not 0 < abs(int(value)) < 2**16):
            raise ValueError(f"n_jobs must be None, a number of threads, or -1 for every core, not {value!r}")
        elif name == "image_shape":
            if np.shape(value) != (2,):
                raise ValueError(f"image_shape must be (height, width), not {value!r}")
            plain[name] = tuple(whole_number("each side of image_shape", side, 1) for side in value)
    if plain.get("n_components") and plain.get("max_components"):
        raise ValueError("give n_components or max_components, not both")
    return plain


def texts(values: Any) -> list[str]:
    """None, one value or several, as a list of text."""
    if values is None:
        return []
    return [
        str(value) for value in (values if isinstance(values, Iterable) and not isinstance(values, str) else [values])
    ]


def column_names(argument: str, names: Any) -> list[str]:
    """None, one name or several, as a list."""
    if np.ndim(names) > 1 or (names is not None and np.asarray(names).size and not isinstance(np.ravel(names)[0], str)):
        raise TypeError(f"{argument} must name columns of X. Values that are not in X go to fit(X, {argument}=...)")
    return texts(names)


def seed_of(random_state: Any) -> int:
    """A whole number is the command's `--seed`. Anything else gives one, as it does elsewhere in scikit-learn."""
    if isinstance(random_state, Integral):
        return whole_number("random_state", random_state, 0)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))


def treatments(treat: Any, is_named: bool) -> list[tuple[str, str]]:
    """Each column of `treat`, by the name that the library has for it, with its treatment."""
    if not isinstance(treat, Mapping | None):
        raise TypeError(f"treat must be a dict from columns to treatments, not {treat!r}")
    pairs = []
    for column, treatment in (treat or {}).items():
        name = str(column) if is_named else f"x{whole_number('a column of an array in treat', column, 0) + 1}"
        pairs.append((name, one_of(f"treat[{column!r}]", treatment, ("real", "log", "ordinal"))))
    return pairs
