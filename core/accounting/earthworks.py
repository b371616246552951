"""The volume of a deep cut or a high fill that spans several sheets of ground, or a curved one.

The normals of such sheets cross or part, so their cells count some of the space twice and some not at all. Ground has
one level at each place in plan. So that volume is taken between two triangulations of the facets, and is shared out
among the cells.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial import QhullError, cKDTree

from ..base.arrays import Array
from ..base.progress import in_threads
from ..cells.observations import Observations
from ..epochs.surface import Surface
from ..frames.plane import PlaneBase
from ..sites.objects import STEEP
from ..splines.grid import Grid, ratio
from .unmatched import Unmatched

MOST_CELLS, MOST_FACETS = 250_000, 60_000
#: Ground is in two storeys if more than this share of its facets have another above or below them.
STOREYS = 0.05


def levelled(
    earlier: Surface, later: Surface, observations: Mapping[str, Observations], left: list[Unmatched]
) -> tuple[dict[str, Observations], list[Unmatched]]:
    """The observations with the `widening` that gives each earthwork its volume, and what is `left` beside those."""
    spacing, frames, observed = earlier.facets.spacing, earlier.site.frames, dict(observations)
    grounds = [k for k, each in enumerate(frames) if each.ground]
    if len(grounds) == 1 and isinstance(frames[grounds[0]].base, PlaneBase):
        return observed, left
    values = {name: _filled(each) for name, each in observed.items() if each.deep(spacing).any()}
    deep = {name: np.flatnonzero(np.abs(each) > spacing / 2) for name, each in values.items()}
    if not any(earlier.site.sheets[name].ground for name in deep):
        return observed, left
    middles = {name: _middles(earlier, name, observed[name], cells) for name, cells in deep.items()}
    plan = np.concatenate(list(middles.values()))
    reach = 2 * max(float(np.abs(values[name].take(cells)).max()) for name, cells in deep.items()) + 4 * spacing
    low, extent = plan.min(axis=0) - reach, np.ptp(plan, axis=0) + 2 * reach
    grid = Grid(tuple(low), tuple(extent), (1, 1)).about(min(4 * extent.prod() / spacing**2, MOST_CELLS))
    after, before = in_threads(lambda epoch: _levels(epoch, grounds, grid), (later, earlier))
    rise = np.nan_to_num(after - before)
    for sign in (1, -1):
        works = grid.connected(grid.grown(sign * rise > spacing / 2, 2))
        true = np.bincount(works.ravel(), (rise * (sign * rise > spacing / 2)).ravel()) * np.prod(grid.step)
        work = {
            name: works.take(grid.cell(*middles[name].T)) * (sign * values[name].take(cells) > 0)
            for name, cells in deep.items()
        }
        counted = sum(
            np.bincount(work[name], (values[name] * earlier.site.sheets[name].cell_areas).take(cells), len(true))
            for name, cells in deep.items()
        )
        factor = ratio(sign * true, sign * np.asarray(counted))
        known = (factor > 1 / 3) & (factor < 3) & (np.arange(len(true)) > 0)
        for name, cells in deep.items():
            widening = np.full(observed[name].grid.shape, observed[name].widening, dtype=np.float32)
            widening.flat[cells[known[work[name]]]] = factor[work[name]][known[work[name]]]
            observed[name] = replace(observed[name], widening=widening)
        left = [x[~(known[works.take(grid.cell(*x.facets.centres.T[:2]))] & np.isin(x.owner, grounds))] for x in left]
    return observed, left


def _filled(observed: Observations) -> Array:
    """The differences, in which a measured cell without points takes that of the nearest, much as the map will."""
    nearest = ndimage.distance_transform_edt(observed.weight == 0, return_distances=False, return_indices=True)
    return observed.value[tuple(nearest)] * observed.measured


def _middles(earlier: Surface, name: str, observed: Observations, cells: Array) -> Array:
    """The places in plan that lie half way between the two surfaces."""
    u, v = earlier.sheets[name].place_of(cells)[3:]
    return earlier.site.sheets[name].place(u, v, observed.shape.take(cells))[:2].T


def _levels(epoch: Surface, grounds: list[int], grid: Grid) -> Array:
    """The level of the ground in each cell of a grid in plan, or NaN."""
    from scipy.interpolate import LinearNDInterpolator  # slow to import, and most sites do without

    facets = epoch.facets
    own = np.isin(epoch.owner, grounds) & (np.abs(facets.normals[:, 2]) > STEEP) & grid.contains(*facets.centres.T[:2])
    points = facets.centres[own][:: np.count_nonzero(own) // MOST_FACETS + 1] - [*grid.origin, 0]
    nothing = np.full(grid.shape, np.nan)
    if len(points) < 4:
        return nothing
    distance, nearest = cKDTree(points[:, :2]).query(points[:, :2], [2])
    if np.mean(np.abs(points[nearest[:, 0], 2] - points[:, 2]) > 2 * (distance[:, 0] + facets.spacing)) > STOREYS:
        return nothing
    try:
        levels = LinearNDInterpolator(points[:, :2], points[:, 2])
    except QhullError:
        return nothing
    return levels(*np.meshgrid(*(grid.centres(axis) - grid.origin[axis] for axis in (0, 1)), indexing="ij"))
