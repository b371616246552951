"""The tests of a change against its budget: what has moved, and whether the scans differ at all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.confidence import LEVEL
from ..base.progress import Progress, in_threads
from ..cells.observations import Observations
from ..registration.offset import Offset
from ..registration.rigid import RigidModel
from ..splines.grid import squared_gradient
from .budget import Budget
from .field import Field
from .significance import chances

#: The misfit of a registration varies over a site as if it were so many independent errors.
MISFIT_PATCHES = 1000
#: The standard deviation, in cells, of the place of a steep side; and the cells beside it in which the shape swings.
EDGE_PLACE, STEP_REACH = 0.35, 2


def steep_rises(heights: Array, cell: float) -> Array:
    """The rise from cell to cell where it is steeper than 45 degrees, and 0 elsewhere."""
    rise = np.sqrt(squared_gradient(heights))
    return np.where(rise > cell, rise, 0)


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
        """For "errors explain it". `rigid` is the variance of the rigid motion that the `value` may still hold."""
        observed, budget = self.observed, self.budget
        # Two scans hit a steep step at different places within a cell, and scan lines do so all along it.
        steps = EDGE_PLACE * observed.grid.grown(steep_rises(observed.shape, observed.grid.step[0]), STEP_REACH)
        return self._chances(value, budget.stations + self.extreme, budget.scan + rigid, steps**2)

    def beyond_noise(self, value: Array) -> Array:
        """For "the scans agree", which allows for no offset and no misfit."""
        return self._chances(value, self.budget.stations, self.budget.scan, 0.0)

    def _chances(self, value: Array, patchy: float, even: Array, steps: Array | float) -> Array:
        """A `patchy` error counts as many errors, but only as far as it makes up a cell's variance."""
        shared = even + np.float32(patchy)
        patches = np.maximum(MISFIT_PATCHES * patchy / (shared + self.field.variance + np.float32(1e-30)), 1)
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
        return tests[name].beyond_budget(tests[name].field.value, tests[name].budget.offset)

    chances = dict(zip(tests, in_threads(relative, list(tests), progress)))
    if offset is None or offset.onward is offset.motion:
        return chances
    anywhere, distorted = 1.0, {}
    for name, test in tests.items():
        progress()
        left = test.field.value - model.effect(offset.onward.amounts - offset.motion.amounts, name)
        chance = test.beyond_budget(left, model.variance(offset.onward, name))
        anywhere, distorted[name] = min(anywhere, chance.min()), np.where(left * test.field.value > 0, chance, 1)
    return {
        name: np.maximum(each, anywhere) if each.min() < LEVEL else distorted[name] for name, each in chances.items()
    }
