"""The noise of a difference: a part of each cell alone, and a correlated part with a direction."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from .spectrum import WHITE, Spectrum


@dataclass(frozen=True)
class LevelNoise:
    """What the noise does in one level.

    The level is offered its own band, and the share `carried` of what the level above left. The noise's variance is
    `alone` in the first, and `offered` in both if the level above kept nothing. Keeping the band `added` the third to
    the map. Of each pair, the first is a factor on the level's white noise, and the second is the correlated variance.
    So much `area`, in squares of the knot spacing, makes one degree of freedom.
    """

    carried: float
    alone: tuple[float, float]
    offered: tuple[float, float]
    added: tuple[float, float]
    area: float


@dataclass(frozen=True)
class NoiseModel:
    """A cell's own variance is `nugget` over its weight.

    The correlated part has the variance `sill`. It falls to 1 / e over so many cells `along` and `across` a direction
    that is `angle` radians from u towards v. `observed` is the mean square of the difference in each spline level's
    band, change included, the finest first, for as many as have enough knots.
    """

    nugget: float = 1.0
    sill: float = 0.0
    along: float = 1.0
    across: float = 1.0
    angle: float = 0.0
    observed: tuple[float, ...] = ()

    @cached_property
    def spectrum(self) -> Spectrum:
        """That of the correlated part."""
        unit = Spectrum.exponential(self.along, self.across)
        return replace(unit, variance=self.sill * unit.variance, density=self.sill * unit.density)

    def power(self, spacing: float) -> float:
        """The variance of a cell's own noise that would disturb a fit on such knots as the correlated part does."""
        return float(self.spectrum.passed(self.spectrum.fit(spacing)) / WHITE.passed(WHITE.fit(spacing)))

    def of_mean(self, weight: Array | np.floating, cells: Array | float) -> Array:
        """The variance of a weighted mean over a compact patch with this total weight; infinite without weight."""
        beyond = np.maximum(np.asarray(cells, dtype=float) - 1, 0)[..., None]
        with np.errstate(divide="ignore"):
            return self.nugget / weight + self.spectrum.passed(np.exp(-self.spectrum.squares * beyond / (8 * math.pi)))

    def by_level(self, spacings: Sequence[float], weight: float) -> Iterator[LevelNoise]:
        """For levels with these knot spacings, of which the last is the cells', and a typical cell's `weight`.

        The share that is carried down makes the noise white, as a matched filter does.
        """
        spectra, white = (WHITE, self.spectrum), self.nugget / weight
        offered = fitted = [0 * each.squares for each in spectra]
        density, before = math.inf, np.zeros(2)

        def passed(responses: Sequence[Array]) -> Array:
            return np.array([each.passed(response) for each, response in zip(spectra, responses)])

        for spacing, *band in zip(spacings, *(each.bands(spacings[:-1]) for each in spectra)):
            alone = passed(band)
            above, density = density, white + alone[1] / alone[0]
            carried = float(min(density / above, 1))
            offered = [own + carried * left for own, left in zip(band, offered)]
            fitted = [own + coarser for own, coarser in zip(band, fitted)]
            own, whole, fourth = passed(offered), passed(fitted), passed([each**2 for each in offered])
            squared = white**2 * fourth[0] + 2 * white * fourth[1]
            squared += (self.spectrum.variance * self.spectrum.density) @ offered[1] ** 4
            first, second, third = (
                (float(self.nugget * each[0] / alone[0]), float(each[1])) for each in (alone, own, whole - before)
            )
            yield LevelNoise(carried, first, second, third, float(squared / ((white * own[0] + own[1]) * spacing) ** 2))
            before = whole
