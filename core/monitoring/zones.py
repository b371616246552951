"""The findings of a comparison: connected areas of significant change."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.confidence import SIGNIFICANCE
from ..deformation.change import Change, SheetChange
from ..deformation.significance import states
from .brief import Brief
from .counted import Counted, Patches
from .judgement import Judgement, judge

#: So many zones are listed. Some of those places go to the highest peaks, and the others to the largest volumes.
MOST_ZONES, HIGHEST = 1000, 100


@dataclass(frozen=True, eq=False)
class Zone:
    """One area that moved one way, in metres. `cells` are flat indices into the grid of its `sheet`.

    What moved against the stable part gives its outline and its `sign`, and `against_rest` is its peak there. The other
    figures are read from the delivered map. A zone is `masked` if that map does not show its peak as significant, since
    the error of the registration is as large as the movement. If the user has `dismissed` it, that is the reason.
    """

    sheet: str
    cells: Array
    sign: int
    area: float
    peak: float
    peak_lod95: float
    peak_cell: int
    mean: float
    volume: float
    volume_lod95: float
    against_rest: float
    against_rest_lod95: float
    judgement: Judgement
    masked: bool
    dismissed: str

    @property
    def direction(self) -> str:
        return "towards" if self.sign > 0 else "away"

    @property
    def limit_reached(self) -> str:
        return self.judgement.state


@dataclass(frozen=True, eq=False)
class Findings:
    """The `zones` of all sheets, largest volume first, and what `counts` against the limits on each sheet."""

    zones: list[Zone]
    counts: dict[str, Counted]

    @classmethod
    def of(cls, change: Change, brief: Brief) -> Findings:
        counts, rows = {}, []
        for name, each in change.sheets.items():
            found = _patches(each, brief.dismissed_on(name))
            bare = Counted.of_offset(each.deformation, each.lod95, each.offset)
            counts[name] = bare.with_findings(found, each.against_rest)
            sizes = found.totals(each.deformation * each.frame.cell_areas), each.deformation.take(found.peaks)
            rows += [
                (*row, name, found, k) for k, row in enumerate(zip(*np.abs(sizes).tolist(), found.dismissed.tolist()))
            ]
        rows.sort(key=lambda row: -row[0])
        largest, others = rows[: MOST_ZONES - HIGHEST], rows[MOST_ZONES - HIGHEST :]
        zones = [
            _zone(change, name, found, k, counts[name], brief, brief.dismissals[outline].name if outline >= 0 else "")
            for *_, outline, name, found, k in largest + sorted(others, key=lambda row: -row[1])[:HIGHEST]
        ]
        return cls(sorted(zones, key=lambda zone: -abs(zone.volume)), counts)


def find_zones(change: Change) -> list[Zone]:
    return Findings.of(change, Brief()).zones


def _patches(change: SheetChange, outlines: list[Array]) -> Patches:
    """One unmoved cell in twenty is significant by chance, and such cells come in patches.

    So a patch is a zone only if one of its cells passes the global test by itself. Its peak is such a cell too, or else
    lies beside no steep step, such as the edge of a girder.
    """
    state, passing = states(change.against_rest, change.against_rest_lod95), change.chance < SIGNIFICANCE
    # A cell may also have passed by exceeding a stated error, or as a part of a distortion.
    for other in (change.significant, np.sign(change.against_rest)):
        state = np.where(passing & (state == 0), other, state)
    gentle = change.observations.step_variance == 0
    maps = [np.where(gentle, change.deformation, change.against_rest), change.against_rest]
    return Patches.of(change.frame.grid, state, passing, maps, change.against_rest_lod95, passing | gentle, outlines)


def _zone(change: Change, name: str, found: Patches, k: int, counts: Counted, brief: Brief, dismissed: str) -> Zone:
    """Where an offset turns the sign of the delivered map, those cells give no volume."""
    sheet, cells, sign, top = change.sheets[name], found.cells_of(k), int(found.signs[k]), int(found.peaks[k])
    area = float(sheet.frame.cell_areas.take(cells).sum(dtype=float))
    volume = change.volume({name: cells[sign * sheet.deformation.take(cells) > 0]})
    return Zone(
        name,
        cells,
        sign,
        area,
        float(sheet.deformation.flat[top]),
        float(sheet.lod95.flat[top]),
        top,
        volume.size / area,
        volume.size,
        volume.lod95,
        float(sheet.against_rest.flat[top]),
        float(sheet.against_rest_lod95.flat[top]),
        judge({name: counts}, {name: sheet.frame}, {name: cells}, brief),
        bool(sheet.significant.flat[top] != sign),
        dismissed,
    )
