"""The tests of a change against its budget: what has moved, and whether the scans differ at all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from ..base.arrays import Array
from ..base.confidence import SIGNIFICANCE, Z95
from ..base.progress import Progress, in_threads
from ..cells.observations import Observations
from ..registration.offset import Offset
from ..registration.rigid import RigidModel
from .budget import Budget
from .field import Field
from .significance import chances

#: A misfit's mean square on a sheet has only so many degrees of freedom, since its widest waves are the largest.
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

    def beyond_budget(self, value: Array, rigid: Array | float) -> Array:
        """For "errors explain it", where `rigid` is the variance of a rigid motion, fitted or stated."""
        return self._chances(value, rigid + self.extreme + self._steps)

    def beyond_noise(self, value: Array, fitted: Array | float) -> Array:
        """For "the scans agree", which allows for no offset and no misfit. A fitted offset brings its own noise."""
        return self._chances(value, fitted)

    def as_a_whole(self, value: Array, rigid: Array) -> float:
        """The sheet's p-value for "errors explain it", from the mean square of the value and not from its extremes."""
        variance = self.budget.noise + self.budget.scan + self.budget.stations + self.extreme + rigid
        score = np.mean((value**2 / np.maximum(variance, 1e-30))[self.observed.measured], dtype=float)
        return float(chdtrc(MISFIT_FREEDOM, MISFIT_FREEDOM * score)) / self.share

    @cached_property
    def _steps(self) -> Array:
        """A step or a joint of the shape puts single cells wrong, so it can explain the map's detail and no more."""
        variance = self.observed.step_variance + self.observed.joint_variance
        return np.minimum(variance, (self.field.value - self.field.smooth.value) ** 2)

    def _chances(self, value: Array, allowed: Array | float) -> Array:
        shared = self.budget.scan + np.float32(self.budget.stations) + allowed
        return np.minimum(chances(value, self.field, shared, self.observed) / self.share, 1)


def movement(
    tests: Mapping[str, SheetTest], model: RigidModel, offset: Offset | None, progress: Progress
) -> dict[str, Array]:
    """Each cell's p-value for "it has not moved against the stable part".

    Where the stable part leaves a rigid motion open, the rigid and the non-rigid part are tested apart. A difference
    then counts only if no rigid motion explains the site, since it may otherwise be an offset. On a sheet without such
    a difference, what that motion leaves counts by itself, where the map goes the same way.
    """

    def relative(name: str) -> Array:
        return tests[name].beyond_budget(tests[name].field.value, tests[name].budget.offset)

    chances = dict(zip(tests, in_threads(relative, list(tests), progress, unread=len(tests))))
    if offset is None or offset.onward is offset.motion:
        return chances
    onward = offset.onward
    further = onward.amounts - offset.motion.amounts

    def beyond_rigid(name: str) -> tuple[float, Array]:
        test, variance = tests[name], model.variance(onward, name)
        left = test.field.value - model.effect(further, name)
        chance = test.beyond_budget(left, variance)
        agrees = np.sign(left) * test.field.value > Z95 * np.sqrt(test.field.variance)
        return min(chance.min(), test.as_a_whole(left, variance)), np.where(agrees, chance, 1)

    least, maps = zip(*in_threads(beyond_rigid, list(tests), progress, unread=len(tests)))
    anywhere, distorted = min(1.0, *least), dict(zip(tests, maps))
    return {
        name: np.maximum(each, anywhere) if each.min() < SIGNIFICANCE else distorted[name]
        for name, each in chances.items()
    }
