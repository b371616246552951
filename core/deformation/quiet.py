"""Estimating the noise of a difference from its quiet parts.

The difference alone cannot tell correlated noise from rough change, so other evidence bounds the noise:

- Noise is everywhere, so it is read on the quiet parts of the sheet.
- Each epoch has noise of its own, whereas a change adds its power to one epoch only. With the difference d
  and the mean shape m, twice the smaller epoch's noise is E[d^2] - 2 |E[m d]|.
- A cell's own noise is what the scatter of its points gives, and an epoch's correlated noise is at most that of one
  point. That ceiling falls steeply with the share that is quiet, since even that has then probably changed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..base.arrays import Array
from ..base.progress import ahead
from ..cells.observations import Observations
from ..cells.scatter import TAILS, UNLIKE
from ..splines.filters import smoothed
from ..splines.grid import ratio
from ..splines.levels import FINEST, Level, bands
from .noise import NoiseModel
from .spectrum import Spectrum

#: The quiet parts start with this share of the sheet, and take in all that has at most so many times their energy.
QUIETEST, QUIET = 0.1, 2.5
#: The standard deviation, in knots, of the neighbourhood that is quiet or not.
REACH = 2.0
#: A level shows its noise if it has so many knots. The finest two always count.
FEWEST_KNOTS = 300
#: How closely real noise can be expected to follow any model.
MODEL_ERROR = 0.05
#: A correlation is told from a change only if the sheet holds so many rectangles of its two lengths.
FEWEST_PATCHES = 400
#: What each parameter of a correlation has to gain in twice the log-likelihood.
CHARGE = 3.0
#: The nugget is at least this, and a scan is sparse if less than the second share of its cells have a difference.
LEAST_NUGGET, SPARSE = 0.05, 1 / 3


@dataclass(frozen=True)
class QuietKnots:
    """What the quiet knots of one level show, on average.

    Their `energy` has the relative `error`. It is `white` for cells of unit nugget, and grows by their `weight` times
    any correlated variance. `stripes` has the direction of the crests as half its angle, and its length is from 0 to 1.
    They are this `share` of all knots, over which the band has the mean square `observed`.
    """

    energy: float
    error: float
    white: float
    weight: float
    stripes: complex
    observed: float
    share: float


def estimate_noise(observations: Observations, levels: Sequence[Level]) -> tuple[NoiseModel, list[Array]]:
    """The noise, and the energy of the difference at the knots of each level."""
    readings, energies, least = [], [], LEAST_NUGGET
    filled = np.count_nonzero(observations.weight) / np.count_nonzero(observations.measured)
    split = zip(levels, bands(levels, observations.value), bands(levels, observations.shape))
    for level, band, shape in ahead(split, observations.grid.is_large):
        energies.append(level.energy(band, band))
        if np.count_nonzero(level.occupied > 0.5) >= FEWEST_KNOTS or level.spacing <= FINEST:
            readings.append(_reading(level, band, shape, energies[-1], observations.imbalance))
        # The finest levels pass through isolated points, so a sparse scan shows its noise only in a coarser one.
        if filled < SPARSE and filled * level.spacing**2 >= 1:
            knots = _quiet(level, energies[-1], (level.filled > level.filled.max() / 2) & (level.weight > 0))
            least = float(np.clip(energies[-1][knots].sum() / level.white[knots].sum(), LEAST_NUGGET, 1))
    limit = np.count_nonzero(observations.measured) / FEWEST_PATCHES
    # A smooth change is loud in the coarse levels, and says nothing of the noise.
    ceiling = 2 * observations.point_noise**2 * min(each.share for each in readings[-3:]) ** 4
    return _fitted(readings[::-1], least, ceiling, limit), energies


def _reading(level: Level, band: Array, shape: Array, energy: Array, imbalance: float) -> QuietKnots:
    full = (level.occupied >= level.occupied.max() / 2) & (level.weight > 0)
    quiet = _quiet(level, energy, full)
    share = float(quiet.sum() / full.sum())
    count = np.count_nonzero(quiet) / level.window
    mean, white, weight = (float(np.mean(each[quiet], dtype=float)) for each in (energy, level.white, level.weight))
    products = 2 * level.energy(band, shape)[quiet]
    one_sided, doubt = abs(products.mean(dtype=float) - imbalance * min(white, mean)), products.std() / math.sqrt(count)
    variance = 2 / count + MODEL_ERROR**2
    if one_sided > 3 * doubt:  # the noisier epoch may have several times the noise of the other
        mean = min(mean, white + (1 + UNLIKE) / 2 * max(mean - white - one_sided, 0))
        variance += (2 * doubt / mean) ** 2
    stripes = _stripes(ratio(level.weighted(band), level.weight), quiet) if level.spacing >= FINEST else 0j
    observed = float(energy.sum(dtype=float) / level.weight.sum(dtype=float))
    return QuietKnots(max(mean, 1e-6 * white), math.sqrt(variance), white, weight, stripes, observed, share)


def _quiet(level: Level, energy: Array, full: Array) -> Array:
    """The quiet ones of the `full` knots, which have data around them."""
    around = ratio(*(smoothed(each * full, REACH, level.modes) for each in (energy, level.white)))
    ordered = np.sort(around[full]).astype(float)
    means, last = np.cumsum(ordered) / np.arange(1, len(ordered) + 1), int(QUIETEST * len(ordered))
    louder = np.append(ordered[last + 1 :] > QUIET * means[last:-1], True)
    return full & (around <= ordered[last + louder.argmax()])


def _stripes(values: Array, chosen: Array) -> complex:
    """The direction of the crests, from the mean structure tensor of the chosen knots (Bigün and Granlund, 1987)."""
    inside = chosen[1:, 1:] & chosen[:-1, :-1] & chosen[1:, :-1] & chosen[:-1, 1:]
    rising, falling = (values[1:, 1:] - values[:-1, :-1])[inside], (values[1:, :-1] - values[:-1, 1:])[inside]
    crests = (falling - rising).astype(float) + 1j * (falling + rising)
    return complex(np.sum(crests**2) / max(np.sum(np.abs(crests) ** 2), 1e-300))


@cache
def _shapes() -> tuple[Array, Array, Array, Array]:
    """The lengths that are tried; and for each band from the cells' up, their variance and its part in stripes."""
    across, stretch = (each.ravel() for each in np.meshgrid(np.geomspace(0.5, 128, 25), np.geomspace(1, 512, 19)))
    spectrum = Spectrum.exponential(across * stretch, across)
    bands = spectrum.bands([FINEST * 2**k for k in range(14, -1, -1)])[::-1]
    variances = np.transpose([spectrum.passed(each) for each in bands])
    striped = np.transpose([np.sum(spectrum.variance * spectrum.direction * each**2, axis=-1) for each in bands])
    return across * stretch, across, variances, striped


