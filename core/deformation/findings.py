"""The tests of a change against its budget: what has moved, and whether the scans differ at all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ..base.arrays import Array
from ..base.confidence import LEVEL
from ..base.progress import Progress, in_threads
from ..cells.observations import Observations
from ..registration.offset import Offset
from ..registration.rigid import RigidModel
from .budget import Budget
from .field import Field
from .significance import chances

#: The misfit of a registration varies over a site as if it were so many independent errors, and a rigid motion
#: as if it were the second number.
MISFIT_PATCHES, MOTION_PATCHES = 1000, 30
#: Its mean square on a sheet has only so many degrees of freedom, since its widest waves are the largest.
MISFIT_FREEDOM = 6


@dataclass(frozen=True, eq=False)
class SheetTest:
    """Gives each cell of one sheet its p-value, allowing for all other cells and sheets having been tested too.

    `extreme` is the variance that stands for the misfit in a test, and `share` is the sheet's share of the level.
    """

    observed: Observations
    field: Field
    budget: Budget
    extreme: float
    share: float

    def beyond_budget(self, value: Array, fitted: Array | float, stated: Array | float = 0.0) -> Array:
        """For "errors explain it". The variances are those of a `fitted` rigid motion and of a `stated` error."""
        patchy, even = self.budget.stations + self.extreme, self.budget.scan + stated
        return self._chances(value, patchy, fitted, even, self.observed.step_variance)

    def beyond_noise(self, value: Array, fitted: Array | float) -> Array:
        """For "the scans agree", which allows for no offset and no misfit. A fitted offset brings its own noise."""
        return self._chances(value, self.budget.stations, fitted, self.budget.scan, 0.0)

    def as_a_whole(self, value: Array, rigid: Array) -> float:
        """The sheet's p-value for "errors explain it", from the mean square of the value and not from its extremes."""
        variance = self.budget.noise + self.budget.scan + self.budget.stations + self.extreme + rigid
        score = np.mean((value**2 / np.maximum(variance, 1e-30))[self.observed.measured], dtype=float)
        return float(chdtrc(MISFIT_FREEDOM, MISFIT_FREEDOM * score)) / self.share

    def _chances(self, value: Array, patchy: float, fitted: Array | float, even: Array, steps: Array | float) -> Array:
        """A `patchy` error and a `fitted` motion count as many errors, as far as they make up a cell's variance."""
        shared = even + np.float32(patchy) + fitted
        count = MISFIT_PATCHES * patchy + MOTION_PATCHES * fitted
        patches = np.maximum(count / (shared + self.field.variance + np.float32(1e-30)), 1)
        return np.minimum(chances(value, self.field, shared + steps, self.observed, patches) / self.share, 1)


def movement(
    tests: Mapping[str, SheetTest], model: RigidModel, offset: Offset | None, progress: Progress
) -> dict[str, Array]:
    """Each cell's p-value for "it has not moved against the stable part".

    Where the stable part leaves a rigid motion open, the rigid and the non-rigid part are tested apart. A difference
    then counts only if no rigid motion explains the site, since it may otherwise be an offset. On a sheet without such
    a difference, what that motion leaves counts by itself, where it goes the same way.
    """

    def relative(name: str) -> Array:
        test = tests[name]
        fitted, stated = (test.budget.offset, 0.0) if offset else (0.0, test.budget.offset)
        return test.beyond_budget(test.field.value, fitted, stated)

    chances = dict(zip(tests, in_threads(relative, list(tests), progress)))
    if offset is None or offset.onward is offset.motion:
        return chances
    anywhere, distorted = 1.0, {}
    for name, test in tests.items():
        progress()
        left = test.field.value - model.effect(offset.onward.amounts - offset.motion.amounts, name)
        variance = model.variance(offset.onward, name)
        chance = test.beyond_budget(left, variance)
        anywhere = min(anywhere, chance.min(), test.as_a_whole(left, variance))
        distorted[name] = np.where(left * test.field.value > 0, chance, 1)
    return {
        name: np.maximum(each, anywhere) if each.min() < LEVEL else distorted[name] for name, each in chances.items()
    }
