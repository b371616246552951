"""Where the members of a site are in a later scan. One that has moved by its thickness lies on its own back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array, in_box
from ..base.progress import Progress
from ..base.sheets import is_member
from ..frames.curved import CurvedBase
from ..frames.frame import SheetFrame
from ..frames.plane import PlaneBase, dot
from .facets import Facets
from .members import Member, find_members
from .outline import NO_SHEET
from .site import Site

#: A member is followed for so many metres.
FARTHEST = 0.5
#: It keeps its direction to within this cosine, and its radius to within this share.
PARALLEL, SAME_RADIUS = 0.98, 0.15
#: At least this share of each lies along the other.
OVERLAP = 0.5
#: A round member is carried back if it has moved by more than this share of its radius.
CARRIED = 0.25


@dataclass(frozen=True, eq=False)
class Followed:
    """A member's `frame`, and its shift across itself, in metres: `start` at u = 0, and `rate` for each metre."""

    frame: SheetFrame
    start: Array
    rate: Array

    def carried_back(self, xyz: Array) -> tuple[Array, Array]:
        """(u, v, offset) of world points without the shift, both of shape (3, n); and their shifts, shape (n, 3)."""
        corner, along_u = (each[0] for each in self.frame.base.geometry(np.zeros(1), np.zeros(1))[:2])
        shifts = self.start + np.outer((xyz.T - self.frame.origin - corner) @ along_u, self.rate)
        return self.frame.project(xyz - shifts.T), shifts

    @property
    def largest(self) -> float:
        ends = self.start + np.outer(self.frame.domain.edges(0), self.rate)
        return float(np.linalg.norm(ends, axis=1).max())

    @property
    def measuring(self) -> SheetFrame:
        """The frame on which to fit it. The normals of a round one miss it once it has left its old place."""
        base = self.frame.base
        if isinstance(base, PlaneBase) or self.largest < CARRIED * self.frame.domain.extent[1] / (2 * np.pi):
            return self.frame
        return replace(self.frame, base=_CarriedBase(base.surface, base.seeds, self))


@dataclass(frozen=True, eq=False)
class _CarriedBase(CurvedBase):
    """A point keeps its place round the member, and its offset includes the shift along the normal there."""

    followed: Followed

    def project(self, xyz: Array) -> Array:
        points, shifts = self.followed.carried_back(xyz + self.followed.frame.origin[:, None])
        points[2] += dot(self.geometry(*np.nan_to_num(points[:2]))[3], shifts)
        return points

    def __reduce__(self) -> tuple:
        return _CarriedBase, (self.surface, self.seeds, self.followed)


def members_in(
    site: Site, facets: Facets, loose: Array, sample: Array, facet: Array, progress: Progress
) -> dict[int, Followed]:
    """The site's members in an epoch. They are sought among its `loose` facets near their old places.

    Each point of the `sample`, shape (n, 3), lies in its `facet`.
    """
    places = [k for k, each in enumerate(site.frames) if is_member(each.name)]
    if not (places and site.facets) or facets is site.facets:
        return _follow(site.frames, [])
    ours = np.isin(site.owner, places)
    near = loose & (site.facets[ours].tree.query(facets.centres, distance_upper_bound=2 * FARTHEST)[0] < np.inf)
    found, others = find_members(sample[near[facet]], facets.spacing, progress), site.facets[~ours]
    # What stands where the site had something else is that other thing.
    return _follow(site.frames, [each for each in found if each.facets.shared_with(others).mean() < 0.9])


def nearest_member(members: Mapping[int, Followed], points: Array, reach: float, margin: float = 0.0) -> Array:
    """For world points of shape (n, 3), the nearest member within `reach` that each lies over, or within a `margin`."""
    owner, least = np.full(len(points), NO_SHEET), np.full(len(points), reach)
    for k, member in members.items() if len(points) else ():
        frame, around = member.frame, reach + margin + member.largest
        near = np.flatnonzero(in_box(points, frame.box[0] - around, frame.box[1] + around))
        if not len(near):
            continue
        u, v, offset = member.carried_back(points[near].T)[0]
        nearer = frame.domain.widened(margin).contains(u, v) & (np.abs(offset) < least[near])
        owner[near[nearer]], least[near[nearer]] = k, np.abs(offset[nearer])
    return owner


def _follow(frames: Sequence[SheetFrame], found: Sequence[Member]) -> dict[int, Followed]:
    """Each member of the site, by its place: at the one of those `found` that it has become, or else where it was.

    The sum of the squared shifts is least, which keeps the two faces of a wall in their order.
    """
    followed = {k: Followed(each, np.zeros(3), np.zeros(3)) for k, each in enumerate(frames) if is_member(each.name)}
    tried = [[_shifted(frames[k], each) for each in found] for k in followed]
    costs = np.array([[each.largest**2 if each else 4 * FARTHEST**2 for each in row] for row in tried])
    if not costs.size:
        return followed
    from scipy.optimize import linear_sum_assignment  # slow to import, and most sites do without

    places = list(followed)
    for row, column in zip(*linear_sum_assignment(costs)):
        followed[places[row]] = tried[row][column] or followed[places[row]]
    return followed


def _shifted(frame: SheetFrame, member: Member) -> Followed | None:
    """The frame at a later member, if that is alike and lies along it."""
    form, points, domain = member.form, member.facets.centres, frame.domain
    apart = np.maximum(frame.box[0] - points.max(axis=0), points.min(axis=0) - frame.box[1])
    if domain.periodic != (form.radius is not None) or apart.max() > FARTHEST:
        return None
    ends = frame.middle(domain.edges(0)).T
    way = (ends[1] - ends[0]) / domain.extent[0]
    if form.radius is None:
        u, v, offset = frame.project(points.T)
        alike, inside = abs(form.axis @ frame.normals[0]) > PARALLEL, domain.contains(u, v)
        covered = np.ptp(u[inside]) * np.ptp(v[inside]) / np.prod(domain.extent) if inside.any() else 0
        shifts = np.tile(np.median(offset) * frame.normals[0], (2, 1))
    else:
        u = domain.origin[0] + (points - ends[0]) @ way
        same = abs(2 * np.pi * form.radius / domain.extent[1] - 1) < SAME_RADIUS
        alike, inside = same and abs(form.axis @ way) > PARALLEL, domain.contains(u, u)
        covered = np.ptp(u[inside]) / domain.extent[0] if inside.any() else 0
        shifts = form.centre + np.outer((ends - form.centre) @ way / ((form.axis @ way) or 1), form.axis) - ends
    rate = (shifts[1] - shifts[0]) / domain.extent[0]
    result = Followed(frame, shifts[0] - domain.origin[0] * rate, rate)
    return result if alike and min(inside.mean(), covered) > OVERLAP and result.largest < FARTHEST else None
