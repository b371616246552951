"""The strongest ways in which a site deforms over time, and how well it repeats itself apart from those.

A misfit is new in every epoch, while a deformation follows time, the season or a load. So a combination of the
epochs that follows those shows a deformation far more clearly than any pair does.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtri

from ..base.arrays import Array, weighted_quantile
from ..registration.ceilings import Ceilings
from ..registration.squares import Squares
from ..splines.grid import ratio
from .drivers import Drivers
from .motions import Ground, Motions
from .stack import Combination
from .time_model import TimeModel

MOST_PATTERNS = 3
#: A further pattern counts if its square is so many times the largest that noise would give.
CLEAR = 1.5
#: The misfit of a pair is at most so many times the scatter of one epoch on nine tenths of the site, by weight.
REPEATED = 2.0
#: That takes so many epochs beside those that the patterns use up.
FEWEST_LEFT = 3
#: A misfit of this share of the noise of a window could go unseen.
UNSEEN = 0.4
#: A pattern is no misfit if its square, beyond the noise, is so many times the mean of those that follow.
DISTINCT = 20.0
#: A course is one step if that has this share of its variance.
STEP = 0.9


@dataclass(frozen=True, eq=False)
class Patterns:
    """Each of the `combinations` has the errors of one pair, and is `sudden` if its course is one step.

    The patterns are what the `amounts` of the whole site's motions leave, and `root` is that of its `Ground`.
    `misfit` and `offset` are the ceilings of those errors that the series itself shows, or infinite.
    """

    combinations: list[Combination]
    sudden: list[bool]
    amounts: Array
    root: Array
    misfit: float = math.inf
    offset: float = math.inf

    def lowered(self, ceilings: Ceilings, lever: float = 1.0) -> Ceilings:
        """Those of a combination whose error is `lever` times that of a pair."""
        offset, misfit = min(ceilings.offset, lever * self.offset), min(ceilings.misfit, lever * self.misfit)
        return replace(ceilings, offset=offset, misfit=misfit)

    def beside(self, taken_out: Array, used: Array, least: float) -> list[Combination]:
        """The combinations of the `used` epochs, once the amounts `taken_out` have left the stack.

        The epochs weigh differently in each cell, so a motion that stays would show in their maps as rough change. If
        it is more than the `least`, its main course is fitted too.
        """
        design, moves = self.combinations[0].design, ((self.amounts - taken_out) @ self.root)[used]
        moves -= design[used] @ np.linalg.lstsq(design[used], moves, rcond=None)[0]
        ways, sizes, _ = np.linalg.svd(moves, full_matrices=False)
        if sizes[0] * np.ptp(ways[:, 0]) <= least:
            return [replace(each, used=used) for each in self.combinations]
        design = np.pad(design, [(0, 0), (0, 1)])
        design[used, -1] = ways[:, 0]
        return [replace(x, design=design, wanted=np.append(x.wanted, 0), used=used) for x in self.combinations]

    @classmethod
    def of(cls, motions: Motions, whole: Ground, drivers: Drivers) -> Patterns:
        """The principal components of what the motions leave, within the span of a cubic, the cycle and the loads."""
        squares = whole.squares
        model = TimeModel(cycle=int(drivers.shows_a_cycle), loads=tuple((name, 2) for name in drivers.loads))
        design = model.with_spline(3, drivers.times).design(drivers)
        basis, weights = orth(design - design.mean(axis=0), 1e-6), motions.weights.astype(float)
        centred = motions.residuals - ratio(np.sum(weights * motions.residuals, axis=0), weights.sum(axis=0))
        ways, sizes, _ = np.linalg.svd(basis.T @ (centred * np.sqrt(weights)), full_matrices=False)
        clear = np.count_nonzero(sizes**2 > CLEAR * (math.sqrt(len(squares)) + math.sqrt(len(sizes))) ** 2)
        courses = basis @ ways[:, : min(max(int(clear), 1), MOST_PATTERNS)]
        design, used = np.column_stack([courses, np.ones(len(drivers))]), np.ones(len(drivers), dtype=bool)
        combinations = [
            Combination(design, math.sqrt(2) * each, used, selected=True) for each in np.eye(design.shape[1])[:-1]
        ]
        found = cls(combinations, [_is_a_step(each) for each in courses.T], motions.amounts, whole.root)
        # A pattern that does not stand out from all that follows it may itself be misfit.
        floor, after = len(squares), len(drivers) - 2 - np.arange(courses.shape[1])
        rest = (np.sum(centred**2 * weights) - np.cumsum(sizes**2)[: len(after)]) / np.maximum(after, 1)
        distinct = sizes[: len(after)] ** 2 - floor > DISTINCT * np.maximum(rest - floor, 0)
        courses = courses[:, : np.flatnonzero(distinct).max(initial=-1) + 1]
        if (freedom := len(drivers) - 1 - courses.shape[1]) < FEWEST_LEFT:
            return found
        misfit = _misfit_beside(courses, centred, weights, squares, freedom)
        moves = (motions.amounts - motions.amounts.mean(axis=0)) @ found.root
        offset = np.linalg.norm(moves - courses @ (courses.T @ moves), 2) / math.sqrt(freedom)
        return replace(found, misfit=REPEATED * misfit, offset=REPEATED * math.hypot(offset, misfit))


def _misfit_beside(courses: Array, residuals: Array, weights: Array, squares: Squares, freedom: int) -> float:
    """The scatter of one epoch beyond its noise that nine tenths of the windows keep within, by weight."""
    total = weights @ squares.links
    windows = ratio((weights * residuals) @ squares.links, total)
    left = (windows - courses @ (courses.T @ windows)) ** 2 * len(courses) / freedom
    count = np.count_nonzero(total, axis=0)
    noise, scatter = ratio(ratio(1.0, total).sum(axis=0), count), ratio(left.sum(axis=0), count)
    # Noise alone gives a tenth of the windows so much, and no misfit that is far below it can be ruled out.
    excess = np.maximum(scatter - noise * chdtri(freedom, 0.1) / freedom, UNSEEN**2 * noise)
    return math.sqrt(weighted_quantile(excess, total.sum(axis=0), 0.9))


def _is_a_step(course: Array) -> bool:
    """The course has a mean of 0 and a length of 1."""
    before = np.arange(1, len(course))
    return bool(np.max(np.cumsum(course)[:-1] ** 2 * len(course) / (before * before[::-1])) > STEP)
