"""How well two scans agree under a pose, and whether one pose is clearly better than another.

The area that matches says little, since any level ground matches any other. So two poses are compared where both put a
facet over the other scan, and only as far as the misfit there exceeds the scans' own roughness.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..epochs.motion import posed
from ..frames.plane import dot
from ..sites.facets import Facets
from ..splines.grid import ratio
from .matching import ALIKE

#: So many facets of each scan are witnesses, and each is heard together with so many of its neighbours.
WITNESSES, NEIGHBOURS = 2500, 10
#: A witness looks so many facets far for the other scan. A gap of more than the second number is no worse for its size.
REACH, FAR = 15.0, 4.0
#: A deformation is smooth, so only this share of a gap that its neighbours have too is misfit.
SMOOTH = 0.2
#: A neighbourhood prefers a pose as far as the mean logarithm of the ratio of the squared misfits is above this.
PREFERS = 0.7
#: A pose beats another if its votes are so many times the other's, and so many besides.
MAJORITY, LEAD = 2.0, 0.04
#: A contradiction weighs as much as so many matches.
CONTRADICTION = 2.0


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

    A witness is `covered` if it lies over that facet and not beside it, and `matched` if it also lies on it.
    """

    witnesses: Witnesses
    other: Witnesses
    nearest: Array
    gap: Array
    covered: Array
    matched: Array

    @classmethod
    def of(cls, witnesses: Witnesses, other: Witnesses, pose: Array) -> Testimony:
        points, target = posed(witnesses.facets.centres, pose), other.whole
        distance, nearest = target.nearest(points, REACH * target.spacing)
        normals = target.normals[nearest]
        gap = dot(normals, points - target.centres[nearest])
        covered = distance**2 - gap**2 < _extent(target, nearest) ** 2 + (gap / 3) ** 2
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
    def upright(self) -> Array:
        """Those of them that are steep. Level ground may be at the same height in two scans by chance."""
        return self.close & (np.abs(self.witnesses.facets.normals[:, 2]) < ALIKE)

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
    def of(cls, target: Witnesses, source: Witnesses, pose: Array) -> Agreement:
        return cls(pose, (Testimony.of(source, target, pose), Testimony.of(target, source, np.linalg.inv(pose))))

    def share(self, kind: str) -> float:
        """The share of the witnesses that are "covered", "matched", "contradicted", "close" or "upright"."""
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

    @cached_property
    def firmness(self) -> float:
        """How much of the matched surface shows a shift, in the direction that shows least."""
        side = self.sides[1]
        normals = side.witnesses.facets.normals[side.matched]
        return float(np.linalg.eigvalsh(normals.T @ normals)[0])

    def votes(self, rival: Agreement) -> tuple[float, float]:
        """The mean preference of the witnesses for this pose, and for the rival."""
        preference = np.concatenate([own.preference(other) for own, other in zip(self.sides, rival.sides)])
        return float(np.maximum(preference - PREFERS, 0).mean()), float(np.maximum(-preference - PREFERS, 0).mean())

    def beats(self, rival: Agreement, lead: float = LEAD) -> bool:
        """Having fewer contradictions counts too, but hardly if that comes of overlapping less."""
        own, other = self.votes(rival)
        fewer = CONTRADICTION * (rival.share("contradicted") - self.share("contradicted"))
        overlap = min(self.share("matched") / (rival.share("matched") + 1e-9), 1)
        return own + max(fewer, 0) * overlap**2 > MAJORITY * other + lead
