"""The noise of a difference: an uncorrelated part, and exponentially correlated parts.

The model is fitted to the variance of second differences of window means, at every window size
and in four directions. Second differences hardly see smooth movement, and window means show weak
correlation over long distances, which a plain variogram misses although it rules the error of a
smooth fit. Lengths are in cells.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.optimize import nnls

from ..base.arrays import Array
from ..base.progress import Progress
from ..splines.grid import ratio
from .observations import Observations
from .windows import Windows, windows

DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))
#: Differences needed for a variance, counted without overlap.
FEWEST_DIFFERENCES = 24
MOST_DIFFERENCES = 60_000
MOST_PARTS = 3
#: The drop in chi-square that earns a round part its place, and an elongated one.
ROUND_GAIN, ELONGATED_GAIN = 9.0, 18.0
#: In tests, a single cell counts for no more than this many standard deviations.
CLIP = 2.5
#: A window whose mean is this many standard deviations from zero is left out of the model.
ODD = 3.5
#: Few windows show the power of long waves, so error bars and the global test allow for this much more of it.
MODEL_MARGIN = 1.2
#: How closely real noise can be expected to follow any model.
MODEL_ERROR = 0.03


@dataclass(frozen=True)
class Part:
    """Noise with covariance sill * exp(-distance / length), where the length depends on direction.

    It is `along` at `angle` radians from the u axis, and `across` at right angles to that.
    """

    along: float
    across: float
    angle: float
    sill: float = 1.0

    @property
    def form(self) -> tuple[float, float, float]:
        return self.along, self.across, self.angle


@dataclass(frozen=True)
class Variogram:
    """Second-difference variances by window size and direction, relative to uncorrelated noise."""

    size: tuple[int, ...] = ()
    direction: tuple[int, ...] = ()
    observed: tuple[float, ...] = ()
    modelled: tuple[float, ...] = ()


@dataclass(frozen=True)
class NoiseModel:
    """A cell's uncorrelated variance is `nugget` over its weight; `parts` are shared with its neighbours."""

    nugget: float = 1.0
    parts: tuple[Part, ...] = ()
    variogram: Variogram = Variogram()

    def correlated(self, cells: Array | float) -> Array:
        """The variance that the correlated parts give the mean of a square of this many cells."""
        variance = sum((part.sill * _square_variances(*part.form) for part in self.parts), 0 * _SIDES)
        if not self.parts:
            return np.zeros_like(cells, dtype=float)
        return np.exp(np.interp(np.log(np.maximum(cells, 1)), 2 * np.log(_SIDES), np.log(variance)))

    def clipped(self, observations: Observations, shared: float = 0.0) -> Observations:
        """Values cut back to what noise could give, so that only many cells together make a finding.

        Real noise has heavier tails than the model. `shared` is a further variance that all cells have.
        """
        limit = CLIP * np.sqrt(ratio(self.nugget, observations.weight) + np.float32(self.correlated(1) + shared))
        return replace(observations, value=np.clip(observations.value, -limit, limit))

    def exceeded(self, each: Windows, score: float) -> Array:
        """The windows whose mean is more than `score` standard deviations from zero."""
        chosen = each.mean**2 * each.weight > score**2 * self.nugget
        chosen[chosen] = each.mean[chosen] ** 2 > score**2 * self.of_mean(each.weight[chosen], each.cells[chosen])
        return chosen

    def of_differences(self, white: Array, size: int, order: int, direction: tuple[int, int]) -> Array:
        """The whole variance of differences of window means, from its uncorrelated part."""
        index = DIRECTIONS.index(direction)
        return self.nugget * white + sum(each.sill * _responses(*each.form, size, order)[index] for each in self.parts)

    def of_mean(self, weight: Array | np.floating, cells: Array | float) -> Array:
        """The whole variance of a weighted mean with this total weight; infinite without weight."""
        with np.errstate(divide="ignore"):
            return self.nugget / weight + self.correlated(cells)