def _fitted(readings: list[QuietKnots], least: float, ceiling: float, largest: float) -> NoiseModel:
    """The model that best explains the readings, which start with the cells'. Change can only raise a reading."""
    energy, error, white, weight, stripes = (
        np.array([getattr(each, name) for each in readings])
        for name in ("energy", "error", "white", "weight", "stripes")
    )
    along, across, variance, striped = _shapes()
    tried = along * across <= max(largest, 1)
    variance, striped = (each[tried, None, : len(readings)] * weight for each in (variance, striped))
    sills = np.append(0, ceiling * np.geomspace(1e-4, 1, 80))[:, None]
    # The cells give the nugget. The scatter of their points is its ceiling, but for the tails.
    nugget = np.clip((energy[0] - sills * variance[..., :1]) / white[0], least, TAILS / (TAILS - 2))
    expected, direction = nugget * white + sills * variance, np.sum(stripes / error**2)
    excess = np.log(energy / expected) / error
    turned = ((stripes * np.exp(-1j * np.angle(direction))).real - sills * striped / expected) / error
    loss = np.sum(np.where(excess < 0, excess**2, 4 * np.log1p(excess**2 / 4)) + turned**2, axis=-1)
    loss += CHARGE * (sills[:, 0] > 0) * (2 + (along > across)[tried, None])
    shape, sill = np.unravel_index(loss.argmin(), loss.shape)
    lengths = float(along[tried][shape]), float(across[tried][shape])
    angle = float(np.angle(direction) / 2 % math.pi) * (lengths[0] > lengths[1])
    observed = tuple(each.observed for each in readings[1:])
    return NoiseModel(float(nugget[shape, sill, 0]), float(sills[sill, 0]), *lengths, angle, observed)
