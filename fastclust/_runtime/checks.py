"""Checks of the options that several stages share."""

import numbers
from collections.abc import Collection
from typing import Any


def check_count(value: Any, name: str, least: int = 1, most: float = 2**62) -> int:
    """`value` as a whole number from `least` to `most`."""
    if type(value) is int and least <= value <= most:
        return value
    if (
        isinstance(value, bool)
        or not isinstance(value, int | numbers.Integral)
        or int(value) < least
    ):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if int(value) > most:
        raise ValueError(f"{name} must be at most {most:,}, not {value:,}")
    return int(value)


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    """Refuse a `value` that is not among `choices`, and list them."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
