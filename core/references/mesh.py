"""A design as triangles, and where straight lines meet it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..base.cloud import Source
from ..frames.plane import dot, unit

#: Triangles are found through about so many points on them at most.
MOST_MARKS = 1_000_000
#: A line is tried against the triangles of so many marks, each time from where it came closest before.
SEARCHES = 1, 12, 12, 12, 48
#: A line that meets a triangle at a smaller cosine than this only grazes it.
GRAZING = 0.05
LINES_AT_A_TIME = 20_000


@dataclass(frozen=True, eq=False)
class Mesh:
    """The `corners` of each triangle in metres, indexed [triangle, corner, x, y or z].

    `outward` is 1 for a triangle whose corners run anticlockwise as seen from outside its solid, -1 for one whose
    corners run the other way, and 0 for one that bounds no solid.
    """

    corners: Array
    source: Source
    outward: Array | float = 0.0

    def within(self, low: Array, high: Array) -> Mesh:
        """The triangles that reach into a box. Those much larger than the box are quartered first."""
        corners, outward, kept = self.corners, self._outward, []
        while len(corners):
            reaching = np.all((corners.max(axis=1) >= low) & (corners.min(axis=1) <= high), axis=1)
            corners, outward = corners[reaching], outward[reaching]
            large = np.ptp(corners, axis=1).max(axis=1, initial=0) > np.max(high - low)
            kept.append((corners[~large], outward[~large]))
            (a, b, c), outward = corners[large].swapaxes(0, 1), np.tile(outward[large], 4)
            ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
            corners = np.concatenate(
                [np.stack(each, axis=1) for each in ((a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca))]
            )
        corners, outward = map(np.concatenate, zip(*kept))
        return Mesh(corners, self.source, outward)

    @property
    def _outward(self) -> Array:
        return np.broadcast_to(self.outward, len(self.corners))

    @cached_property
    def _sides(self) -> Array:
        return np.roll(self.corners, -1, axis=1) - self.corners

    @cached_property
    def area_vectors(self) -> Array:
        """The normal of each triangle, as long as its area."""
        return np.cross(self._sides[:, 0], self._sides[:, 1]) / 2

    @cached_property
    def areas(self) -> Array:
        return np.linalg.norm(self.area_vectors, axis=1)

    @property
    def is_terrain(self) -> bool:
        """Whether nearly all of it is flatter than 70 degrees, as earthworks are and structures are not."""
        rise = np.abs(self.area_vectors[:, 2])
        return bool(self.areas[rise > 0.34 * self.areas].sum() > 0.9 * self.areas.sum())

    def points_on(self, triangles: Array) -> Array:
        """A random point on each of these triangles, shape (n, 3). The same triangles give the same points."""
        weights = np.random.default_rng(0).dirichlet(np.ones(3), len(triangles))
        return np.einsum("nk,nki->ni", weights, self.corners[triangles])

    @cached_property
    def _marks(self) -> tuple[cKDTree, Array]:
        """Points all over the triangles, the slender ones too, and the triangle of each."""
        lengths = np.linalg.norm(self._sides, axis=2).max(axis=1)
        shares = (self.areas / self.areas.sum() + lengths / lengths.sum()) / 2
        counts = np.ceil(shares * min(MOST_MARKS, 100_000 + 100 * len(shares))).astype(int)
        triangles = np.repeat(np.arange(len(counts)), counts)
        return cKDTree(self.points_on(triangles), balanced_tree=False, compact_nodes=False), triangles

    def reach(
        self, starts: Array, directions: Array, slack: float, behind: float | None = None, backs_only: bool = False
    ) -> tuple[Array, Array]:
        """How far each line runs from its start to the mesh, with a sign; and whether it enters a solid there.

        The length is NaN where it misses by more than `slack`. It may be told to look only so far `behind` its start,
        and then only for the backs of solids, where it enters them.
        """
        found, miss, enters = np.zeros(len(starts)), np.full(len(starts), np.inf), np.zeros(len(starts), dtype=bool)
        for first in range(0, len(starts), LINES_AT_A_TIME):
            lines = np.arange(first, min(first + LINES_AT_A_TIME, len(starts)))
            for count in SEARCHES if len(self.corners) else ():
                near = self._marks[0].query(starts[lines] + found[lines, None] * directions[lines], count, eps=0.01)[1]
                triangles = self._marks[1][near.reshape(len(lines), count)]
                length, beside, back = self._met(starts[lines, None], directions[lines, None], triangles)
                if behind is not None:  # the plane of a neighbour of a face just beyond may reach in, but not far
                    beside[(length > 0) | (length + behind < beside) | (backs_only & ~back)] = np.inf
                best = np.arange(len(lines)), np.argmin(1e3 * beside + np.abs(length), axis=1)
                length, beside = length[best], beside[best]
                better, moved = beside < miss[lines], np.abs(length - found[lines]) > slack
                own = lines[better]
                found[own], miss[own], enters[own] = length[better], beside[better], back[best][better]
                lines = lines[(miss[lines] > 1e-6) & ((better & moved) | (count == 1) | (miss[lines] < 20 * slack))]
        return np.where(miss <= slack, found, np.nan), enters & (miss <= slack)

    def _met(self, starts: Array, directions: Array, triangles: Array) -> tuple[Array, Array, Array]:
        """How far each line runs to each triangle's plane, how far outside that is, and if it enters a solid."""
        corners, sides = self.corners[triangles] - starts[..., None, :], self._sides[triangles]
        normal = unit(np.cross(sides[..., 0, :], sides[..., 1, :]))
        cosine = dot(normal, directions)
        steep = np.abs(cosine) > GRAZING
        length = dot(normal, corners[..., 0, :]) / np.where(steep, cosine, np.inf)
        offsets = (length[..., None] * directions)[..., None, :] - corners
        inside = np.all(dot(np.cross(sides, offsets), normal[..., None, :]) >= 0, axis=-1)
        share = np.clip(dot(offsets, sides) / np.maximum(dot(sides, sides), 1e-30), 0, 1)
        beside = np.linalg.norm(offsets - share[..., None] * sides, axis=-1).min(axis=-1)
        return length, np.where(steep, beside * ~inside, np.inf), cosine * self._outward[triangles] < 0
