"""Checks of parameters."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def unless_auto(value: Any) -> float | None:
    return None if is_auto(value) else float(value)


def check_choice(name: str, value: Any, choices: Collection[str], others: str = "") -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}{others}, got {value!r}.")


def check_whole(name: str, value: Any, least: int, hint: str = "") -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}. {hint}".strip())


def check_number(name: str, value: Any, bound: float, hint: str = "", inclusive: bool = False) -> None:
    """Require a finite number above `bound`, or equal to it if `inclusive`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (bound < number < math.inf or (inclusive and number == bound)):
        relation = "of at least" if inclusive else "above"
        raise ValueError(f"{name} must be a number {relation} {bound:g}, got {value!r}. {hint}".strip())


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}.")


def as_seed(random_state: Any) -> int:
    """A seed for the whole fit. None takes fresh entropy, never NumPy's global generator."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    check_whole("random_state", random_state, 0, "None and NumPy generators also work.")
    return int(random_state)
