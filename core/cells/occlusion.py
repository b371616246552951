"""The objects that stand in one epoch only, the cells that they hide, and cells that show two surfaces."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..base.progress import together
from ..epochs.surface import Surface
from ..sites.facets import Facets
from ..sites.objects import ON_GROUND, find_bodies
from ..sites.outline import NO_SHEET, outlines_of
from ..sites.ownership import lying_on
from ..sites.regions import groups, joined
from ..splines.grid import ratio
from .observations import Observations

#: The other epoch must have seen the surface behind this share of an object, or the object may have been there too.
SEEN_BEHIND = 0.3
MOST_OBJECTS = 500


@dataclass(frozen=True, eq=False)
class SiteObject:
    """A thing that only the "earlier" or the "later" `epoch` shows: its facets, and the place of each one's sheet."""

    epoch: str
    facets: Facets
    owner: Array

    @property
    def box(self) -> tuple[Array, Array]:
        """The world centre of what was scanned of it, and its length, width and height, in metres."""
        points, angles = self.facets.centres, np.radians(np.arange(0, 180, 2))
        along = np.array([np.cos(angles), np.sin(angles)])
        low, high = np.quantile((points[:, :2] - points[0, :2]) @ along, [0.01, 0.99], axis=0)
        first = int(np.argmin((high - low) + np.roll(high - low, len(angles) // 2)))
        axes = [first, (first + len(angles) // 2) % len(angles)]
        plan = points[0, :2] + along[:, axes] @ (low + high)[axes] / 2
        bottom, top = points[:, 2].min(), points[:, 2].max()
        sides = sorted((high - low)[axes], reverse=True)
        return np.array([*plan, (bottom + top) / 2]), np.array([*sides, top - bottom]) + self.facets.spacing / 2


def objects_between(earlier: Surface, later: Surface) -> list[SiteObject]:
    """The objects of each epoch that stand where the other shows open space, largest first."""
    epochs, owners = (earlier, later), [earlier.owner, later.owner]
    found = together(*(partial(_only_in, epochs[k], epochs[1 - k], owners[1 - k]) for k in (0, 1)))
    if all(found):  # the wall that a van has uncovered is no object, so look again without the van
        owners = [
            np.where(np.isin(np.arange(len(own)), np.concatenate(each)), NO_SHEET, own)
            for own, each in zip(owners, found)
        ]
        found = together(*(partial(_only_in, epochs[k], epochs[1 - k], owners[1 - k]) for k in (0, 1)))
    objects = [
        SiteObject(name, epoch.facets[each], epoch.owner[each])
        for name, epoch, bodies in zip(("earlier", "later"), epochs, found)
        for each in bodies
    ]
    return sorted(objects, key=lambda each: -each.facets.areas.sum())


def _only_in(own: Surface, other: Surface, owner: Array) -> list[Array]:
    """The facets of each object in one epoch, against the `other` epoch's facets that have an `owner`."""
    facets, outlines = own.facets, outlines_of(other.site.frames, other.facets, owner)
    lying = lying_on(facets, outlines)[0]
    loose = lying == NO_SHEET
    loose[loose] = ~facets[loose].shared_with(other.facets)
    bodies = find_bodies(facets, lying, loose, outlines, ON_GROUND)
    return _reunited(facets, [each.facets for each in bodies if each.object and each.seen_behind >= SEEN_BEHIND])


def _reunited(facets: Facets, parts: list[Array]) -> list[Array]:
    """Join the parts of an object that a shadow has parted: those that are close together for their size."""
    parts = sorted(parts, key=len, reverse=True)[:MOST_OBJECTS]
    points = [facets.centres[each[:: len(each) // 300 + 1]] for each in parts]
    sizes, trees = [np.linalg.norm(np.ptp(each, axis=0)) for each in points], [cKDTree(each) for each in points]
    close = [
        (a, b)
        for a, b in itertools.combinations(range(len(parts)), 2)
        if trees[a].count_neighbors(trees[b], min(sizes[a], sizes[b]) / 4)
    ]
    first, second = np.array(close, dtype=int).reshape(-1, 2).T
    return [np.concatenate([parts[k] for k in each]) for each in groups(joined(first, second, len(parts)), 1)]


def hidden_cells(objects: list[SiteObject], surface: Surface, name: str) -> Array:
    """The cells of one sheet that hold points of the objects, with a margin."""
    frame, place = surface.site.sheets[name], surface.site.number(name) - 1
    hidden = np.zeros(frame.grid.shape, dtype=bool)
    for each in objects:
        u, v, _ = frame.project(each.facets.centres[each.owner == place].T)
        if (inside := frame.grid.contains(u, v)).any():
            own = np.zeros(frame.grid.shape, dtype=bool)
            own.flat[frame.grid.cell(u[inside], v[inside])] = True
            hidden |= frame.grid.grown(own, int(np.median(each.facets.radius) / frame.cell) + 1)
    return hidden


def layered_cells(earlier: Surface, later: Surface, name: str, observed: Observations) -> Array:
    """The patches of one sheet whose large difference is between two things that both epochs show.

    A surface that has really moved has left its old place, and stands where there was nothing. If the later
    cloud still has points in the old place, or the earlier had some in the new, the epochs merely hit
    different layers there, such as a beam and the ceiling above it. A patch that has a core is judged there,
    since the rim of a small pit is close to its old place too.
    """
    before, spacing = earlier.sheets[name], earlier.facets.spacing
    labels = ndimage.label((np.abs(observed.value) > spacing) & (observed.weight > 0))[0]
    grid, inner = observed.grid, observed.grid.window_sum(labels > 0, 3) > 7.5
    cored = np.bincount(labels[inner], minlength=labels.max() + 1)[labels] > 0
    judged = (labels > 0) & (inner | ~cored)
    cells = np.flatnonzero(judged)
    layered = np.zeros(len(cells), dtype=bool)
    for own, other in ((before, later.facets), (later.sheets[name], earlier.facets)) if len(cells) else ():
        distance, nearest = other.tree.query(own.mean_points(cells).T)
        near = distance < np.minimum(0.5 * np.abs(observed.value.take(cells)), 1.2 * np.sqrt(other.areas[nearest]))
        u, v, _ = np.nan_to_num(before.frame.project(other.centres[nearest].T))
        layered |= near & (judged.take(grid.cell(u, v)) | ~cored.take(cells))
    patch = labels.take(cells)
    return (ratio(np.bincount(patch, layered, 1), np.bincount(patch, minlength=1)) >= 0.5)[labels]
