"""Which sheet owns a point. Plants, poles, mixed pixels and objects belong to none."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.progress import Progress
from ..frames.frame import SheetFrame
from ..splines.grid import ratio
from .facets import Facets, cube_means
from .objects import ON_WALL, find_bodies
from .outline import NO_SHEET, SIDE, TOLERANCE, Outline, outlines_of
from .regions import smooth_regions
from .site import Site


def lying_on(facets: Facets, outlines: Mapping[int, Outline]) -> tuple[Array, Array]:
    """For each facet: the sheet on which it lies, or none; and the number of sheets within a spacing of it."""
    owner, least, beside = np.full(len(facets), NO_SHEET), np.full(len(facets), np.inf), np.zeros(len(facets), int)
    for k, outline in outlines.items():
        found = outline.against(facets.centres, outline.size / 2 + 2 * facets.spacing)
        beside[found.index] += np.hypot(found.beyond, found.gap) <= facets.spacing
        misfit = found.misfit
        on = (found.beyond == 0) & (found.gap <= outline.size / 2) & (misfit < least[found.index])
        normals = facets.normals[found.index[on]]
        on[on] = ~normals.any(axis=1) | (outline.facing(found.uv[:, on], normals) >= SIDE)
        owner[found.index[on]], least[found.index[on]] = k, misfit[on]
    return owner, beside


@dataclass(frozen=True, eq=False)
class Ownership:
    """The sheet of each of an epoch's facets. Near a crease or a rim, facets are `contested`.

    A sheet that is `alone` in its site gets all but objects and the sides of steps, and rejects clutter itself.
    """

    frames: list[SheetFrame]
    facets: Facets
    owner: Array
    contested: Array

    @classmethod
    def of(cls, facets: Facets, site: Site, progress: Progress) -> Ownership:
        """Facets off every sheet are a change of one, unless they are an object or the site had them too."""
        owner, beside = lying_on(facets, site.outlines)
        progress()
        loose = owner == NO_SHEET
        changed = loose & (not site.several)
        for body in find_bodies(facets, owner, loose, site.outlines, ON_WALL):
            changed[body.facets] = not (body.object or (body.afloat and site.several))
        progress()
        if site.several and site.facets:
            changed &= facets.flat
            changed[changed] = ~facets[changed].shared_with(site.facets[site.owner == NO_SHEET])
        owner[changed] = _faced(facets[changed], site.outlines, not site.several)
        return cls(site.frames, facets, owner, (beside > 1) | ((owner == NO_SHEET) & (beside > 0)))

    @property
    def alone(self) -> bool:
        return len(self.frames) == 1

    @cached_property
    def outlines(self) -> dict[int, Outline]:
        """The sheets as this epoch shows them."""
        return outlines_of(self.frames, self.facets[self.facets.flat], self.owner[self.facets.flat])

    @property
    def takes_all(self) -> bool:
        """Whether the site's only sheet gets every point."""
        return self.alone and not np.any(self.owner == NO_SHEET)

    def __call__(self, xyz: Array) -> Array:
        """The sheet of each world point, for points of shape (3, n)."""
        facets = self.facets
        centres, _, cube = cube_means(xyz.T, facets.spacing)
        distance, facet = facets.tree.query(centres)
        known = self.alone | (distance <= facets.radius[facet])
        owner = np.where(known, self.owner[facet], NO_SHEET)[cube]
        unsure = np.flatnonzero((self.contested[facet] | ~known)[cube])
        owner[unsure] = self._nearest(xyz[:, unsure].T)
        return owner

    def _nearest(self, points: Array) -> Array:
        """The sheet on which each point lies, unless another lies about as near."""
        spacing, owner = self.facets.spacing, np.full(len(points), NO_SHEET)
        least, second = np.full((2, len(points)), np.inf)
        for k, outline in self.outlines.items():
            found = outline.against(points, 3 * spacing)
            on = (found.beyond == 0) & (found.gap <= spacing)
            index, misfit = found.index[on], found.misfit[on]
            owner[index[misfit < least[index]]] = k
            second[index] = np.minimum(second[index], np.maximum(misfit, least[index]))
            least[index] = np.minimum(least[index], misfit)
        return np.where(second > least + TOLERANCE * spacing, owner, NO_SHEET)


def _faced(facets: Facets, outlines: Mapping[int, Outline], alone: bool) -> Array:
    """For facets of a surface that has changed: the sheet that each smooth part of it is near to and faces.

    So a heap against a wall belongs to the ground, and the sides of a pit to no sheet.
    """
    owner, least = np.full(len(facets), 0 if alone else NO_SHEET), np.full(len(facets), np.inf)
    part = smooth_regions(facets, facets.links()) if len(facets) else owner
    for k, outline in outlines.items():
        found = outline.against(facets.centres, outline.size, deep=True)
        index, misfit = found.index[found.inside], found.misfit[found.inside]
        facing = outline.facing(found.uv[:, found.inside], facets.normals[index])
        cost = ratio(np.bincount(part[index], misfit), np.bincount(part[index], facing**2 + 0.2))[part[index]]
        better = (cost < least[index]) & (alone | (misfit <= outline.size) | (found.height[found.inside] < 0))
        is_side = facets.flat[index] & (facing < SIDE)
        owner[index[better]], least[index[better]] = np.where(is_side, NO_SHEET, k)[better], cost[better]
    return owner
