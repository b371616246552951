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
    """The `corners` of each triangle in metres, indexed [triangle, corner, x, y or z]. Their order does not matter."""

    corners: Array
    source: Source

    def within(self, low: Array, high: Array) -> Mesh:
        """The triangles that reach into a box. Those much larger than the box are quartered first."""
        corners, kept = self.corners, []
        while len(corners):
            corners = corners[np.all((corners.max(axis=1) >= low) & (corners.min(axis=1) <= high), axis=1)]
            large = np.ptp(corners, axis=1).max(axis=1, initial=0) > np.max(high - low)
            kept.append(corners[~large])
            a, b, c = corners[large].swapaxes(0, 1)
            ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
            corners = np.concatenate(
                [np.stack(each, axis=1) for each in ((a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca))]
            )
        return Mesh(np.concatenate(kept), self.source)

    @cached_property
    def _sides(self) -> Array:
        return np.roll(self.corners, -1, axis=1) - self.corners

    @cached_property
    def areas(self) -> Array:
        return np.linalg.norm(np.cross(self._sides[:, 0], self._sides[:, 1]), axis=1) / 2

    @property
    def is_terrain(self) -> bool:
        """Whether nearly all of it is flatter than 70 degrees, as earthworks are and structures are not."""
        rise = np.abs(np.cross(self._sides[:, 0], self._sides[:, 1])[:, 2]) / 2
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
        self, starts: Array, directions: Array, slack: float, cosine: float = GRAZING, behind: Array | None = None
    ) -> Array:
        """How far each line runs from its start to the mesh, with a sign. NaN where it misses by more than `slack`.

        It passes through the triangles that it meets at less than this `cosine`. If it is told how far to look
        `behind` its start, it looks only there.
        """
        found, miss = np.zeros(len(starts)), np.full(len(starts), np.inf)
        for first in range(0, len(starts), LINES_AT_A_TIME):
            lines = np.arange(first, min(first + LINES_AT_A_TIME, len(starts)))
            for count in SEARCHES if len(self.corners) else ():
                near = self._marks[0].query(starts[lines] + found[lines, None] * directions[lines], count, eps=0.01)[1]
                triangles = self._marks[1][near.reshape(len(lines), count)]
                length, beside = self._met(starts[lines, None], directions[lines, None], triangles, cosine)
                if behind is not None:
                    beside[(length > 0) | (length < -behind[lines, None])] = np.inf
                best = np.arange(len(lines)), np.argmin(1e3 * beside + np.abs(length), axis=1)
                length, beside = length[best], beside[best]
                better, moved = beside < miss[lines], np.abs(length - found[lines]) > slack
                found[lines[better]], miss[lines[better]] = length[better], beside[better]
                lines = lines[(miss[lines] > 1e-6) & ((better & moved) | (count == 1) | (miss[lines] < 20 * slack))]
        return np.where(miss <= slack, found, np.nan)

    def _met(self, starts: Array, directions: Array, triangles: Array, least: float) -> tuple[Array, Array]:
        """The distance along each line to the plane of each triangle, and how far outside the triangle that is."""
        corners, sides = self.corners[triangles] - starts[..., None, :], self._sides[triangles]
        normal = unit(np.cross(sides[..., 0, :], sides[..., 1, :]))
        cosine = dot(normal, directions)
        steep = np.abs(cosine) > least
        length = dot(normal, corners[..., 0, :]) / np.where(steep, cosine, np.inf)
        offsets = (length[..., None] * directions)[..., None, :] - corners
        inside = np.all(dot(np.cross(sides, offsets), normal[..., None, :]) >= 0, axis=-1)
        share = np.clip(dot(offsets, sides) / np.maximum(dot(sides, sides), 1e-30), 0, 1)
        beside = np.linalg.norm(offsets - share[..., None] * sides, axis=-1).min(axis=-1)
        return length, np.where(steep, beside * ~inside, np.inf)
