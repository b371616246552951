"""Connected areas of significant change."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from ..base.arrays import Array
from ..base.confidence import LEVEL, Z95
from ..deformation.change import Change, SheetChange
from ..deformation.significance import states
from ..sites.regions import groups
from ..splines.grid import Grid
from .brief import Brief
from .limits import STATES, peak_index

MOST_ZONES = 1000


@dataclass(frozen=True, eq=False)
class Zone:
    """One area that moved one way, in metres. `cells` are flat indices into the grid of its `sheet`.

    `against_rest` is the peak without the offset of the stable area. A zone is `masked` if only that is significant,
    since the error of the registration is as large as the movement.
    """

    sheet: str
    cells: Array
    area: float
    peak: float
    peak_lod95: float
    peak_cell: int
    mean: float
    volume: float
    volume_lod95: float
    against_rest: float
    limit_reached: str
    masked: bool = False

    @property
    def direction(self) -> str:
        return "towards" if (self.against_rest if self.masked else self.peak) > 0 else "away"


def find_zones(change: Change, brief: Brief | None = None) -> list[Zone]:
    """The zones of all sheets, largest volume first. The `brief` has the limits that they are judged by."""
    zones = [zone for each in change.sheets.values() for zone in _zones_on(each, brief or Brief())]
    return sorted(zones, key=lambda zone: -abs(zone.volume))[:MOST_ZONES]


def _zones_on(change: SheetChange, brief: Brief) -> list[Zone]:
    """The zones of one sheet.

    One unmoved cell in twenty is significant by chance, and such cells come in patches. So a patch is a zone only
    if one of its cells passes the global test by itself. Where something has moved against the rest, the zone is the
    part that has, and not all that an offset makes significant.
    """
    if not change.moved:
        return []
    relative, passing = states(change.against_rest, change.against_rest_lod95), change.chance < LEVEL
    state = change.significant * ((relative == change.significant) | passing)
    zones, zoned, ranks = [], np.zeros(state.size, dtype=bool), brief.ranks(change.frame, change.deformation)
    for cells in _confirmed(change, state, passing):
        zones.append(_zone(change, cells, ranks, change.deformation, change.lod95))
        zoned[cells] = True
    masked = (cells for cells in _confirmed(change, relative, passing) if not zoned[cells].any())
    bands = change.against_rest, change.against_rest_lod95
    return zones + [replace(_zone(change, cells, ranks, *bands), masked=True) for cells in masked]


def _confirmed(change: SheetChange, state: Array, passing: Array) -> list[Array]:
    """The cells of the largest patches of each sign that have a `passing` cell."""
    found = []
    for sign in (1, -1):
        labels = connected(state == sign, change.frame.grid)
        confirmed = np.bincount(labels[passing], minlength=labels.max() + 1) > 0
        patches = groups(np.where((labels > 0) & confirmed[labels], labels, -1).ravel(), 1)
        found += sorted(patches, key=lambda cells: -abs(change.deformation.take(cells).sum()))[:MOST_ZONES]
    return found


def _zone(change: SheetChange, cells: Array, ranks: Array, judged: Array, bars: Array) -> Zone:
    """The peak is sought among the `judged` values."""
    value, lod95 = change.deformation.ravel()[cells], change.lod95.ravel()[cells]
    top = peak_index(judged.take(cells), bars.take(cells), ranks.take(cells))
    area = float(change.frame.cell_areas.ravel()[cells].sum(dtype=float))
    volume, own, shared = change.volume(cells)
    volume_lod95 = Z95 * float(np.hypot(own, shared))
    return Zone(
        change.frame.name,
        cells,
        area,
        float(value[top]),
        float(lod95[top]),
        int(cells[top]),
        volume / area,
        volume,
        volume_lod95,
        float(change.against_rest.flat[cells[top]]),
        STATES[ranks.flat[cells[top]]],
    )


def connected(mask: Array, grid: Grid) -> Array:
    """Labels of the connected parts, 0 elsewhere. Parts join across a tube's seam."""
    labels, count = ndimage.label(mask)
    if not grid.periodic:
        return labels
    touching = mask[:, 0] & mask[:, -1]
    joins = sparse.coo_matrix((np.ones(touching.sum()), (labels[touching, 0], labels[touching, -1])), (count + 1,) * 2)
    return csgraph.connected_components(joins, directed=False)[1][labels]
