"""Checks of the constructors' arguments that several estimators share."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from lpcore.checks import integer, number


def wants_scaling(scale: Any, automatic: bool) -> bool:
    if isinstance(scale, bool | np.bool_):
        return bool(scale)
    if not is_auto(scale):
        raise ValueError(f"scale must be 'auto', True or False, not {scale!r}")
    return automatic


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def generator(random_state: Any) -> np.random.Generator:
    """From a seed, a generator, or as in scikit-learn a RandomState or None (NumPy's global one)."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, int | np.integer):
        return np.random.default_rng(integer(random_state, "random_state", 0))
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def given_spread(spread: Any) -> float | None:
    """The spread as a number, or None if it is to be chosen."""
    if is_auto(spread):
        return None
    if isinstance(spread, str):
        raise ValueError(f"spread must be 'auto' or a positive number, not {spread!r}")
    if number(spread, "spread") <= 0:
        raise ValueError(f"spread must be positive, not {spread}")
    return number(spread, "spread", 1e-300, 1e300)
