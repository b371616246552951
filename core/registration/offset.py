"""What the registration of two epochs adds to the error bars.

No two scans are registered perfectly. A stable area, which is the majority unless the user names one, shows how
far they are off: by a rigid motion, the offset, and by what that leaves there, the misfit.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array, weighted_quantile
from ..base.confidence import Z95
from ..base.errors import NoOverlap
from ..cells.observations import FEWEST_CELLS, Observations
from ..epochs.surface import Surface
from .majority import BLOCKS, stable_majority
from .rigid import RigidFit, RigidModel

#: Unless the user says otherwise, a registration is taken to be off by no more than so many times a point's noise.
PLAUSIBLE = 3.0
#: Stations that a file does not tell apart may disagree by this share of a point's noise.
HIDDEN = 0.75
#: An adjustment leaves this share of the misfit, since it is applied to blocks of cells and not to points.
ADJUSTED = 0.1
#: Scans from different places have an abrupt change of their densities' ratio in more than this share of the blocks.
ABRUPT = 0.01


@dataclass(frozen=True, eq=False)
class Assumption:
    """What the user says of the registration.

    `error` is its standard deviation in metres, or None if it is not known; 0 vouches for it. `area` names a
    stable area, and is empty without one. `cells` marks it on each sheet, or is None for the majority. Unless the
    epochs are `comparable`, as a scan and its design are not, their difference says nothing of the registration.
    """

    error: float | None = None
    area: str = ""
    cells: dict[str, Array] | None = None
    align: bool = False
    comparable: bool = True

    @property
    def vouched(self) -> bool:
        """Whether the registration is taken as it is stated, and no offset is estimated."""
        return (self.error == 0 or not self.comparable) and not self.area


@dataclass(frozen=True)
class StationErrors:
    """The standard deviations of the misfit that was `measured` between stations, and of one that may be `hidden`."""

    measured: float = 0.0
    hidden: float = 0.0

    @classmethod
    def of(
        cls, earlier: Surface, later: Surface, observations: Mapping[str, Observations], assumption: Assumption
    ) -> StationErrors:
        """An alignment removes most of the misfit of known stations. That of merged ones can only be allowed for."""
        if assumption.vouched:
            return cls()
        merged = min(earlier.stations.count, later.stations.count) == 1 and _seen_differently(
            earlier, later, observations
        )
        measured = math.hypot(earlier.stations.misfit, later.stations.misfit) * (ADJUSTED if assumption.align else 1)
        return cls(measured, HIDDEN * _point_noise(observations) * merged)

    @property
    def total(self) -> float:
        return max(self.measured, self.hidden)


def _point_noise(observations: Mapping[str, Observations], share: float = 0.5) -> float:
    """The noise of a point that this share of the site's area does not exceed."""
    noises, areas = np.transpose([(each.point_noise, each.area) for each in observations.values()])
    return weighted_quantile(noises, areas, share)


def _seen_differently(earlier: Surface, later: Surface, observations: Mapping[str, Observations]) -> bool:
    """Whether the epochs were scanned from different places.

    The ratio of their densities then changes abruptly, at every shadow and under every tripod. Just there the
    mixture of stations changes too, and with it their error.
    """
    area = sum(each.area for each in observations.values())
    side, abrupt, tried = max(math.sqrt(area / BLOCKS), 4 * earlier.facets.spacing), 0, 0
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


@dataclass(frozen=True, eq=False)
class Offset:
    """The rigid motion between two epochs on their stable cells, and the `limit` up to which it may be an error."""

    stable: dict[str, Array]
    motion: RigidFit
    limit: float
    largest_misfit: float

    @classmethod
    def of(
        cls,
        observations: Mapping[str, Observations],
        model: RigidModel,
        assumption: Assumption,
        stations: StationErrors,
    ) -> Offset:
        # Ground is scanned at a glancing angle, so it shows little of the noise in range.
        noise = _point_noise(observations, 0.9)
        limit = math.inf if assumption.area else max(PLAUSIBLE * noise, 2 * Z95 * (assumption.error or 0))
        # Where most has changed, the majority shows change and no misfit. A stated error says how much can be misfit.
        most = limit if assumption.area or assumption.error is None else max(Z95 * assumption.error, stations.hidden)
        wanted = assumption.cells or stable_majority(observations, model, stations.total, limit)
        stable = {name: wanted[name] & each.measured for name, each in observations.items()}
        if sum(np.count_nonzero(each.weight[stable[name]]) for name, each in observations.items()) < FEWEST_CELLS:
            if assumption.cells:
                raise NoOverlap(f"The stable area ({assumption.area}) covers almost nothing that both show.")
            stable = {name: each.measured for name, each in observations.items()}
        return cls(stable, model.fit(observations, stable), limit, most)

    def on_stable(self, values: Mapping[str, Array]) -> Array:
        """The values of all stable cells in one array."""
        return np.concatenate([values[name][each] for name, each in self.stable.items()], dtype=float)

    def misfits(
        self, smooth: Mapping[str, tuple[Array, Array]], known: Mapping[str, Array], measured: Mapping[str, int]
    ) -> dict[str, float]:
        """For each sheet, the standard deviation to add to the `known` variances so that its stable cells hold 0.

        That is what brings 95 % of them within their intervals, as a mean of the sheet's own figure and the whole
        site's. The sheet has a say as far as its `measured` cells are stable. A misfit is smooth, so the detail has no
        part in it.
        """
        needed = {name: (value / Z95) ** 2 - variance - known[name] for name, (value, variance) in smooth.items()}

        def quantile(values: Array) -> float:
            return max(float(np.quantile(values[:: len(values) // 200_000 + 1], 0.95)), 0)

        site = quantile(self.on_stable(needed))
        own = {name: quantile(needed[name][cells]) if cells.any() else site for name, cells in self.stable.items()}
        says = {name: cells.sum() / measured[name] / 2 for name, cells in self.stable.items()}
        return {
            name: min(math.sqrt(site + says[name] * (each - site)), self.largest_misfit) for name, each in own.items()
        }


@dataclass(frozen=True, eq=False)
class Datum:
    """What the stable area showed, in metres.

    `offset` is the root mean square of its rigid `motion` there, `station_misfit` that between the stations of the two
    epochs, and `misfit` the rest. `bias` and `spread` are the mean and the standard deviation of the map there, and
    `error` is the standard deviation that was added to those cells' own. If `aligned`, the motion was removed.
    `matrix` undoes it, on world coordinates in metres.
    """

    stable: dict[str, Array]
    share: float
    motion: RigidFit
    matrix: Array
    aligned: bool
    offset: float
    station_misfit: float
    misfit: float
    bias: float
    spread: float
    error: float
