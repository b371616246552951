"""How well two scans agree under a pose, and whether one pose is clearly better than another.

The area that matches says little, since any level ground matches any other. So two poses are compared where both put a
facet over the other scan, and only as far as the misfit there exceeds the scans' own roughness.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, rms
from ..base.poses import posed
from ..frames.plane import dot
from ..sites.facets import Facets
from ..splines.grid import ratio
from .distortion import without_dome
from .matching import ALIKE, FITTING

#: So many facets of each scan are witnesses, and each is heard together with so many of its neighbours.
WITNESSES, NEIGHBOURS = 2500, 10
#: A witness looks so many facets far for the other scan. A gap of more than the second number is no worse for its size.
REACH, FAR = 15.0, 4.0
#: A facet is on the rim if the middle of its neighbours lies this share of their distance to one side. For a half
#: disc, the share is 0.64.
RIM = 0.32
#: A deformation is smooth, so only this share of a gap that its neighbours have too is misfit.
SMOOTH = 0.2
#: A neighbourhood prefers a pose as far as the mean logarithm of the ratio of the squared misfits is above this.
PREFERS = 0.7
#: A pose beats another if its votes are so many times the other's, and so many besides.
OUTVOTES, LEAD = 2.0, 0.04
#: A contradiction weighs as much as so many matches.
CONTRADICTION = 2.0
#: Under a pose that fits, the scans agree closely on this share of them.
LEAST_CLOSE = 0.12
#: And the best-fitting gaps are within so many times the roughness. Surface that faces a second way adds to that.
ON_ONE_SHEET, AT_CORNERS = 0.65, 10.0
#: A facet is steep if the vertical part of its normal is below this.
STEEP = 0.8
#: The outlines of the scans fit better if they share that much more.
WIDER = 0.02


def _extent(facets: Facets, numbers: Array) -> Array:
    """How far some facets stand for their surface. Between distant scan lines that is as far as their neighbours."""
    return np.maximum(np.maximum(np.sqrt(facets.areas[numbers]), facets.radius[numbers] / 2), facets.spacing)


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Some `facets` of a `whole` scan, and for each the numbers of its `neighbours` among them."""

    whole: Facets
    facets: Facets
    neighbours: Array

    @classmethod
    def of(cls, whole: Facets, count: int = WITNESSES) -> Witnesses:
        facets = whole.some(count)
        return cls(whole, facets, cKDTree(facets.centres).query(facets.centres, NEIGHBOURS)[1])

    def roughness(self, places: Array) -> Array:
        """The mean square distance of some of the scan's facets from the planes of those round them."""
        whole, other = self.whole, self.whole.tree.query(places, 4)[1]
        squares = dot(whole.normals[other], places[:, None] - whole.centres[other]) ** 2
        return squares.mean(axis=1) + (whole.spacing / 700) ** 2

    def on_the_rim(self, numbers: Array) -> Array:
        """Whether the scan ends at each of these of its facets."""
        centres, normals = self.whole.centres[numbers], self.whole.normals[numbers]
        distances, others = self.whole.tree.query(centres, NEIGHBOURS)
        middle = self.whole.centres[others].mean(axis=1) - centres
        return dot(middle, middle) - dot(middle, normals) ** 2 > (RIM * distances.mean(axis=1)) ** 2

    def in_plan(self, points: Array) -> Array:
        """Whether the scan has a facet above or below each point."""
        distance, nearest = self._plan.query(points[:, :2])
        return distance < _extent(self.whole, nearest)

    @cached_property
    def _plan(self) -> cKDTree:
        return cKDTree(self.whole.centres[:, :2], balanced_tree=False)

    @cached_property
    def own_roughness(self) -> Array:
        return self.roughness(self.facets.centres)


