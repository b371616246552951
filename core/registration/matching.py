"""The facets of one scan matched to those of another, and the pose that brings them closest."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.poses import growth_of, pose_of, posed
from ..frames.plane import dot
from ..sites.facets import Facets
from .distortion import TERMS, distortion_responses
from .squares import LEAST_RESPONSE, about_own_centre, observable

FEWEST_MATCHES = 12
#: No survey is further from its true scale than this.
MOST_SCALE = 0.05
#: The scale of the weights shrinks in each step, down to what this share of the facets needs.
FITTING = 0.35
#: Two facets face the same way if the cosine between them is above this.
ALIKE = 0.8


@dataclass(frozen=True)
class Pace:
    """The most `steps` of a fit, and the factor by which the scale of its weights is `shrinking` in each.

    It leaves a direction alone if less than the share `least` of it shows along the normals. It looks for a
    counterpart within a `reach` of so many facets. At first, the share `heard` of the gaps count nearly in full.
    """

    steps: int
    shrinking: float
    least: float
    reach: float
    heard: float


#: One fit refines a registration, and keeps to what is plain to see. The other follows even faint relief.
REFINING, LOCKING = Pace(60, 0.8, LEAST_RESPONSE, math.inf, 0.95), Pace(25, 0.6, 0.002, 8, 0.998)


@dataclass(frozen=True, eq=False)
class Matches:
    """The facets of a cloud that have a counterpart: its number, and the `gap` along its normal.

    `terms` holds what three shifts, three rotations and any distortion add to each gap, and `count` the points of
    each facet.
    """

    nearest: Array
    gap: Array
    terms: Array
    count: Array


@dataclass(frozen=True, eq=False)
class Matching:
    """Flat facets. A pose takes the `source` to the `target`, of which only the `stable` count.

    The source may have a `distortion`. Its scale is a part of the pose. Its dome is only kept from misleading the fit.
    """

    target: Facets
    source: Facets
    stable: Array | None = None
    distortion: str = "none"

    @cached_property
    def centre(self) -> Array:
        """The point that rotations are about."""
        return self.target.centres.mean(axis=0)

    @cached_property
    def lever(self) -> float:
        return max(float(np.linalg.norm(self.target.centres.std(axis=0))), self.target.spacing)

    def at(self, pose: Array, reach: float = math.inf) -> Matches:
        points, target = posed(self.source.centres, pose), self.target
        distance, nearest = target.nearest(points, reach * target.spacing)
        normals = target.normals[nearest].astype(float)
        gap, alike = dot(normals, points - target.centres[nearest]), dot(normals, self.source.normals @ pose[:3, :3].T)
        used = (np.abs(alike) > ALIKE) & (distance**2 - gap**2 < target.radius[nearest] ** 2)
        used &= self.stable is None or self.stable[nearest]
        normals, arms = normals[used], (points[used] - self.centre) / self.lever
        more = distortion_responses(arms, normals, TERMS[self.distortion])
        more[:, :1] -= gap[used, None] / self.lever  # a gap counts in the source's own scale, or shrinking would pay
        terms = np.column_stack([normals, np.cross(arms, normals), more])
        return Matches(nearest[used], gap[used], terms, self.source.count[used])

    def stepped(self, pose: Array, amounts: Array) -> Array:
        """A pose followed by a motion, which is given in amounts of the matches' terms."""
        growth = float(amounts[6:7].sum())
        return pose_of(amounts[:3], amounts[3:6] / self.lever, self.centre, growth / self.lever) @ pose

    def closest(self, start: Array, pace: Pace) -> Array | None:
        """The pose near the `start` that brings the source closest, or None if there is no such pose.

        This is the point-to-plane form of the iterative closest point method (Chen and Medioni, 1992). Its weights are
        Geman and McClure's, with a scale that shrinks, so that what has changed loses its say.
        """
        pose, scale, dome = start, np.inf, np.zeros(TERMS[self.distortion])[1:]
        for _ in range(pace.steps):
            matches = self.at(pose, pace.reach)
            if len(gap := matches.gap + matches.terms[:, 7:] @ dome) < FEWEST_MATCHES:
                return None
            least, most = np.quantile(np.abs(gap), [FITTING, pace.heard]) + 1e-7
            scale, annealed = max(min(pace.shrinking * scale, 2 * most), 4 * least), pace.shrinking * scale < 4 * least
            weight = 1 / (1 + (gap / scale) ** 2) ** 2
            weighted = matches.terms.T * weight / weight.sum()
            moments = weighted @ matches.terms
            seen = observable(moments, about_own_centre(moments), pace.least)[0]
            step = -seen @ np.linalg.solve(seen.T @ moments @ seen, seen.T @ weighted @ gap)
            length = float(np.linalg.norm(step))
            step *= min(1, self.lever / 4 / (length + 1e-30))
            pose, dome = self.stepped(pose, step), dome + step[7:]
            if annealed and length < least / 20:
                break
        return pose if abs(growth_of(pose)) < MOST_SCALE else None

    def moves(self, first: Array, second: Array) -> Array:
        """How the source's facets move from one pose to another, shape (n, 3)."""
        return posed(self.source.centres, second) - posed(self.source.centres, first)

    def apart(self, first: Array, second: Array) -> float:
        """The root mean square distance between the source under two poses."""
        moves = self.moves(first, second)
        return math.sqrt(np.mean(dot(moves, moves)))
