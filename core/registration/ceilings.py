"""How large the errors of a registration can be. All of it is known before the difference is looked at."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import weighted_quantile
from ..cells.observations import Observations
from ..epochs.surface import Surface
from .squares import square_side

#: An offset is plausible up to so many of its standard deviations.
PLAUSIBLE = 3.0
#: A point's noise is that which this share of the site does not exceed. Ground shows little of the noise in range.
NOISIEST = 0.9
#: Grass or rough rock says nothing of the scanner. So for the offset it is at most so many times that of smooth parts.
ROUGHEST = 4.0
#: The overlaps show only one part in so many of a scanner's own errors, since the stations' motions absorb the rest.
ABSORBED = 5.0
#: What all stations of an epoch share, their overlaps cannot show: this share of their own misfit and of the median
#: noise of a point, and an error of scale over the site.
SHARED, SCALE = 0.25, 25e-6
#: An adjustment leaves this share of the stations' misfit, since it is applied to blocks of cells and not to points.
ADJUSTED = 0.1
#: The extremes of a misfit are so many times those of a normal distribution: usually, and where stations are mixed.
TAILS, PATCHY_TAILS = 1.5, 4.0
#: Scans from different places have an abrupt change of their densities' ratio in more than this share of the blocks.
ABRUPT = 0.01


@dataclass(frozen=True)
class Ceilings:
    """The standard deviations, in metres, of each amount of the `offset` and of the largest `misfit`.

    `stations` is that of the misfit that was measured between stations, and `scanner` that of the instrument's own
    errors, as their overlaps suggest. `overlap` says from 0 to 1 how far those set the ceiling of the misfit.
    `tails` is the weight of the misfit's extremes.
    """

    offset: float
    misfit: float
    stations: float = 0.0
    scanner: float = 0.0
    overlap: float = 0.0
    tails: float = TAILS

    @classmethod
    def of(
        cls, scans: Sequence[Surface], observations: Mapping[str, Observations], stated: float | None, size: float
    ) -> Ceilings:
        """For two scans, or one and an exact reference, on a site whose root mean square radius is `size`."""
        noises, areas = np.transpose([(each.point_noise, _gentle_area(each)) for each in observations.values()])
        smooth, usual, noise = (weighted_quantile(noises, areas, share) for share in (1 - NOISIEST, 0.5, NOISIEST))
        stations = [each.stations for each in scans]
        merged = len(scans) == 2 and min(each.count for each in stations) == 1
        hidden = merged and _seen_differently(scans[0], scans[1], observations)
        upper = noises * [each.unevenness for each in observations.values()]
        blind = math.hypot(weighted_quantile(upper, areas, NOISIEST), SCALE * size)
        blind *= math.sqrt(1 + hidden)  # seen from different places, the two scans' errors add up and do not cancel
        if stated:
            blind = max(stated, usual) if hidden else stated
        variances, says = [], [min(2 * each.overlap, 1) for each in stations]  # half of an epoch speaks for all of it
        for each, say in zip(stations, says):
            shown = math.sqrt(2) * each.distortion  # as if both epochs were like this one
            unseen = math.hypot(ABSORBED * shown, SHARED * math.sqrt(2) * each.misfit, SHARED * usual, SCALE * size)
            variances.append(say * max(shown, min(unseen, blind)) ** 2 + (1 - say) * blind**2)
        return cls(
            stated or min(noise, ROUGHEST * smooth),
            math.sqrt(np.mean(variances)),
            math.hypot(*(each.misfit for each in stations)),
            ABSORBED * math.hypot(*(say * each.distortion for each, say in zip(stations, says))),
            float(np.mean(says)),
            PATCHY_TAILS if hidden or any(says) else TAILS,
        )

    @classmethod
    def of_series(cls, pairs: Sequence[Ceilings], lever: float) -> Ceilings:
        """For a combination of epochs whose error is `lever` times that of one pair."""
        squares = [np.square([each.offset, each.misfit, each.stations, each.scanner]) for each in pairs]
        offset, misfit, stations, scanner = (lever * np.sqrt(np.mean(squares, axis=0))).tolist()
        overlap, tails = min(each.overlap for each in pairs), max(each.tails for each in pairs)
        return cls(offset, misfit, stations, scanner, overlap, tails)

    @property
    def plausible(self) -> float:
        """The largest root mean square that the offset can have on any sheet."""
        return PLAUSIBLE * self.offset

    def rule_out(self, displacement: float) -> bool:
        """Whether a rigid motion is too large for an offset, by its root mean square in all three directions."""
        return displacement > math.sqrt(3) * self.plausible

    @property
    def adjusted(self) -> float:
        """The standard deviation of what the adjustment of the stations leaves of their misfit."""
        return ADJUSTED * self.stations

    def extreme(self, misfit: float) -> float:
        """The standard deviation that covers the extremes of a misfit, of which a stable part shows only the bulk."""
        usual = math.hypot(misfit, self.adjusted)
        return max(min(TAILS * usual, self.misfit), min(self.tails * usual, self.misfit / 2))


def _gentle_area(observed: Observations) -> float:
    """The area that has no steep step beside it, and one cell at least. Elsewhere the scatter is that of the shape."""
    gentle = int(np.count_nonzero(observed.measured & (observed.step_variance == 0)))
    return max(gentle, 1) * observed.grid.step[0] ** 2


def _seen_differently(earlier: Surface, later: Surface, observations: Mapping[str, Observations]) -> bool:
    """Whether the epochs were scanned from different places.

    The ratio of their densities then changes abruptly, at every shadow and under every tripod. Just there the
    mixture of stations changes too, and with it their error.
    """
    side, abrupt, tried = max(square_side(observations), 4 * earlier.facets.spacing), 0, 0
    for name in observations:
        frame, counts = earlier.site.sheets[name], []
        blocks = frame.domain.about(math.prod(frame.domain.extent) / side**2)
        for epoch in (earlier, later):
            own = epoch.facets[epoch.owner == epoch.site.number(name) - 1]
            u, v, _ = np.nan_to_num(frame.project(own.centres.T))
            count = np.bincount(blocks.cell(u, v), own.count, blocks.size).reshape(blocks.shape)
            counts.append(np.where(count >= 10, count, np.nan))
        logarithm, variance = np.log(counts[0] / counts[1]), 1 / counts[0] + 1 / counts[1]
        for x, each in ((logarithm, variance), (logarithm.T, variance.T)):
            bend, by_chance = np.abs(x[:-2] - 2 * x[1:-1] + x[2:]), np.sqrt(each[:-2] + 4 * each[1:-1] + each[2:])
            abrupt += int(np.count_nonzero(bend > np.maximum(4 * by_chance, 0.2)))
            tried += int(np.count_nonzero(np.isfinite(bend)))
    return abrupt > ABRUPT * tried
