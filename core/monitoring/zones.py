"""Connected areas of significant change, and the user's warning and alarm limits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from ..base.arrays import Array
from ..deformation.local import threshold
from ..splines.grid import Grid, ratio

if TYPE_CHECKING:
    from ..deformation.comparison import Comparison

MOST_ZONES = 1000
#: The level of the test of a patch. It is so low because the data themselves gave the patch its outline.
FALSE_ZONE = 1e-5


@dataclass(frozen=True)
class Limits:
    """Sizes of change in metres that matter to the client, whether or not they are significant."""

    warning: float | None = None
    alarm: float | None = None

    def reached(self, change: float) -> str:
        """The highest limit that a change reaches: "alarm", "warning" or "none"."""
        reached = (
            name for name, limit in (("alarm", self.alarm), ("warning", self.warning)) if limit and abs(change) >= limit
        )
        return next(reached, "none")


@dataclass(frozen=True, eq=False)
class Zone:
    """One area that moved one way, in metres. `cells` are flat indices into the frame's grid."""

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


def find_zones(comparison: Comparison) -> list[Zone]:
    """The zones, largest volume first.

    One unmoved cell in twenty is significant by chance, and such cells come in patches. So a patch is
    a zone only if its raw differences stand out among all patches of its size that noise could make.
    """
    observations, grid = comparison.observations, comparison.frame.grid
    zones, measured = [], int(observations.measured.sum())
    for sign in (1, -1) if comparison.moved else ():
        labels = connected(comparison.significant == sign, grid).ravel()
        cells = np.flatnonzero(labels)
        cells = cells[np.argsort(labels[cells], kind="stable")]
        label, weight = labels[cells], observations.weight.ravel()[cells]
        size, total = np.bincount(label), np.bincount(label, weight)
        mean = ratio(np.bincount(label, weight * observations.value.ravel()[cells]), total)
        shared = ratio(np.bincount(label, comparison.datum_variance.ravel()[cells]), size)
        # A faint rim dilutes the mean of a strong core, so the core may vouch for the whole.
        strongest = np.zeros(len(size))
        np.maximum.at(
            strongest, label, np.abs(comparison.deformation.ravel()[cells]) / comparison.lod95.ravel()[cells] * 1.96
        )
        score = sign * mean / np.sqrt(comparison.field.noise.of_mean(total, size) + shared)
        stands_out = (score > threshold(measured / np.maximum(size, 1), FALSE_ZONE)) | (strongest > threshold(measured))
        confirmed = np.flatnonzero((size >= 3) & stands_out)
        starts = np.cumsum(size) - size
        for each in confirmed[np.argsort(-size[confirmed] * np.abs(mean[confirmed]))][:MOST_ZONES]:
            zones.append(_zone(comparison, cells[starts[each] : starts[each] + size[each]]))
    return sorted(zones, key=lambda zone: -abs(zone.volume))[:MOST_ZONES]


def _zone(comparison: Comparison, cells: Array) -> Zone:
    value, lod95 = comparison.deformation.ravel()[cells], comparison.lod95.ravel()[cells]
    # The largest certain value: the plain maximum would pick the noisiest cell.
    top = int(np.argmax(np.abs(value) - lod95))
    area = float(comparison.frame.cell_areas.ravel()[cells].sum(dtype=float))
    volume, volume_lod95 = comparison.volume(cells)
    return Zone(cells, area, float(value[top]), float(lod95[top]), int(cells[top]), volume / area, volume, volume_lod95)


def connected(mask: Array, grid: Grid) -> Array:
    """Labels of the connected parts, 0 elsewhere. Parts join across a tube's seam."""
    labels, count = ndimage.label(mask)
    if not grid.periodic:
        return labels
    touching = mask[:, 0] & mask[:, -1]
    joins = sparse.coo_matrix((np.ones(touching.sum()), (labels[touching, 0], labels[touching, -1])), (count + 1,) * 2)
    return csgraph.connected_components(joins, directed=False)[1][labels]


def outline(zone: Zone, grid: Grid) -> list[list[Array]]:
    """The zone as polygons in (u, v), each a list of rings with its outline first."""
    from contourpy import contour_generator

    row, column = np.divmod(zone.cells, grid.shape[1])
    corner = np.array([row.min() - 1, column.min() - 1])
    mask = np.zeros((np.ptp(column) + 3, np.ptp(row) + 3))
    mask[column - corner[1], row - corner[0]] = 1
    filled: Any = contour_generator(z=mask, fill_type="OuterOffset").filled(0.51, 2)
    return [np.split(grid.origin + (each + corner + 0.5) * grid.step, starts[1:-1]) for each, starts in zip(*filled)]
