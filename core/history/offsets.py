"""How the offsets of the epochs run in time. A trend or a step in them may be a movement of the whole site."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..registration.ceilings import Ceilings
from ..registration.parts import LEAST_SHARE
from ..registration.stable import LEFT_OVER
from ..selection.criteria import Criterion
from .drivers import Drivers
from .motions import Ground, Motions
from .timeline import History, Timeline, select_timeline

#: The first or the last epoch stands apart if its step is so many times the one beside it.
APART = 3.0


@dataclass(frozen=True, eq=False)
class Offsets:
    """For each epoch, the root mean square `sizes` of its offset, and whether it is `flagged`.

    The `timeline` is that of the other epochs' offsets in their main direction, which is positive to the open side.
    `course` holds the amounts of the motion that follows it, and `lasting` the size of that on the sheet that shows
    most of it. It is `alone` if that is the only one on which it is not plausible, and others hold.
    """

    sizes: Array
    flagged: Array
    timeline: Timeline
    course: Array
    lasting: Array
    alone: bool

    @classmethod
    def of(cls, ground: Ground, motions: Motions, drivers: Drivers, criterion: Criterion, flag: bool) -> Offsets:
        ceilings, root = ground.stack.ceilings, ground.root
        points = motions.amounts @ root
        firm = np.einsum("kij,ij->k", motions.covariances, ground.moments) / max(ground.fixed.shape[1], 1)

        def fitted(used: Array) -> tuple[Timeline, Array]:
            way = np.linalg.svd(points[used] - points[used].mean(axis=0), full_matrices=False)[2][0]
            way = way * (np.sign(ground.responses.mean(axis=0) @ np.linalg.pinv(root.T) @ way) or 1)
            assumed = np.full(len(points), ceilings.offset**2 / 2)
            history = History(drivers, points @ way, firm, assumed, len(ground.numbers))
            timeline = select_timeline(history[used], criterion)
            return timeline, np.linalg.lstsq(timeline.chosen.design(drivers[used]), motions.amounts[used], None)[0]

        timeline, fit = fitted(np.ones(len(points), dtype=bool))
        reversible = (timeline.chosen.design(drivers) - timeline.chosen.lasting(drivers)) @ fit
        flagged = flag & _off_as_a_whole(ground, motions.amounts - reversible, drivers)
        if flagged.any():
            timeline, fit = fitted(~flagged)
        course = timeline.chosen.design(drivers) @ fit
        course -= course[0]
        sizes = _on_sheets(ground, course)
        lasting, alone = sizes.max(axis=1), _on_one_sheet(sizes, ceilings)
        return cls(np.linalg.norm(points, axis=1), flagged, timeline, course, lasting, alone)


def _on_sheets(ground: Ground, amounts: Array) -> Array:
    """The root mean square of each of some motions on each of the larger sheets."""
    squares = ground.squares
    large = np.bincount(squares.sheet, squares.share) > LEAST_SHARE / 2
    return np.array([squares.sizes(each)[large | ~large.any()] for each in amounts])


def _on_one_sheet(sizes: Array, ceilings: Ceilings) -> bool:
    """Whether motions of these sizes are too large for an offset on just one sheet, while others hold."""
    beyond = sizes.max(axis=0) > ceilings.plausible
    return len(beyond) > 1 and np.count_nonzero(beyond) == 1


def _off_as_a_whole(ground: Ground, amounts: Array, drivers: Drivers) -> Array:
    """The epochs whose motion stands apart. At either end, none beyond shows that a lone sheet has not moved."""
    ceilings = ground.stack.ceilings
    flagged = stands_apart(amounts @ ground.root, drivers.times, ceilings)
    for end, beside in ((0, 1), (-1, -2)):
        if flagged[end]:
            flagged[end] = not _on_one_sheet(_on_sheets(ground, amounts[[end]] - amounts[beside]), ceilings)
    return flagged


def stands_apart(points: Array, times: Array, ceilings: Ceilings) -> Array:
    """The epochs that are further from both neighbours, and from the line between those, than an offset can be.

    `points` are the motions in coordinates whose distance is the root mean square of the effect. The worst epoch is
    taken out first, so that it does not cast doubt on its neighbours.
    """
    flagged = np.zeros(len(times), dtype=bool)
    while len(left := np.flatnonzero(~flagged)) > 2:
        x, t = points[left], times[left, None]
        steps = np.linalg.norm(np.diff(x, axis=0), axis=1)
        between = x[:-2] + (x[2:] - x[:-2]) * (t[1:-1] - t[:-2]) / (t[2:] - t[:-2])
        gaps = np.minimum.reduce([steps[:-1], steps[1:], np.linalg.norm(x[1:-1] - between, axis=1)])
        gaps *= gaps > np.linalg.norm(x[2:] - x[:-2], axis=1)
        speeds = steps / np.diff(t[:, 0])
        ends = [
            steps[k] * (speeds[k] > APART * speeds[j] and steps[k] > APART * steps[j]) for k, j in ((0, 1), (-1, -2))
        ]
        gaps = np.array([ends[0] * (not flagged[0]), *gaps, ends[1] * (not flagged[-1])])
        if gaps.max() <= ceilings.plausible or flagged.sum() >= math.ceil(len(times) / 4):
            break
        flagged[left[gaps.argmax()]] = True
    return flagged


def apart_as_a_whole(whole: Ground, overall: Motions, drivers: Drivers) -> Array:
    """The epochs in which the whole site stands apart from its neighbours by a motion, and by little else."""
    points = overall.amounts @ whole.root
    flagged = _off_as_a_whole(whole, overall.amounts, drivers)
    for k in np.flatnonzero(flagged):
        beside = [j for j in (k - 1, k + 1) if 0 <= j < len(points)]
        both = np.all(overall.weights[[k, *beside]] > 0, axis=0)
        change = (overall.residuals[k] - overall.residuals[beside].mean(axis=0))[both]
        noise = np.sum(1 / overall.weights[[k, *beside]][:, both], axis=0)
        jump = np.linalg.norm(points[k] - points[beside].mean(axis=0))
        flagged[k] = both.any() and np.mean(change**2 - noise) < (2 * LEFT_OVER * jump) ** 2
    return flagged
