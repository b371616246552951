"""First surface coordinates for any sheet: its patches laid flat with the least stretching.

One direction is carried smoothly over the surface, and coordinates are integrated along it and
across it by least squares. That needs no boundary curves, so holes and ragged outlines do no harm.
On a tube the coordinate that runs round it cannot be integrated, which is how a tube is recognised.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu
from scipy.spatial import cKDTree

from ..base.arrays import Array
from .patches import FlatPatches
from .plane import dot, unit

NEIGHBOURS = 10
#: Separate pieces smaller than this share of the patches take no part.
SMALLEST_PIECE = 0.01


@dataclass(frozen=True, eq=False)
class Unrolled:
    """Patches with consistent normals and flat coordinates `uv` along `directions`, shape (n, 2, 3).

    Over the edges between neighbours, `misfit` is the 2 x 2 mean square of what the coordinates miss
    of each step, relative to the step, and `turning` that of the change of normal.
    """

    centres: Array
    normals: Array
    uv: Array
    directions: Array
    misfit: Array
    turning: Array
    spacing: float

    @classmethod
    def of(cls, patches: FlatPatches) -> Unrolled:
        kept, first, second = _graph(patches.centres, patches.normals)
        centres = patches.centres[kept]
        normals = _oriented(centres, patches.normals[kept], first, second)
        along = _smoothest_direction(centres, normals, first, second)
        directions = np.stack([along, np.cross(normals, along)], axis=1)
        shared = unit(directions[first] + directions[second])
        steps = dot(shared, (centres[second] - centres[first])[:, None])
        identity = sparse.identity(len(centres), format="csr")
        difference = identity[second] - identity[first]
        uv = splu((difference.T @ difference + 1e-10 * identity).tocsc()).solve(difference.T @ steps)
        missed, turned = difference @ uv - steps, dot(shared, (normals[second] - normals[first])[:, None])
        lengths = np.linalg.norm(steps, axis=1)
        usual = lengths < 3 * np.median(lengths)
        misfit = 2 * missed[usual].T @ missed[usual] / np.sum(lengths[usual] ** 2)
        return cls(
            centres,
            normals,
            uv - uv.mean(axis=0),
            directions,
            misfit,
            turned.T @ turned,
            float(np.median(lengths)) / 1.4,
        )

    @property
    def closed(self) -> bool:
        """Whether one coordinate fails to close while the other one fits."""
        least, most = np.sqrt(np.abs(np.linalg.eigvalsh(self.misfit)))
        return bool(most > 0.25 and most > 2.5 * least)

    @property
    def straightest(self) -> Array:
        """The direction in `uv` of a tube's axis."""
        return np.linalg.eigh(self.misfit if self.closed else self.turning)[1][:, 0]

    def facing_share(self, reach: float) -> float:
        """The share of patches that have another part of the sheet straight in front or behind, within `reach`."""
        tree, some = cKDTree(self.centres), slice(None, None, max(1, len(self.centres) // 500))
        centres, normals = self.centres[some], self.normals[some]
        distances = np.linspace(-reach, reach, 2 * int(reach / self.spacing) + 3)
        gap, other = tree.query(centres[:, None] + distances[:, None] * normals[:, None])
        opposed = dot(self.normals[other], normals[:, None]) < -0.9
        return float(np.mean(np.any((gap < self.spacing) & opposed, axis=1)))


def _graph(centres: Array, normals: Array) -> tuple[Array, Array, Array]:
    """The patches that take part, and the edges that join them into one piece."""
    count = len(centres)
    second = cKDTree(centres).query(centres, min(NEIGHBOURS + 1, count))[1][:, 1:]
    first, second = np.arange(count).repeat(second.shape[1]), second.ravel()
    step = unit(centres[second] - centres[first])
    along = np.maximum(np.abs(dot(step, normals[first])), np.abs(dot(step, normals[second]))) < 0.8
    first, second = first[along], second[along]
    piece = csgraph.connected_components(sparse.coo_matrix((np.ones(len(first)), (first, second)), (count, count)))[1]
    sizes = np.bincount(piece)
    kept = sizes[piece] >= min(SMALLEST_PIECE * count, sizes.max())
    edges = [np.array([first, second])[:, kept[first]]]
    joined = piece == sizes.argmax()
    while (kept & ~joined).any():  # shadows split a scan, so bridge the narrowest gaps
        inside, outside = np.flatnonzero(joined), np.flatnonzero(kept & ~joined)
        gap, nearest = cKDTree(centres[inside]).query(centres[outside])
        new = piece[outside[gap.argmin()]]
        bridges = (piece[outside] == new) & (gap <= 1.5 * gap.min())
        edges.append(np.array([inside[nearest[bridges]], outside[bridges]]))
        joined |= piece == new
    first, second = np.unique(np.sort((np.cumsum(kept) - 1)[np.concatenate(edges, axis=1)], axis=0), axis=1)
    return kept, first, second


def _oriented(centres: Array, normals: Array, first: Array, second: Array) -> Array:
    """Normals turned to one side, passed on along the edges where they agree most clearly."""

    def agreement(a: Array, b: Array) -> Array:
        # Mirroring a normal along the edge predicts the next one on any arc, and across a crease.
        step = unit(centres[b] - centres[a])
        return dot(normals[a], normals[b]) - 2 * dot(normals[a], step) * dot(normals[b], step)

    ambiguity = sparse.coo_matrix((1.01 - np.abs(agreement(first, second)), (first, second)), (len(centres),) * 2)
    order, parent = csgraph.breadth_first_order(csgraph.minimum_spanning_tree(ambiguity), 0, directed=False)
    sign = np.ones(len(centres))
    for child, agrees in zip(order[1:], agreement(parent[order[1:]], order[1:]) > 0):
        sign[child] = sign[parent[child]] * (1 if agrees else -1)
    return normals * sign[:, None]


def _smoothest_direction(centres: Array, normals: Array, first: Array, second: Array) -> Array:
    """The tangent field that turns least between neighbours, spread out from the most central patch."""
    x = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    y = np.cross(normals, x)
    a, b = normals[first], normals[second]
    carried = x[first] - (dot(b, x[first]) / np.maximum(1 + dot(a, b), 1e-6))[:, None] * (a + b)
    rotation = np.exp(1j * np.arctan2(dot(carried, y[second]), dot(carried, x[second])))
    identity = sparse.identity(len(centres), format="csr", dtype=complex)
    difference = identity[second] - sparse.diags(rotation) @ identity[first]
    solver = splu((difference.conj().T @ difference + 1e-8 * identity).tocsc())
    field = np.zeros(len(centres), dtype=complex)
    field[np.linalg.norm(centres - centres.mean(axis=0), axis=1).argmin()] = 1
    for _ in range(4):
        field = np.exp(1j * np.angle(solver.solve(field)))
    return field.real[:, None] * x + field.imag[:, None] * y
