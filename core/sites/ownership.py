"""Which sheet owns a point. Plants, wires, mixed pixels and objects belong to none."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.cubes import cube_means
from ..base.progress import Progress
from ..base.sheets import is_member
from ..frames.frame import SheetFrame
from ..frames.plane import dot
from ..splines.grid import ratio
from .facets import Facets
from .following import Followed, members_in, nearest_member
from .objects import find_bodies
from .outline import NO_SHEET, SIDE, TOLERANCE, Outline, outlines_of
from .plates import faces_in_order
from .regions import smooth_regions
from .second_face import SecondFace
from .site import Site

#: What stands off a sheet by fewer facets than this may be relief that is too small for them.
RELIEF = 3.0
#: A body in front of a sheet is a plant if less than this share of its facets are flat.
FOLIAGE = 0.1
#: So many points are looked at for second faces.
SAMPLED = 100_000


def lying_on(facets: Facets, outlines: Mapping[int, Outline], onwards: float = 0.5) -> tuple[Array, Array, Array]:
    """For each facet: its sheet, or none; the number of sheets within a spacing; its height off the nearest.

    A sheet is carried `onwards` by this share of its size.
    """
    off = np.full(len(facets), np.inf)
    owner, least, beside = np.full(len(facets), NO_SHEET), np.full(len(facets), np.inf), np.zeros(len(facets), int)
    for k, outline in outlines.items():
        found = outline.against(facets.centres, onwards * outline.size + 2 * facets.spacing)
        beside[found.index] += found.beyond**2 + found.gap**2 <= facets.spacing**2
        nearer = found.inside & (np.abs(found.beyond) < np.abs(off[found.index]))
        off[found.index[nearer]] = found.beyond[nearer]
        misfit = found.misfit
        on = (found.beyond == 0) & (found.gap <= onwards * outline.size) & (misfit < least[found.index])
        index = found.index[on]
        facing = outline.facing(found.uv.compress(on, axis=1), facets.normals.take(index, axis=0))
        on[on] = ~facets.flat.take(index) | (facing >= SIDE)
        owner[found.index[on]], least[found.index[on]] = k, misfit[on]
    return owner, beside, off


@dataclass(frozen=True, eq=False)
class Ownership:
    """The sheet of each of an epoch's facets. Near a crease or a rim, facets are `contested`.

    The points that no other sheet takes go to the nearest of the `members`. So do those that lie right on one, in the
    facets that are `at_members`, since a facet may hold both faces of a thin wall.
    """

    frames: list[SheetFrame]
    facets: Facets
    owner: Array
    contested: Array
    members: dict[int, Followed]
    at_members: Array
    second_faces: dict[int, SecondFace]

    @classmethod
    def of(cls, facets: Facets, sample: Array, facet: Array, site: Site, progress: Progress) -> Ownership:
        """Facets off every sheet are a change of one, unless they are an object, a plant or were left out before.

        The facets are those of the `sample` of the epoch's points, shape (n, 3), which shows what is too fine for them.
        Each of those points lies in its `facet`.
        """
        owner, beside, height = lying_on(facets, site.outlines)
        progress()
        if site.facets:
            face = faces_in_order(facets, site.facets, site.owner, site.outlines)
            owner = np.where(face == NO_SHEET, owner, face)
        changed = _changed(facets, owner, height, site)
        progress()
        members = members_in(site, facets, owner == NO_SHEET, sample, facet, progress)
        nearest = nearest_member(members, facets.centres, facets.spacing, facets.spacing)
        at_members = nearest != NO_SHEET
        close = np.flatnonzero(changed & at_members)
        across = np.abs(dot(site.open_normals(facets.centres[close], nearest[close]), facets.normals[close])) < SIDE
        changed[close] = across & facets.flat[close]
        owner[changed] = _faced(facets[changed], site.outlines) if site.facets else 0
        contested = (beside > 1) | ((owner == NO_SHEET) & (beside > 0))
        loose = np.flatnonzero(at_members & (owner == NO_SHEET))
        owner[loose] = nearest[loose]
        points, sheet = sample[:SAMPLED], owner[facet[:SAMPLED]]
        faces = {k: SecondFace.of(each, points[sheet == k], facets.spacing) for k, each in site.outlines.items()}
        faces_found = {k: each for k, each in faces.items() if each}
        return cls(site.frames, facets, owner, contested, members, at_members, faces_found)

    @cached_property
    def outlines(self) -> dict[int, Outline]:
        """The sheets as this epoch shows them."""
        return outlines_of(self.frames, self.facets[self.facets.flat], self.owner[self.facets.flat])

    @property
    def takes_all(self) -> bool:
        """Whether the first sheet gets every point."""
        return len(self.frames) == 1 and not (self.owner.any() or self.second_faces)

    def __call__(self, xyz: Array) -> Array:
        """The sheet of each world point, for points of shape (3, n)."""
        facets = self.facets
        centres, _, cube = cube_means(xyz.T, facets.spacing)
        facet, known = facets.holding(centres)
        owner = np.where(known & np.isin(self.owner[facet], self._surfaces), self.owner[facet], NO_SHEET)[cube]
        unsure = np.flatnonzero((self.contested[facet] | ~known)[cube])
        owner[unsure] = self._nearest(xyz[:, unsure].T)
        for k, face in self.second_faces.items():
            own = np.flatnonzero(owner == k)
            owner[own[face.holds(xyz[:, own].T)]] = NO_SHEET
        if self.members:
            left, shared = owner == NO_SHEET, np.flatnonzero((owner != NO_SHEET) & self.at_members[facet][cube])
            owner[left] = nearest_member(self.members, xyz[:, left].T, facets.spacing)
            member = nearest_member(self.members, xyz[:, shared].T, TOLERANCE * facets.spacing)
            owner[shared] = np.where(member == NO_SHEET, owner[shared], member)
        return owner

    @cached_property
    def _surfaces(self) -> list[int]:
        return [k for k, each in enumerate(self.frames) if not is_member(each.name)]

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


def _changed(facets: Facets, owner: Array, height: Array, site: Site) -> Array:
    """The facets without an `owner` that are the change of a sheet. Each has its `height` off the nearest sheet."""
    changed = owner == NO_SHEET
    sides_show = len(site.outlines) > 1  # a scan of one face shows no sides, so there any block looks afloat
    for body in find_bodies(facets, owner, changed.copy(), site.outlines, generous=True):
        changed[body.facets] = not (body.object or (body.afloat and sides_show))
        if facets.flat[body.facets].mean() < FOLIAGE:
            changed[body.facets] &= height[body.facets] < facets.spacing
    if site.facets:
        known = changed & (np.abs(height) > RELIEF * facets.spacing)
        changed[known] = ~facets[known].shared_with(site.facets[~np.isin(site.owner, list(site.outlines))])
    return changed


def _faced(facets: Facets, outlines: Mapping[int, Outline]) -> Array:
    """For facets of a surface that has changed: the sheet that each smooth part of it is near to and faces.

    So a heap against a wall belongs to the ground, and the sides of a pit to no sheet. What lies over no sheet goes to
    the first, which counts it as outside its frame.
    """
    owner, least = np.full(len(facets), 0 if 0 in outlines else NO_SHEET), np.full(len(facets), np.inf)
    part = smooth_regions(facets, facets.links()) if len(facets) else owner
    for k, outline in outlines.items():
        found = outline.against(facets.centres, outline.size, deep=True)
        # A part that continues a sheet, however far, belongs to that sheet, and is no change of another.
        continuing = ratio(*(np.bincount(part[found.index], each) for each in (found.beyond == 0, None))) > 0.9
        tried = found.inside | (continuing := continuing[part[found.index]])
        index, misfit = found.index[tried], np.where(continuing, found.gap / 10, found.misfit)[tried]
        facing = outline.facing(found.uv[:, tried], facets.normals[index])
        cost = ratio(np.bincount(part[index], misfit), np.bincount(part[index], facing**2 + 0.2))[part[index]]
        better = (cost < least[index]) & ((misfit <= outline.size) | (found.height[tried] < 0))
        better &= facets.flat[index] | (misfit < outline.size / 4)  # rubble is small beside the face that it is on
        is_side = facets.flat[index] & (facing < SIDE)
        owner[index[better]], least[index[better]] = np.where(is_side, NO_SHEET, k)[better], cost[better]
    return owner
