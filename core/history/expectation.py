"""The last epoch against what the earlier ones predict for its date and its loads."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from ..base.arrays import Array
from ..selection.criteria import Criterion
from .timeline import History, select_timeline

#: The latest epochs are held back from the prediction: one in so many, and the second number at most.
ONE_IN, MOST_HELD = 6, 4


@dataclass(frozen=True)
class Expectation:
    """`lod95` is that of the difference of the two, and `chance` the p-value of so large a one."""

    observed: float
    expected: float
    lod95: float
    chance: float


def predicting(count: int) -> int:
    """How many of the epochs predict the last. A departure that began a few surveys ago has not become normal."""
    return count - min(max(count // ONE_IN, 1), MOST_HELD)


def expect(history: History, epochs: Array, count: int, criterion: Criterion) -> Expectation | None:
    """None unless the last of the `count` epochs, and two or more of those that predict it, are in the history."""
    earlier = epochs < predicting(count)
    if epochs[-1] != count - 1 or earlier.sum() < 2:
        return None
    timeline = select_timeline(history[earlier], criterion)
    last, values = history.drivers.known_from(earlier)[-1:], timeline.history.values
    own = history.budget[-1] if timeline.scatter is None else history.least[-1] + timeline.scatter
    observed, expected = float(history.values[-1]), float(timeline(last)[0])
    variance = timeline.variance_at(last)[0] + timeline.disagreement_at(last)[0]
    if timeline.behaviour == "irregular":  # such a course has no direction to go on in, so it is a random walk
        lasting = timeline.irreversible(timeline.history.drivers.times)
        expected += float(lasting[-1] - timeline.irreversible(last.times)[0])
        variance = timeline.variances[-1] + np.mean(np.diff(lasting) ** 2) * (len(epochs) - len(values))
    deviation = math.sqrt(own + variance)
    chance = 2 * float(stdtr(timeline.freedom, -np.abs(observed - expected) / deviation))
    return Expectation(observed, expected, timeline.quantile() * deviation, chance)