@dataclass(frozen=True, eq=False)
class Testimony:
    """What the `witnesses` of one scan find in the `other`: the facet that is `nearest`, and the `gap` to its plane.

    A witness is `covered` if it lies over that facet and not beside it, and `matched` if it also lies on it. A gap
    to the rim of the other scan, from beyond its outline in plan, is none: the surface may turn where that scan ends.
    """

    witnesses: Witnesses
    other: Witnesses
    nearest: Array
    gap: Array
    covered: Array
    matched: Array

    @classmethod
    def of(cls, witnesses: Witnesses, other: Witnesses, pose: Array, domed: bool) -> Testimony:
        points, target = posed(witnesses.facets.centres, pose), other.whole
        distance, nearest = target.nearest(points, REACH * target.spacing)
        normals = target.normals[nearest]
        gap = dot(normals, points - target.centres[nearest])
        covered = distance**2 - gap**2 < _extent(target, nearest) ** 2 + (gap / 3) ** 2
        if domed:
            arms = points - points.mean(axis=0)
            gap = without_dome(arms / rms(arms), normals, gap, covered)
        apart = np.flatnonzero(covered & (np.abs(gap) > target.spacing / 2))
        covered[apart] = other.in_plan(points[apart]) | ~other.on_the_rim(nearest[apart])
        alike = np.abs(dot(normals, witnesses.facets.normals @ pose[:3, :3].T)) > ALIKE
        return cls(witnesses, other, nearest, gap, covered, covered & alike & (np.abs(gap) < target.spacing))

    @property
    def contradicted(self) -> Array:
        return self.covered & (np.abs(self.gap) >= self.other.whole.spacing)

    @cached_property
    def close(self) -> Array:
        """The matched witnesses round which the scans agree about as well as each does with itself."""
        excess = self._smoothed(np.log1p(self._misfit / (self.witnesses.own_roughness + self._roughness)), self.covered)
        return self.matched & (excess < PREFERS)

    @property
    def scores(self) -> Array:
        """The gaps of the covered witnesses, over the roughness there."""
        return (np.abs(self.gap) / np.sqrt(self.witnesses.own_roughness + self._roughness))[self.covered]

    @property
    def holding(self) -> Array:
        """Those amid others. Two slopes that have slid apart still agree along a line."""
        return self.close[self.witnesses.neighbours].all(axis=1)

    @property
    def upright(self) -> Array:
        """The close ones that are steep. Level ground may be at the same height in two scans by chance."""
        return self.close & (np.abs(self.witnesses.facets.normals[:, 2]) < STEEP)

    def preference(self, rival: Testimony) -> Array:
        """For each witness, by how much its neighbourhood fits better here than under the rival's pose."""
        floor = self.witnesses.own_roughness + np.maximum(self._roughness, rival._roughness)
        logarithm = np.log((rival._misfit + floor) / (self._misfit + floor))
        logarithm *= np.where(logarithm > 0, self.matched, rival.matched)
        return self._smoothed(logarithm, self.covered & rival.covered)

    def _smoothed(self, logarithms: Array, heard: Array) -> Array:
        return (np.clip(logarithms, -6, 6) * heard)[self.witnesses.neighbours].mean(axis=1) * heard

    @cached_property
    def _misfit(self) -> Array:
        """The square of each gap, less most of what its neighbours share."""
        target, around = self.other.whole, self.witnesses.neighbours
        normals, near = target.normals[self.nearest], self.covered & (np.abs(self.gap) < FAR * target.spacing / 2)
        along = dot(normals[around], normals[:, None]) * near[around]
        shared = ratio(np.sum(along * self.gap[around], axis=1), np.sum(along**2, axis=1)) * near
        return np.minimum((self.gap - shared) ** 2 + (SMOOTH * shared) ** 2, (FAR * target.spacing) ** 2)

    @cached_property
    def _roughness(self) -> Array:
        return self.other.roughness(self.other.whole.centres[self.nearest])


@dataclass(frozen=True, eq=False)
class Agreement:
    """What the witnesses of the source and of the target say of a `pose`, which takes the first to the second."""

    pose: Array
    sides: tuple[Testimony, Testimony]

    @classmethod
    def of(cls, target: Witnesses, source: Witnesses, pose: Array, domed: bool = False) -> Agreement:
        """If one scan may be `domed`, that much of the gaps is no disagreement."""
        back = np.linalg.inv(pose)
        return cls(pose, (Testimony.of(source, target, pose, domed), Testimony.of(target, source, back, domed)))

    def share(self, kind: str) -> float:
        """The share of the witnesses for which one of the properties of a `Testimony` holds."""
        return float(np.mean([getattr(each, kind).mean() for each in self.sides]))

    @cached_property
    def merit(self) -> float:
        """It is positive if the scans mostly agree where they overlap."""
        return self.share("matched") - CONTRADICTION * self.share("contradicted")

    @cached_property
    def outline(self) -> float:
        """The share of the witnesses that lie within the other scan's outline in plan."""
        sides = zip(self.sides, (self.pose, np.linalg.inv(self.pose)))
        return float(np.mean([x.other.in_plan(posed(x.witnesses.facets.centres, pose)).mean() for x, pose in sides]))

    def firmness(self, kind: str = "matched") -> float:
        """The share of the target that is of this kind and shows a shift, in the direction that shows least."""
        return float(self._facing(kind)[0]) / len(self.sides[1].gap)

    @property
    def fits(self) -> bool:
        """Whether the pose can be right at all.

        Smooth ground is much like other smooth ground, so the fewer ways the overlap faces, the better it has to agree.
        """
        if self.merit <= 0 or self.share("close") < LEAST_CLOSE:
            return False
        facing, gaps = self._facing("matched"), np.concatenate([each.scores for each in self.sides])
        return bool(np.quantile(gaps, FITTING) < ON_ONE_SHEET + AT_CORNERS * facing[1] / (facing.sum() + 1e-9))

    def _facing(self, kind: str) -> Array:
        side = self.sides[1]
        normals = side.witnesses.facets.normals[getattr(side, kind)]
        return np.linalg.eigvalsh(normals.T @ normals)

    def votes(self, rival: Agreement) -> tuple[float, float]:
        """The mean preference of the witnesses for this pose, and for the rival."""
        preference = np.concatenate([own.preference(other) for own, other in zip(self.sides, rival.sides)])
        return float(np.maximum(preference - PREFERS, 0).mean()), float(np.maximum(-preference - PREFERS, 0).mean())

    def beats(self, rival: Agreement, lead: float = LEAD) -> bool:
        """Having fewer contradictions counts too, but hardly if that comes of overlapping less."""
        own, other = self.votes(rival)
        fewer = CONTRADICTION * (rival.share("contradicted") - self.share("contradicted"))
        overlap = min(self.share("matched") / (rival.share("matched") + 1e-9), 1)
        return own + max(fewer, 0) * overlap**2 > OUTVOTES * other + lead
