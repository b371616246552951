"""Averaging the differences on each side of a step apart, where the deformation has detail.

A level that is switched on for a step passes the noise beside the step too. So the differences are averaged
again, with linear B-spline weights that are dilated from pass to pass, but only among cells that the detail
shows to be alike. This is adaptive weights smoothing (Polzehl and Spokoiny, 2000). It would flatten a crest, so each
pass counts only as far as it lowers Stein's (1981) estimate of the error.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import dropwhile

import numpy as np

from ..base.arrays import Array
from ..base.progress import Progress, together
from ..cells.observations import Observations
from ..splines.filters import smoothed
from ..splines.grid import Grid, ratio
from .detail import Detail

#: Two cells lose most of their weight for each other if they differ by so many standard deviations.
ALIKE = 0.8
#: The standard deviation, in cells, of the neighbourhood in which a pass is judged.
JUDGED = 5.0
#: After the first pass, neighbours share cells. This share of their weights is then independent.
INDEPENDENT = 0.5
#: Cells handled at a time, so that the intermediate arrays stay in the processor's cache.
BATCH = 262_144

#: The steps to half of the eight neighbours, in two groups.
WAYS = ((0, 1), (1, 0)), ((1, -1), (1, 1))

Window = tuple[slice, slice]
Ways = Sequence[tuple[int, int]]


def kept_to_steps(
    observations: Observations, nugget: float, value: Array, variance: Array, detail: Detail, progress: Progress
) -> Array:
    """The estimate `value`, improved as far as the levels of its `detail` are switched on."""
    gains, ringing = detail.gains, detail.ringing
    grid, precision = observations.grid, observations.weight / np.float32(nugget)
    mean, weight, reach = observations.value, precision, np.zeros_like(value)
    # Each level has a pass over twice its knot spacing, and the cells have one before that.
    for k, gain in enumerate([gains[-1], *reversed(list(dropwhile(lambda each: each is None, gains)))]):
        progress()
        reach = reach if gain is None else np.maximum(reach, gain)
        doubt, step = variance + ringing, 2 ** max(k - 1, 0)
        mean, weight = _averaged(mean, weight, value, doubt, step, grid, INDEPENDENT if k else 1)
        wanted = reach * np.minimum(doubt * weight, 1)  # the mean has less say where it is the less precise
        change, saved = wanted * (mean - value), wanted * (variance - ratio(1.0, weight))
        gained = precision * ((observations.value - value) * change + saved + wanted * ringing)
        judged = (partial(smoothed, each, JUDGED, grid.modes) for each in (gained, precision * change**2))
        share = np.clip(ratio(*together(*judged, worthwhile=grid.is_large)), 0, 1)
        value, variance = value + share * change, variance - share * np.maximum(saved, 0)
    return value


def _averaged(
    mean: Array, weight: Array, guide: Array, variance: Array, step: int, grid: Grid, independent: float
) -> tuple[Array, Array]:
    """One pass over the eight neighbours `step` cells away: the new means and their weights."""
    mean, weight, guide, variance = (np.asarray(each, dtype=np.float32) for each in (mean, weight, guide, variance))
    allowance, weighted = np.float32(2 * ALIKE**2) * variance + np.float32(0.5e-24), weight * mean

    def summed(ways: Ways) -> Array:
        sums = total, mass, squares = np.zeros((3, *grid.shape), dtype=np.float32)
        for here, there, nearness in _neighbours(grid, step, ways):
            share = guide[here] - guide[there]
            share *= share
            share /= allowance[here] + allowance[there]
            np.exp(np.negative(share.clip(0, 30, out=share), out=share), out=share)
            share *= np.float32(nearness)
            for own, other in ((here, there), (there, here)):
                total[own] += share * weighted[other]
                counted = share * weight[other]
                mass[own] += counted
                counted *= share
                squares[own] += counted
        return sums

    straight, diagonal = together(*(partial(summed, each) for each in WAYS), worthwhile=grid.is_large)
    total, mass, squares = (a + b + own for a, b, own in zip(straight, diagonal, (weighted, weight, weight)))
    # An empty cell that is like none of its neighbours keeps its estimate.
    found = squares > 1e-6 * mass
    with np.errstate(all="ignore"):
        better = np.where(found, np.float32(independent) * mass / squares * mass, 0)
        return np.where(found, total / mass, guide), np.maximum(better, weight)


def _neighbours(grid: Grid, step: int, ways: Ways) -> Iterator[tuple[Window, Window, float]]:
    """Each pair of cells `step` apart once, as two windows of a few rows, with their linear B-spline weight."""
    (rows, columns), periodic = grid.shape, grid.periodic
    for start in range(0, rows, batch := max(1, BATCH // columns)):
        for du, dv in ways:
            down, stop = du * step, min(start + batch, rows - du * step)
            for across in (dv * step % columns, dv * step % columns - columns) if periodic else (dv * step,):
                left, right = max(0, -across), min(columns, columns - across)
                if start < stop and left < right:
                    here = np.s_[start:stop, left:right]
                    yield here, np.s_[start + down : stop + down, left + across : right + across], 0.5 ** (du + abs(dv))