def estimate_noise(observations: Observations, largest: float = math.inf) -> NoiseModel:
    """Fit the model to windows of up to `largest` cells across, adding parts while the data ask for them."""
    rows = [
        (each.size, index, *statistic)
        for each in windows(observations, int(min(largest, max(observations.grid.shape) / 4)))
        for index, direction in enumerate(DIRECTIONS)
        if (statistic := _second_differences(each, direction))
    ]
    if not rows:
        return NoiseModel()
    size, direction, observed, precision, count = (np.array(each) for each in zip(*rows))
    shapes = _shapes(int(size.max()), max(observations.grid.shape))
    table = np.array(
        [[_responses(*shape.form, each, 2)[index] / 6 for each, index in zip(size, direction)] for shape in shapes]
    )
    table *= precision
    error = np.sqrt(4 / count + MODEL_ERROR**2)  # twice 2 / count, since the directions share their windows

    def fitted(chosen: list[int]) -> tuple[float, Array, Array]:
        design = np.column_stack([np.ones(len(observed)), *table[chosen]])
        norms, modelled = np.linalg.norm(design, axis=0), observed
        for _ in range(3):
            # Movement can only add variance, so a value far above the model loses its say.
            scale = error * np.where(observed > modelled, np.sqrt(observed * modelled), modelled)
            scale = scale * np.sqrt(1 + np.maximum(np.log(observed / modelled) / error, 0) ** 2 / 9)
            amounts = nnls(design / norms / scale[:, None], observed / scale)[0] / norms
            modelled = np.maximum(design @ amounts, 1e-6 * observed.min())
        misfit = np.log(observed / modelled) / error
        cost = np.sum(np.where(misfit > 0, 9 * np.log1p(misfit**2 / 9), misfit**2))
        charge = sum(ROUND_GAIN if shapes[each].along == shapes[each].across else ELONGATED_GAIN for each in chosen)
        return float(cost + charge), amounts, modelled

    def best_addition(chosen: list[int]) -> list[int]:
        return min(([*chosen, each] for each in range(len(shapes))), key=lambda trial: fitted(trial)[0])

    chosen: list[int] = []
    while len(chosen) < MOST_PARTS and fitted(chosen)[0] > ROUND_GAIN * (len(chosen) + 1) + len(observed) / 4:
        trial = best_addition(chosen)
        for _ in chosen:
            trial = best_addition(trial[1:])
        if fitted(trial)[0] >= fitted(chosen)[0]:
            break
        chosen = trial
    _, amounts, modelled = fitted(chosen)
    parts = tuple(
        Part(shapes[each].along, shapes[each].across, shapes[each].angle, float(sill))
        for each, sill in zip(chosen, amounts[1:])
        if sill > 0
    )
    variogram = Variogram(*(tuple(each.tolist()) for each in (size, direction, observed, modelled)))
    return NoiseModel(max(float(amounts[0]), 0.1), parts, variogram)


def residual_noise(residuals: Observations, largest: float, progress: Progress) -> NoiseModel:
    """The model for residuals, apart from the few patches that stand out.

    Noise is alike all over. A handful of faint patches would pass for more of it, and so hide themselves.
    """
    noise = estimate_noise(residuals, largest)
    progress()
    odd = np.zeros(residuals.grid.shape, dtype=bool)
    for each in windows(residuals, int(2 * largest), 8) if noise.parts else ():
        odd |= each.footprint(noise.exceeded(each, ODD), odd.shape)
    if 0 < np.count_nonzero(odd & residuals.measured) < 0.25 * np.count_nonzero(residuals.measured):
        return estimate_noise(residuals.without(odd), largest)
    return noise


def _second_differences(each: Windows, direction: tuple[int, int]) -> tuple[float, float, float] | None:
    """Their variance over that of uncorrelated noise, their mean weight, and how many are independent."""
    skip = max(1, int(math.sqrt(each.mean.size / MOST_DIFFERENCES)))
    value, white = each.differences(2, direction, skip)
    valid = np.isfinite(white)
    count = valid.sum() * min(1.0, 1.5 * (skip * each.stride / each.size) ** 2)
    if count < FEWEST_DIFFERENCES:
        return None
    white = white[valid].astype(float)
    squares = value[valid] ** 2 / white
    variance = float(np.quantile(squares, 0.3)) / 0.1485
    for _ in range(6):  # a mean that leaves out what is beyond three standard deviations
        variance = float(np.mean(squares[squares <= 9 * variance])) / 0.9733
    return max(variance, 1e-6), float(np.mean(6 / white)), float(count)


@cache
def _shapes(largest: int, extent: int) -> list[Part]:
    """The parts on offer. Longer correlation than the largest window's half cannot be told from movement."""
    powers = range(-2, int(2 * math.log2(largest)) - 1)
    shapes = [Part(2 ** (power / 2), 2 ** (power / 2), 0.0) for power in powers]
    for across in (2 ** (power / 2) for power in powers if power % 2 == 0):
        for along in (across * stretch for stretch in (3, 9, 27, 81) if across * stretch <= extent / 4):
            shapes += [Part(along, across, eighth * math.pi / 8) for eighth in range(8)]
    return shapes


@cache
def _waves() -> tuple[Array, Array]:
    """Wave vectors that stand for the spectrum of exp(-distance), and the share of variance of each."""
    edges = np.geomspace(1e-4, 1e3, 701)
    angles = np.pi * (np.arange(700) * (math.sqrt(5) - 1) / 2 % 1)
    radii = np.sqrt(edges[1:] * edges[:-1])
    return radii * np.array([np.cos(angles), np.sin(angles)]), -np.diff(1 / np.sqrt(1 + edges**2))


def _window_spectrum(along: float, across: float, angle: float, size: float) -> tuple[Array, Array, Array]:
    """The phase of each wave across a window along u and v, and the variance it leaves in the window's mean."""
    (first, second), shares = _waves()
    cos, sin = math.cos(angle), math.sin(angle)
    u, v = size * (first / along * cos - second / across * sin), size * (first / along * sin + second / across * cos)
    return u, v, shares * (np.sinc(u / (2 * np.pi)) * np.sinc(v / (2 * np.pi))) ** 2


@cache
def _responses(along: float, across: float, angle: float, size: int, order: int) -> list[float]:
    """The variance that a part of unit sill gives differences of window means, by direction."""
    u, v, variance = _window_spectrum(along, across, angle, size)
    return [float(variance @ (2 - 2 * np.cos(du * u + dv * v)) ** order) for du, dv in DIRECTIONS]


_SIDES = 2.0 ** np.arange(0, 13, 0.5)


@cache
def _square_variances(along: float, across: float, angle: float) -> Array:
    return np.array([_window_spectrum(along, across, angle, side)[2].sum() for side in _SIDES])
