"""Connected areas of significant change."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from ..base.arrays import Array
from ..deformation.change import Change, SheetChange
from ..deformation.local import threshold
from ..deformation.significance import Z95
from ..splines.grid import Grid, ratio

MOST_ZONES = 1000
#: The level of the test of a patch. It is so low because the data themselves gave the patch its outline.
FALSE_ZONE = 1e-5


@dataclass(frozen=True, eq=False)
class Zone:
    """One area that moved one way, in metres. `cells` are flat indices into the grid of its `sheet`."""

    sheet: str
    cells: Array
    area: float
    peak: float
    peak_lod95: float
    peak_cell: int
    mean: float
    volume: float
    volume_lod95: float

    @property
    def direction(self) -> str:
        return "towards" if self.peak > 0 else "away"


def find_zones(change: Change) -> list[Zone]:
    """The zones of all sheets, largest volume first."""
    zones = [zone for each in change.sheets.values() for zone in _zones_on(each)]
    return sorted(zones, key=lambda zone: -abs(zone.volume))[:MOST_ZONES]


def _zones_on(change: SheetChange) -> list[Zone]:
    """The zones of one sheet.

    One unmoved cell in twenty is significant by chance, and such cells come in patches. So a patch is
    a zone only if its raw differences stand out among all patches of its size that noise could make.
    """
    observations, grid = change.observations, change.frame.grid
    zones, measured = [], int(observations.measured.sum())
    for sign in (1, -1) if change.moved else ():
        labels = connected(change.significant == sign, grid).ravel()
        cells = np.flatnonzero(labels)
        cells = cells[np.argsort(labels[cells], kind="stable")]
        label, weight = labels[cells], observations.weight.ravel()[cells]
        size, total = np.bincount(label), np.bincount(label, weight)
        mean = ratio(np.bincount(label, weight * observations.value.ravel()[cells]), total)
        shared = ratio(np.bincount(label, change.datum_variance.ravel()[cells]), size)
        # A faint rim dilutes the mean of a strong core, so the core may vouch for the whole.
        strongest = np.zeros(len(size))
        np.maximum.at(strongest, label, np.abs(change.deformation.ravel()[cells]) / change.lod95.ravel()[cells] * Z95)
        score = sign * mean / np.sqrt(change.field.noise.of_mean(total, size) + shared)
        stands_out = (score > threshold(measured / np.maximum(size, 1), FALSE_ZONE)) | (strongest > threshold(measured))
        confirmed = np.flatnonzero((size >= 3) & stands_out)
        starts = np.cumsum(size) - size
        for each in confirmed[np.argsort(-size[confirmed] * np.abs(mean[confirmed]))][:MOST_ZONES]:
            zones.append(_zone(change, cells[starts[each] : starts[each] + size[each]]))
    return zones


def _zone(change: SheetChange, cells: Array) -> Zone:
    value, lod95 = change.deformation.ravel()[cells], change.lod95.ravel()[cells]
    # The largest certain value: the plain maximum would pick the noisiest cell.
    top = int(np.argmax(np.abs(value) - lod95))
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
    )


def connected(mask: Array, grid: Grid) -> Array:
    """Labels of the connected parts, 0 elsewhere. Parts join across a tube's seam."""
    labels, count = ndimage.label(mask)
    if not grid.periodic:
        return labels
    touching = mask[:, 0] & mask[:, -1]
    joins = sparse.coo_matrix((np.ones(touching.sum()), (labels[touching, 0], labels[touching, -1])), (count + 1,) * 2)
    return csgraph.connected_components(joins, directed=False)[1][labels]
