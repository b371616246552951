"""Connected areas of significant change."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.confidence import LEVEL, Z95
from ..deformation.change import Change, SheetChange
from ..deformation.significance import states
from ..sites.regions import groups
from .brief import Brief
from .limits import STATES, peak_index

MOST_ZONES = 1000


@dataclass(frozen=True, eq=False)
class Zone:
    """One area that moved one way, in metres. `cells` are flat indices into the grid of its `sheet`.

    What moved against the stable part gives its outline and its `sign`, and `against_rest` is its peak there. The other
    figures are read from the delivered map. A zone is `masked` if that map does not show it as significant, since the
    error of the registration is as large as the movement.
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
    limit_reached: str
    masked: bool

    @property
    def direction(self) -> str:
        return "towards" if self.sign > 0 else "away"


def find_zones(change: Change, brief: Brief | None = None) -> list[Zone]:
    """The zones of all sheets, largest volume first. The `brief` has the limits that they are judged by."""
    zones = [zone for each in change.sheets.values() for zone in _zones_on(each, brief or Brief())]
    return sorted(zones, key=lambda zone: -abs(zone.volume))[:MOST_ZONES]


def _zones_on(change: SheetChange, brief: Brief) -> list[Zone]:
    """The zones of one sheet.

    One unmoved cell in twenty is significant by chance, and such cells come in patches. So a patch is a zone only
    if one of its cells passes the global test by itself.
    """
    if not change.moved:
        return []
    state, passing = states(change.against_rest, change.against_rest_lod95), change.chance < LEVEL
    # A cell may also have passed by exceeding a stated error, or as a part of a distortion.
    for other in (change.significant, np.sign(change.against_rest)):
        state = np.where(passing & (state == 0), other, state)
    zones, ranks = [], brief.ranks(change.frame, change.deformation)
    trusted = passing | (change.observations.step_variance == 0)
    for sign in (1, -1):
        labels = change.frame.grid.connected(state == sign)
        confirmed = np.bincount(labels[passing], minlength=labels.max() + 1) > 0
        patches = groups(np.where((labels > 0) & confirmed[labels], labels, -1).ravel(), 1)
        patches = sorted(patches, key=lambda cells: -abs(change.deformation.take(cells).sum()))[:MOST_ZONES]
        zones += [_zone(change, cells, sign, ranks, trusted) for cells in patches]
    return zones


def _zone(change: SheetChange, cells: Array, sign: int, ranks: Array, trusted: Array) -> Zone:
    """Where an offset turns the sign of the delivered map, those cells give neither the peak nor any volume.

    The peak is a `trusted` cell, and so none on the edge of a girder, unless only others reach a limit.
    """
    shown = cells[change.significant.take(cells) == sign]
    rank = ranks.take(shown)
    sure = shown[trusted.take(shown) & (rank == rank.max(initial=0))]
    shown = sure if len(sure) or not rank.any() else shown
    among, judged = (
        (shown, (change.deformation, change.lod95))
        if len(shown)
        else (cells[trusted.take(cells)], (change.against_rest, change.against_rest_lod95))
    )
    top = int(among[peak_index(_borne_out(judged[0], sign, among), *(x.take(among) for x in (judged[1], ranks)))])
    area = float(change.frame.cell_areas.take(cells).sum(dtype=float))
    volume, own, shared = change.volume(cells[sign * change.deformation.take(cells) > 0])
    return Zone(
        change.frame.name,
        cells,
        sign,
        area,
        float(change.deformation.flat[top]),
        float(change.lod95.flat[top]),
        top,
        volume / area,
        volume,
        Z95 * float(np.hypot(own, shared)),
        float(change.against_rest.flat[top]),
        STATES[ranks.flat[top]],
        not len(shown),
    )


def _borne_out(values: Array, sign: int, cells: Array) -> Array:
    """The values of these cells, less nearly half of what they have over all their neighbours, as beside a step."""
    row, column = np.divmod(cells, values.shape[1])
    steps = [(row + a, column + b) for a in (-1, 0, 1) for b in (-1, 0, 1) if a or b]
    around = np.fmax.reduce(
        [sign * values.take(np.ravel_multi_index(each, values.shape, mode="wrap")) for each in steps]
    )
    own = sign * values.take(cells)
    return own - 0.45 * np.fmax(own - around, 0)
