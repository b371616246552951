"""The detail of a deformation: fine B-spline levels, each switched on only where the criterion selects it.

In a neighbourhood with v degrees of freedom, let a level's energy be z times that of its noise. Giving
the level a variance of its own there raises twice the log-likelihood by v (z - 1 - ln z). If that is more
than the criterion charges, the level is kept with Wiener's gain 1 - 1/z.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..cells.observations import Observations
from ..selection.criteria import Criterion, Evidence
from ..splines.filters import smoothed
from ..splines.grid import ratio
from ..splines.levels import AVERAGED, BAND_VARIANCE, FINEST, KNOT_ENERGY, KNOT_FREEDOM, LEFT_IN_CELLS, Level, bands
from .noise import CELL_FREEDOM, NoiseModel, cell_energy, pooled_freedom

#: A patch of detail costs this many parameters: two for its place, one for its size and one for its variance.
PATCH_PARAMETERS = 4
#: The standard deviations, in knots, of the neighbourhoods that are tried after the single knot.
NEIGHBOURHOODS = 1.5, 5, 15
#: A wide neighbourhood must exceed the noise by this factor, since the noise is itself an estimate.
WIDE_MARGIN = 1.1
#: The share that a neighbourhood's energy has in the variance of each of its knots.
BORROWED = 0.35
#: A level is expected to have this share of the variance of the one above, even where it is not selected.
INHERITED = 0.03
#: In the finest level and the cells, so many of the 25 knots around must be selected.
FEWEST_TOGETHER = 6


@dataclass(frozen=True, eq=False)
class Detail:
    """The sum of the selected levels in each cell, and its variance.

    `gains` holds each level's gain in each cell, the coarsest first and the cells' own last; it is None for a level
    that is off everywhere. `strength` is the variance of the change in the finest level. `power` is the variance of
    a cell's noise that would disturb a wide mean as much as all the detail does.
    """

    value: Array
    variance: Array
    gains: list[Array | None]
    strength: Array
    power: Array


def patch_charge(criterion: Criterion, knots: float) -> float:
    """What the criterion charges for one more patch of detail in a level with so many knots."""
    count = max(round(knots), 50)
    with_patch, without = (criterion.score(Evidence(count, count, 1 + each)) for each in (PATCH_PARAMETERS, 0))
    return with_patch - without


def select_detail(
    observations: Observations, levels: Sequence[Level], noise: NoiseModel, criterion: Criterion
) -> Detail:
    """Estimate the observations from these levels and the cells, with the gains that the data select."""
    weight, white = observations.weight, np.float32(KNOT_ENERGY * noise.nugget)
    value, variance, strength, power = np.zeros((4, *weight.shape), dtype=np.float32)
    gains: list[Array | None] = []
    for level, band in zip(levels, split := bands(levels, observations.value)):
        # The coarsest level also takes up all the noise that is coarser still, which doubles its energy.
        least, most = noise.at(level)
        expected = (white + np.float32(least) * level.weight) * (1 if gains else 2)
        energy, known = level.energy(band, band) / expected, level.filled * (level.weight > 0)
        signal = _selected(energy, known, KNOT_FREEDOM, level.modes, criterion)
        if level.spacing == FINEST:
            signal *= _in_clusters(signal > 0, observations)
        if strength.any():
            signal = np.maximum(
                signal, np.minimum(INHERITED * level.summed(strength * weight) / expected, np.maximum(energy, 1))
            )
        if not signal.any():
            gains.append(None)
            continue
        mass = np.maximum(level.blended(level.weight), np.float32(1e-20))
        gain, strength = (
            level.blended(signal / (1 + signal) * level.weight) / mass,
            level.blended(signal * expected) / mass,
        )
        # At an edge a fit has fewer cells, and must extrapolate from them too.
        own = white / (mass * np.maximum(level.blended(level.filled), 0.05)) + np.float32(most)
        value += gain * band
        variance += gain * own * np.float32(BAND_VARIANCE)
        power += strength * np.float32(AVERAGED * level.spacing**2)
        gains.append(gain)
    left, own = next(split), ratio(LEFT_IN_CELLS * noise.nugget, weight)
    energy, known = cell_energy(observations, left) / noise.nugget, (weight > 0).astype(np.float32)
    signal = _selected(energy, known, CELL_FREEDOM, observations.grid.modes, criterion)
    signal *= _in_clusters(signal > 0, observations)
    signal = known * np.maximum(signal, np.minimum(INHERITED * ratio(strength, own), np.maximum(energy, 1)))
    gain = signal / (1 + signal)
    return Detail(value + gain * left, variance + gain * own, [*gains, gain], strength, power + signal * own)


def _in_clusters(on: Array, observations: Observations) -> Array:
    """Knots that are not alone. Real noise has heavy tails, so a few cells among plants can pass on their own."""
    return observations.grid.window_sum(on, 5) > FEWEST_TOGETHER - 0.5


def _selected(energy: Array, known: Array, freedom: float, modes: tuple[str, str], criterion: Criterion) -> Array:
    """The ratio of change to noise at each knot: 0, unless it lies in a neighbourhood that the criterion selects.

    `known` is the share of each knot that has data. Small neighbourhoods go first, and the energy that they
    could account for is cut back, so that a small feature does not switch on a wide area.
    """
    charge = patch_charge(criterion, float(known.sum()))

    def selected(mean: Array, degrees: Array) -> Array:
        mean = np.maximum(mean, 1)
        return degrees * (mean - 1 - np.log(mean)) > charge

    on = selected(energy, freedom * known)
    signal, rest = np.where(on, energy - 1, 0), known * np.minimum(energy, 1 + 1.3 * charge / freedom)
    for reach in (each for each in NEIGHBOURHOODS if each <= max(energy.shape)):
        count = smoothed(known, reach, modes)
        mean = ratio(smoothed(rest, reach, modes), count)
        new = selected(mean / WIDE_MARGIN, count * pooled_freedom(reach) * freedom / KNOT_FREEDOM) & ~on
        signal[new] = BORROWED * (mean[new] - 1) + (1 - BORROWED) * np.maximum(energy[new] - 1, 0)
        on |= new
    return signal
