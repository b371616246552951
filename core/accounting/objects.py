"""The objects that stand in one epoch only, and the cells that they hide."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..base.progress import together
from ..epochs.surface import Surface
from ..sites.facets import Facets
from ..sites.objects import box_of, find_bodies
from ..sites.outline import NO_SHEET, outlines_of
from ..sites.ownership import lying_on
from ..sites.regions import groups, joined

#: The other epoch must have seen the surface behind this share of an object, or the object may have been there too.
SEEN_BEHIND = 0.3
MOST_OBJECTS = 500
EPOCHS = "earlier", "later"


@dataclass(frozen=True, eq=False)
class SiteObject:
    """A thing that only the "earlier" or the "later" `epoch` shows: its facets, and the place of each one's sheet."""

    epoch: str
    facets: Facets
    owner: Array

    @property
    def box(self) -> tuple[Array, Array]:
        """The world centre of what was scanned of it, and its length, width and height, in metres."""
        return box_of(self.facets)


def objects_between(earlier: Surface, later: Surface) -> list[SiteObject]:
    """The objects of each epoch that stand where the other shows open space."""
    epochs, owners = (earlier, later), [earlier.owner, later.owner]

    def look() -> list[list[Array]]:
        return together(*(partial(_only_in, epochs[k], epochs[1 - k], owners[1 - k], k == 0) for k in (0, 1)))

    if all(found := look()):  # the wall that a van has uncovered is no object, so look again without the van
        owners = [
            np.where(np.isin(np.arange(len(own)), np.concatenate(each)), NO_SHEET, own)
            for own, each in zip(owners, found)
        ]
        found = look()
    return [
        SiteObject(name, epoch.facets[each], epoch.owner[each])
        for name, epoch, bodies in zip(EPOCHS, epochs, found)
        for each in bodies
    ]


def _only_in(own: Surface, other: Surface, owner: Array, gone: bool) -> list[Array]:
    """The facets of each object in one epoch, against the `other` epoch's facets that have an `owner`."""
    facets, outlines = own.facets, outlines_of(other.site.frames, other.facets, owner)
    # The side of a van that has left is a sheet of which the other epoch has strays at most.
    outlines = {k: each for k, each in outlines.items() if each.size > own.site.outlines[k].size / 3}
    lying = lying_on(facets, outlines)[0]
    loose = lying == NO_SHEET
    loose[loose] = ~facets[loose].shared_with(other.facets)
    bodies = find_bodies(facets, lying, loose, outlines, gone)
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
            own = frame.grid.cell(u[inside], v[inside])
            hidden |= frame.grid.around(own, int(np.median(each.facets.radius) / frame.cell) + 1)
    return hidden
