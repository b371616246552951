"""Whether anything moved at all, and how small a change could have been seen."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import ndtr, ndtri

from ..base.arrays import Array
from ..base.confidence import SIGNIFICANCE, Z95
from ..cells.observations import Observations
from ..selection.criteria import Criterion
from ..splines.grid import Grid, ratio
from ..splines.levels import AVERAGED
from .detail import PATCH_PARAMETERS
from .field import Field

#: The heights, in standard deviations, at which patches are sought.
HEIGHTS = 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 8
#: The chance that a cell holds points of something else. Strays follow edges and joints, so it is the second number
#: on the rim or along a joint, and the third where both apply.
STRAY = 0.03, 0.5, 1.0
#: A patch may follow a joint where it is one cell wide, or where it is mostly detail of the map and less high than so
#: many times the jaggedness of both epochs.
WITHIN_RELIEF = 2
#: A change counts as detectable if it is found nine times in ten.
Z_POWER = 1.28
#: The share of a square patch's squared z-score that the best level holds at one knot.
HELD = 0.33


def states(value: Array, lod95: Array) -> Array:
    """1 towards, -1 away, 0 no detectable change and NaN not measured."""
    return np.sign(value) * (np.abs(value) > lod95) + np.float32(0)


def chances(value: Array, field: Field, shared: Array | float, observations: Observations) -> Array:
    """For each cell, the chance that errors alone make a patch as high and as wide as one that it lies in.

    Errors exceed u standard deviations on the share P(u) of the sheet, on average. So however they are correlated,
    they cover a share a with a chance of at most P(u) / a (Markov's inequality). To that comes the chance that all
    cells of the patch are strays. The test is one of the map itself, so the two never disagree. Smoothing
    spreads a line of strays over its neighbours, so a cell is evidence only if its own difference bears the map out.
    """
    grid, measured = observations.grid, observations.measured
    # If nothing moved, no change is left unresolved. A cell must still lie outside its own interval.
    score = ratio(value, np.sqrt(np.maximum(field.variance - field.unresolved, 0) + shared))
    score *= measured & (value**2 > Z95**2 * field.variance)
    rim, alone, detail = observations.rim, observations.alone, np.abs(field.value - field.smooth.value)
    jointed = np.abs(value) < np.minimum(WITHIN_RELIEF * observations.jaggedness, 2 * detail)
    chance, count = np.ones(grid.shape), np.count_nonzero(measured)

    def judge(signs: Array | int, untested: Array | bool = True) -> None:
        heights, known = signs * score * untested, None
        for height in HEIGHTS:
            above, expected = heights > height, 2 * ndtr(-height) * count
            if len(cells := np.flatnonzero(above)) > expected:
                known = _bearing_out(value, signs, field, observations) if known is None else known
                patch = grid.connected(above).take(cells)
                doubts = rim.take(cells).astype(int) + (
                    jointed.take(cells) | ~_broad(above & known, alone, cells, grid)
                )
                strays = count * np.exp(np.bincount(patch, known.take(cells) * np.log(STRAY).take(doubts)))
                own = expected / np.maximum(np.bincount(patch), 1) + strays
                chance.reshape(-1)[cells] = np.minimum(chance.take(cells), own.take(patch))

    judge(1)
    judge(-1)
    judge(np.sign(score), chance > SIGNIFICANCE)  # a rough change goes both ways
    return chance


def _bearing_out(value: Array, signs: Array | int, field: Field, observations: Observations) -> Array:
    """The cells whose own difference is at least half of the highest value round them."""
    highest = observations.grid.grown(signs * value * observations.measured, 1)
    return (observations.weight > 0) & (2 * signs * (value + observations.value - field.value) >= highest)


def _broad(patches: Array, alone: list[Array], cells: Array, grid: Grid) -> Array:
    """Whether these cells have others of their patch beside them along both axes, unless they are `alone` there."""
    return np.all([(grid.beside(patches, axis) | alone[axis]).take(cells) for axis in (0, 1)], axis=0)


def smallest_detectable(
    observations: Observations, field: Field, datum_variance: float, criterion: Criterion
) -> list[tuple[float, float]]:
    """For square patches of growing size, their side and the change that would be found, both in metres.

    A patch is found if the criterion selects it. The figure holds where the noise is no worse than on three
    quarters of the surface.
    """
    cells, grid, table = int(np.count_nonzero(observations.measured)), observations.grid, []
    typical = float(np.quantile(grid.window_sum(observations.weight, 9)[observations.measured], 0.25)) / 81
    side = 4
    while typical > 0 and side <= max(4, min(math.sqrt(cells) / 2, *grid.shape)):
        deviation = math.sqrt(float(field.noise.of_mean(np.float64(typical * side**2), side**2)))
        knots = AVERAGED * cells / side**2
        score = max(
            math.sqrt(PATCH_PARAMETERS * criterion.charge(knots) / HELD), -float(ndtri(SIGNIFICANCE / 2 / knots))
        )
        change = math.hypot((score + Z_POWER) * deviation, (Z95 + Z_POWER) * math.sqrt(datum_variance))
        table.append((side * grid.step[0], change))
        side *= 2
    return table
