"""The change between two epochs, on each sheet and over the whole site, with its volumes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.confidence import SIGNIFICANCE, Z95
from ..cells.observations import EDGE_PLACE, Observations, steep_rises
from ..epochs.shape import SheetSurface
from ..frames.frame import SheetFrame
from ..frames.plane import PlaneBase
from ..registration.assumption import Assumption, Mode
from ..registration.ceilings import Ceilings
from ..registration.offset import Datum
from ..registration.rigid import RigidFit
from ..selection.criteria import Criterion
from .budget import Budget
from .field import Field
from .significance import states
from .volumes import SharedErrors


@dataclass(frozen=True, eq=False)
class SheetChange:
    """What moved on one sheet.

    `deformation` and `lod95` are in metres over the cells of `frame.grid`, with NaN where nothing was measured.
    `stations` is what the errors of the stations add to each cell as registered. `against_rest` and its lod95 are the
    same without the known errors of the registration, and `distortion` is what the rigid motion of the whole site
    leaves. If the epochs differ, `offset` is the part of the deformation that is put down to their registration.
    `chance` is each cell's p-value for "nothing moved", and `differs` the sheet's for "the epochs agree". Both allow
    for the other sheets having been tested too.
    """

    earlier: SheetSurface
    later: SheetSurface
    observations: Observations
    stations: Array
    field: Field
    budget: Budget
    deformation: Array
    lod95: Array
    against_rest: Array
    against_rest_lod95: Array
    distortion: Array
    offset: Array
    chance: Array
    differs: float
    detectable: list[tuple[float, float]]

    @property
    def frame(self) -> SheetFrame:
        return self.earlier.frame

    @cached_property
    def p_value(self) -> float:
        return float(self.chance.min())

    @property
    def moved(self) -> bool:
        return self.p_value < SIGNIFICANCE

    @cached_property
    def significant(self) -> Array:
        return states(self.deformation, self.lod95)

    def volume(self, cells: Array, shares: Array | float = 1.0) -> tuple[float, float, float]:
        """The net volume over `shares` of measured cells, given as flat indices, and two standard deviations.

        The first is that of the noise. The second holds if all cells share the other errors, as a small patch does.
        """
        if not len(cells):
            return 0.0, 0.0, 0.0
        fields = self.areas, self.observations.weight, self.deformation, self.field.variance
        areas, weight, value, own, shared = (each.take(cells).astype(float) for each in (*fields, self.budget.shared))
        areas *= shares
        # A volume counts all cells alike, so it is less precise than their weighted mean.
        even = (
            np.count_nonzero(weight) / np.mean(1 / np.sqrt(weight[weight > 0])) ** 2 if weight.any() else np.float64(0)
        )
        variance = min(float(self.field.noise.of_mean(even, len(cells))), float(np.mean(np.sqrt(own)) ** 2))
        area = float(areas.sum())
        deviation = math.hypot(math.sqrt(variance) * area, EDGE_PLACE * float(areas @ self._steps.take(cells)))
        return float(areas @ value), deviation, math.sqrt(shared.mean()) * area

    @cached_property
    def areas(self) -> Array:
        """The area of each cell half way between the two surfaces. On a curved sheet it differs from the base's."""
        frame, given = self.frame, self.observations.widening
        if isinstance(frame.base, PlaneBase):
            return frame.cell_areas * np.nan_to_num(given, nan=1).astype(np.float32)
        offset = self.earlier.spline.in_cells(frame.grid)
        widening = 1 + frame.base.spreading(frame.grid) * (offset + np.nan_to_num(self.deformation) / 2)
        return (frame.cell_areas * np.where(np.isnan(given), np.clip(widening, 0.5, 2), given)).astype(np.float32)

    @cached_property
    def _steps(self) -> Array:
        """A change ends in a step at the edge of what was measured, too."""
        around = np.pad(np.nan_to_num(self.deformation), ((1, 1), (0, 0)))
        around = np.pad(around, ((0, 0), (1, 1)), "wrap" if self.frame.grid.periodic else "constant")
        return steep_rises(around, self.frame.cell)[1:-1, 1:-1]


class Volume(NamedTuple):
    """In cubic metres, with the half-width of its 95 % interval and the part of that which comes from the noise."""

    size: float
    lod95: float
    noise_lod95: float


@dataclass(frozen=True, eq=False)
class Change:
    """What moved on the sheets that both epochs show. `rigid` is the shift and tilt that best explain all of it.

    If the map looks like a `dome`, that is the height of its middle above its rim.
    """

    sheets: dict[str, SheetChange]
    rigid: RigidFit
    datum: Datum | None
    assumption: Assumption
    ceilings: Ceilings
    shared: SharedErrors
    dome: float | None = None

    @property
    def p_value(self) -> float:
        return min(each.p_value for each in self.sheets.values())

    @property
    def verdict(self) -> str:
        """One of moved; offset, for a difference that a registration could explain; and none."""
        if self.p_value < SIGNIFICANCE:
            return "moved"
        differs = self.datum and min(each.differs for each in self.sheets.values()) < SIGNIFICANCE
        return "offset" if differs or self.is_doubtful() else "none"

    def is_doubtful(self, along: float = 0.0) -> bool:
        """Whether the alignment may have taken out a movement: it was large, and no stable area vouches for it.

        `along` is what was removed besides, along the surface.
        """
        large = (self.datum is not None and self.datum.implausible) or self.ceilings.rule_out(along)
        return large and self.assumption.mode is not Mode.DRAWN

    def volume(self, cells: Mapping[str, Array], shares: Mapping[str, Array] | None = None) -> Volume:
        """The net volume over `shares` of these cells of each sheet."""
        parts, volume, noise = {}, 0.0, 0.0
        for name, own in cells.items():
            sheet, share = self.sheets[name], shares[name] if shares else 1.0
            size, deviation, _ = sheet.volume(own, share)
            volume, noise = volume + size, math.hypot(noise, deviation)
            parts[name] = sheet.budget, own, sheet.areas.take(own).astype(float) * share
        return Volume(volume, Z95 * math.hypot(noise, self.shared.deviation(parts)), Z95 * noise)


@dataclass(frozen=True, eq=False)
class Terms:
    """How a change is estimated. `masked` marks, for any sheet, the cells that the user has left out.

    `doubt` is the variance of a reference that was not surveyed, such as the ground under a pile.
    """

    criterion: Criterion
    assumption: Assumption
    masked: Mapping[str, Array] | None = None
    doubt: Mapping[str, Array] | None = None
