"""Making the summary of a result only once."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

Data = TypeVar("Data")
Summarizer = TypeVar("Summarizer", bound=Callable[..., object])


def remembered(summary_of: Summarizer) -> Summarizer:
    """The summary is kept for as long as its result lives. Each caller gets a copy, and may change it."""
    kept: WeakKeyDictionary[object, object] = WeakKeyDictionary()

    @wraps(summary_of)
    def copied(result: object, *more: object) -> object:
        if result not in kept:
            kept[result] = summary_of(result, *more)
        return _copied(kept[result])

    return cast(Summarizer, copied)


def _copied(data: Data) -> Data:
    """As `deepcopy`, which is several times slower on the summary of hundreds of epochs."""
    own = copy(data)
    if isinstance(own, dict):
        own.update({key: _copied(each) for key, each in own.items() if isinstance(each, (dict, list))})
    elif isinstance(own, list):
        own[:] = [_copied(each) if isinstance(each, (dict, list)) else each for each in own]
    return own
