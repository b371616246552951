"""What is kept of a comparison or a series, so that it can be sampled, cut and viewed later."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.sheets import OfSheets
from ..frames.frame import SheetFrame
from ..sites.site import Site
from ..splines.grid import Grid, ratio
from ..splines.surface import SplineSurface
from .counted import Counted


@dataclass(frozen=True, eq=False)
class SheetRecord:
    """One sheet's shape in each epoch, and the change of each later epoch against the first.

    `changes` is indexed [later epoch, deformation or lod95, row, column], in metres with NaN for not
    measured. `counted` is indexed in the same way, and has the two layers of `Counted`. A series also has `rate`,
    indexed [rate or lod95, row, column], in metres a year. A tracking has `vectors`, indexed [displacement or lod95,
    x, y or z, row, column], and the layers that count of their `lengths`.
    """

    frame: SheetFrame
    splines: list[SplineSurface]
    changes: Array
    counted: Array
    rate: Array | None = None
    vectors: Array | None = None
    lengths: Array | None = None

    @property
    def measured(self) -> Array:
        """The cells that have a change in any epoch."""
        return np.isfinite(self.changes[:, 0]).any(axis=0)

    @property
    def counts(self) -> Counted:
        """Those of the last epoch. Where its findings have their peaks is not kept."""
        (value, lod95), (counted, against_rest) = self.changes[-1], self.counted[-1]
        return Counted(value, lod95, counted, against_rest, np.zeros(0, dtype=int))

    def at(self, u: Array, v: Array) -> Array:
        """The `changes` at some places and then the two `counted` layers, indexed [later epoch, layer, place]."""
        return np.concatenate(
            [interpolated(each, self.frame.grid, u, v) for each in (self.changes, self.counted)], axis=1
        )


@dataclass(frozen=True, eq=False)
class Record(OfSheets[SheetRecord]):
    """The epochs' names and dates, and the record of each sheet that was measured.

    `verdicts` are those of each later epoch against the first, or None in a file that did not keep them.
    `settings` are the client's terms under which the result was made, as plain data. The epochs of a pair
    have no `dates`, since they are called earlier and later, but it may be known when they were `surveyed`.
    """

    site: Site
    names: list[str]
    dates: list[datetime] | None
    sheets: dict[str, SheetRecord]
    verdicts: list[str] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    surveyed: list[datetime] | None = None

    @property
    def frame(self) -> Site:
        return self.site

    @property
    def shapes(self) -> dict[str, SplineSurface]:
        """Those of the first epoch."""
        return {name: each.splines[0] for name, each in self.sheets.items()}

    def only(self, names: Sequence[str]) -> Record:
        """The same without its other sheets."""
        if not any(name in self.sheets for name in names):
            raise SplineDeformError(f"The result has no measurement of {', '.join(names)}.")
        return replace(self, sheets={name: each for name, each in self.sheets.items() if name in names})

    @property
    def latest(self) -> Record:
        """The same with only the first and the last epoch."""
        sheets = {
            name: replace(
                each,
                splines=each.splines[:: len(each.splines) - 1],
                changes=each.changes[-1:],
                counted=each.counted[-1:],
            )
            for name, each in self.sheets.items()
        }
        ends = slice(None, None, len(self.names) - 1)
        dates, verdicts = self.dates and self.dates[ends], self.verdicts and self.verdicts[-1:]
        return replace(self, sheets=sheets, names=self.names[ends], dates=dates, verdicts=verdicts)

    @property
    def labels(self) -> list[str]:
        """What the epochs are called in tables and figures."""
        return [date_label(each) for each in self.dates] if self.dates else ["earlier", "later"][: len(self.names)]


def vector_length(vectors: Array, lod95: Array) -> tuple[Array, Array]:
    """The length of vectors that are indexed [x, y or z, ...], and the lod95 along each."""
    length = np.linalg.norm(vectors, axis=0)
    return length, np.where(length > 0, ratio(np.linalg.norm(vectors * lod95, axis=0), length), lod95.min(axis=0))


def date_label(date: datetime) -> str:
    """ISO 8601, without the time if it is midnight."""
    return date.isoformat(timespec="seconds").removesuffix("T00:00:00")


def interpolated(values: Array, grid: Grid, u: Array, v: Array) -> Array:
    """Values over the cells, indexed [..., row, column], at places between them: NaN outside measured cells."""
    inside = grid.contains(u, v)
    u, v = np.where(inside, u, grid.origin[0]), np.where(inside, v, grid.origin[1])
    (row, s), (column, t) = grid.locate(u, 0), grid.locate(v, 1)
    rows = np.clip([row, row + np.where(s < 0.5, -1, 1)], 0, grid.shape[0] - 1)
    columns = np.array([column, column + np.where(t < 0.5, -1, 1)])
    columns = columns % grid.shape[1] if grid.periodic else np.clip(columns, 0, grid.shape[1] - 1)
    along_u, along_v = (np.array([1 - np.abs(each - 0.5), np.abs(each - 0.5)]) for each in (s, t))
    corners = values[..., rows[:, None], columns[None]].astype(float)
    weights = along_u[:, None] * along_v[None] * np.isfinite(corners)
    mean = ratio(np.nansum(weights * corners, axis=(-3, -2)), weights.sum(axis=(-3, -2)))
    return np.where(inside & np.isfinite(corners[..., 0, 0, :]), mean, np.nan)


def epoch_stem(date: datetime) -> str:
    """A file name that gives the date back."""
    return date_label(date).replace(":", "")
