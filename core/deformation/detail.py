"""The detail of a deformation: B-spline levels, each switched on only where the criterion selects it.

In a neighbourhood with v degrees of freedom, let a level's energy be z times that of its noise, which is itself known
with m. Giving the level a variance of its own there raises twice the log-likelihood by
(v + m) ln((v z + m) / (v + m)) - v ln z. If that is more than the criterion charges, the level is kept with Wiener's
gain 1 - 1/z. The charge falls as more patches are selected, since each makes another likelier (Abramovich and
others, 2006). What a level does not keep is offered to the next, so the map follows whatever is large and coherent.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..base.arrays import Array
from ..base.progress import Progress, ahead
from ..cells.observations import Observations
from ..selection.criteria import Criterion
from ..splines.filters import smoothed
from ..splines.grid import ratio
from ..splines.levels import FINEST, Level, bands
from .noise import LevelNoise

#: A patch of detail costs the two parameters of its place.
PATCH_PARAMETERS = 2
#: The standard deviations, in knots, of the neighbourhoods that are tried after the single knot.
NEIGHBOURHOODS = 1.5, 5
#: The noise's variance is known with so many degrees of freedom for each cell, and at most with the second number.
CELL_FREEDOM, MOST_FREEDOM = 1.5, 400
#: Beside a step, the levels swing by this share of the change in the finest one.
RINGING = 0.05


@dataclass(frozen=True, eq=False)
class Detail:
    """The sum of the selected levels in each cell, and its variance.

    `missed` is the variance of what may have been left out, and `ringing` that of the levels' swing beside a
    step. `gains` holds each level's gain in each cell, the coarsest first; it is None for a level that is off.
    """

    value: Array
    variance: Array
    missed: Array
    ringing: Array
    gains: list[Array | None]


def select_detail(
    observations: Observations,
    levels: Sequence[Level],
    noises: Sequence[LevelNoise],
    criterion: Criterion,
    progress: Progress,
) -> Detail:
    """Estimate the observations from these levels, with the gains that the data select."""
    value, variance, missed, ringing, left, owed, gain = np.zeros((7, *observations.grid.shape), dtype=np.float32)
    gains: list[Array | None] = []
    split = zip(levels, bands(levels, observations.value), (each.variance for each in levels), noises)
    for level, band, unit, noise in ahead(split, observations.grid.is_large):
        progress()
        offered, above = band + np.float32(noise.carried) * left, ratio(level.weighted(gain), level.weight)
        white, correlated = (whole + above * (alone - whole) for alone, whole in zip(noise.alone, noise.offered))
        expected = np.maximum(white * level.white + correlated * level.weight, np.float32(1e-20))
        signal, doubt = _selected(level, level.energy(offered, offered) / expected, noise.area, criterion)
        gain = level.spread(signal / (1 + signal))
        owed = np.float32(noise.carried**2) * owed + (noise.added[0] * unit + noise.added[1]).astype(np.float32)
        value += gain * offered
        variance += gain * owed
        left, owed = (1 - gain) * offered, (1 - gain) * owed
        missed = np.maximum((1 - gain) * missed, level.spread(doubt) * offered**2)
        if level.spacing == FINEST:
            ringing = np.float32(RINGING**2) * level.spread(ratio(signal * expected, level.weight))
        gains.append(gain if signal.any() else None)
    return Detail(value, variance, missed, ringing, gains)


def _selected(level: Level, energy: Array, area: float, criterion: Criterion) -> tuple[Array, Array]:
    """The ratio of change to noise at each knot: 0, unless it lies in a neighbourhood that the criterion selects.

    Small neighbourhoods go first, and the energy that they could account for is cut back, so that a small feature
    does not switch on a wide area. For the knots that stay off, the second array is the chance that they hold change
    after all (Schwarz's weight), times the square of the gain that they would then have.
    """
    known = level.filled * (level.weight > 0)

    def evidence(mean: Array, knots: Array) -> Array:
        mean, freedom = np.maximum(mean, 1), (knots > 0) * (1 + knots / area)
        both = freedom + 1 / (1 / MOST_FREEDOM + 1 / (CELL_FREEDOM * level.spacing**2 * knots + 1))
        return both * np.log1p(freedom * (mean - 1) / both) - freedom * np.log(mean)

    own = evidence(energy, level.window * known)
    alone, charge = _charges(level, own, float(known.sum()), criterion)
    on = own > charge
    signal, rest = np.where(on, energy - 1, 0), known * np.minimum(energy, 1 + alone / (1 + level.window / area))
    counts = [smoothed(known, each, level.modes) for each in NEIGHBOURHOODS]
    means = [ratio(smoothed(rest, each, level.modes), count) for each, count in zip(NEIGHBOURHOODS, counts)]
    for reach, count, mean in zip(NEIGHBOURHOODS, counts, means):
        new = (evidence(mean, count * (level.window + 4 * math.pi * reach**2)) > charge) & ~on
        signal[new] = np.maximum(means[0][new] - 1, 0)
        on |= new
    return signal, ~on * expit((own - charge) / 2) * (1 - 1 / np.maximum(energy, 1)) ** 2


def _charges(level: Level, evidence: Array, knots: float, criterion: Criterion) -> tuple[float, float]:
    """What the criterion charges for the first patch among so many knots, and for one more beside those that pay that.

    The fainter patches lower it no further, or noise that is a little underestimated would switch itself on.
    """
    alone = PATCH_PARAMETERS * criterion.charge(knots)
    others = max(int(level.connected(evidence > alone).max()) - 1, 0)
    return alone, PATCH_PARAMETERS * criterion.charge(knots / (1 + level.window * others))
