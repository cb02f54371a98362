"""scikit-learn's checks of parameters, remembered, since they take as long as a small fit."""

import functools
import operator
from typing import Any

import numpy as np
from sklearn.utils._param_validation import validate_parameter_constraints

_IMMUTABLE = frozenset({int, float, bool, str, type(None)})
_CHANGEABLE = ("init", "random_state")  # from one fit to the next


def _check(owner: Any, name: str, value: Any) -> None:
    validate_parameter_constraints(owner._parameter_constraints, {name: value}, owner.__name__)


_check_once = functools.lru_cache(1024, typed=True)(_check)


def _check_each(owner: Any, names: tuple[str, ...], *values: Any) -> None:
    for name, value in zip(names, values, strict=True):
        if type(value) in _IMMUTABLE:
            _check_once(owner, name, value)
        elif name != "init" or type(value) is not np.ndarray:  # A start has its own checks.
            _check(owner, name, value)


_check_each_once = functools.lru_cache(1024, typed=True)(_check_each)


@functools.cache
def _steady(owner: Any) -> tuple[tuple[str, ...], Any]:
    """The names of the other parameters, and a function that gets their values."""
    names = tuple(name for name in owner._parameter_constraints if name not in _CHANGEABLE)
    return names, operator.attrgetter(*names)


def check_parameters(estimator: Any) -> None:
    """Raise scikit-learn's error for any parameter outside `_parameter_constraints`."""
    owner: Any = type(estimator)
    names, get = _steady(owner)
    values = get(estimator)
    check = _check_each_once if _IMMUTABLE.issuperset(map(type, values)) else _check_each
    check(owner, names, *values)
    _check_each(owner, _CHANGEABLE, estimator.init, estimator.random_state)
