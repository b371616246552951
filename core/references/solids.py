"""Which triangles of a design enclose a solid, and which side of them is outside."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..base.arrays import Array, numbered_keys, sorted_keys
from ..frames.plane import dot
from .mesh import Mesh

#: Corners are one vertex if they agree to this many metres.
WELDED = 1e-5
#: A shell is closed if the areas of its triangles, as vectors, cancel to this share. A tube may be open at its ends.
CLOSED = 1e-4


def with_solids(mesh: Mesh) -> Mesh:
    """The same triangles, with `outward` set. The order of their corners in the file is not relied on."""
    local = mesh.corners - mesh.corners[0, 0]
    shell, sign = _shells(local)
    areas = sign[:, None] * mesh.area_vectors
    left = np.linalg.norm([np.bincount(shell, each) for each in areas.T], axis=0)
    volume, closed = np.bincount(shell, dot(areas, local[:, 0])) / 3, left < CLOSED * np.bincount(shell, mesh.areas)
    return Mesh(mesh.corners, mesh.source, sign * (np.sign(volume) * closed)[shell])


def _shells(corners: Array) -> tuple[Array, Array]:
    """The number of each triangle's shell, and the sign that winds it like its neighbours.

    Each triangle is two nodes of a graph, one for either winding. Two that share an edge run along it in opposite
    ways. Where more share it, as where solids touch, they are taken as they are.
    """
    count, vertex = len(corners), np.zeros(3 * len(corners), dtype=np.int64)
    for axis in np.rint((corners - corners.min(axis=(0, 1))) / WELDED).astype(np.int64).reshape(-1, 3).T:
        vertex = numbered_keys(vertex * len(vertex) + numbered_keys(axis)[1])[1]
    start, end = vertex, np.roll(vertex.reshape(-1, 3), -1, axis=1).ravel()
    edges, order = sorted_keys(np.minimum(start, end) * len(vertex) + np.maximum(start, end))
    shared = np.pad(edges[1:] == edges[:-1], 1)
    at = np.flatnonzero(shared[1:-1])
    first, second = order[at], order[at + 1]
    against = (start[first] == start[second]) & ~shared[at] & ~shared[at + 2]
    nodes = np.concatenate([[first // 3 + count * k, second // 3 + count * (against ^ k)] for k in (0, 1)], axis=1)
    graph = sparse.csr_matrix((np.ones(nodes.shape[1]), tuple(nodes)), (2 * count, 2 * count))
    as_is, reverse = csgraph.connected_components(graph, directed=False)[1].reshape(2, count)
    return np.minimum(as_is, reverse), np.where(as_is <= reverse, 1.0, -1.0)
