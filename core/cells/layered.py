"""The cells in which two epochs show different surfaces, neither of which has moved."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..base.arrays import Array
from ..epochs.surface import Surface
from ..frames.plane import dot
from ..splines.grid import ratio
from .observations import Observations


def layered_cells(earlier: Surface, later: Surface, name: str, observed: Observations) -> Array:
    """The patches of one sheet whose large difference is between two things that both epochs show.

    A surface that has really moved has left its old place, and stands where there was nothing. If the later
    cloud still has points in the old place, or the earlier had some in the new, the epochs merely hit
    different layers there, such as a beam and the ceiling above it. A patch that has a core is judged there,
    since the rim of a small pit is close to its old place too.
    """
    before, spacing = earlier.sheets[name], earlier.facets.spacing
    labels = ndimage.label(observed.deep(spacing))[0]
    grid, inner = observed.grid, observed.grid.window_sum(labels > 0, 3) > 7.5
    cored = np.bincount(labels[inner], minlength=labels.max() + 1)[labels] > 0
    judged = (labels > 0) & (inner | ~cored)
    cells = np.flatnonzero(judged)
    layered = np.zeros(len(cells), dtype=bool)
    for own, epoch in ((before, later), (later.sheets[name], earlier)) if len(cells) else ():
        other, points = epoch.facets, own.mean_points(cells).T
        distance, nearest = other.tree.query(points)
        near = distance < np.minimum(0.5 * np.abs(observed.value.take(cells)), 1.2 * np.sqrt(other.areas[nearest]))
        facing = epoch.site.open_normals(other.centres[nearest[near]], epoch.owner[nearest[near]])
        near[near] = dot(facing, own.frame.normals_at(points[near])) > -0.5  # the back of a wall is not its front
        u, v, _ = np.nan_to_num(before.frame.project(other.centres[nearest].T))
        layered |= near & (judged.take(grid.cell(u, v)) | ~cored.take(cells))
    patch = labels.take(cells)
    return (ratio(np.bincount(patch, layered, 1), np.bincount(patch, minlength=1)) >= 0.5)[labels]
