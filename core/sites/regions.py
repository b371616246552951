"""Smooth regions, grown over the facets and parted at creases.

Real creases are rounded, filled with rubble, or fade out at one end, so no single pair of facets can tell
one. Nearly plane pieces are grown first. Then each border between two is judged along its whole length.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..base.arrays import Array
from ..splines.grid import ratio
from .facets import Facets
from .plane import dot, unit

#: A crease turns by this many degrees more than the roughness of its smoother side.
CREASE = 25.0
#: A piece is narrow if more than this share of its facets lie on its border.
NARROW = 0.6
#: Pieces below this share of a neighbour's size join first, so that the rounding of a crease goes to one side.
SMALL = 0.1
#: Between pieces only one neighbourhood wide, a turn of so many degrees more may still be an even curve.
UNRESOLVED = 45.0


@dataclass(frozen=True, eq=False)
class _Borders:
    """The pairs of regions that touch, with the number of links between them and the sum of those links' angles."""

    first: Array
    second: Array
    links: Array
    total: Array

    @classmethod
    def of(cls, first: Array, second: Array, total: Array, links: Array | None = None) -> _Borders:
        apart, span = first != second, int(max(first.max(initial=0), second.max(initial=0))) + 1
        keys = np.minimum(first, second)[apart].astype(np.int64) * span + np.maximum(first, second)[apart]
        borders, border = np.unique(keys, return_inverse=True)
        counts = np.bincount(border, None if links is None else links[apart])
        return cls(borders // span, borders % span, counts, np.bincount(border, total[apart]))

    @property
    def mean(self) -> Array:
        return self.total / self.links


def smooth_regions(facets: Facets, links: tuple[Array, Array]) -> Array:
    """A label for each facet. A facet that is not flat is alone in its region."""
    (first, second), normals = links, facets.normals
    step = unit(facets.centres[second] - facets.centres[first])
    stepping = 90 - np.maximum(_angles(normals[first], step), _angles(normals[second], step))
    turns = np.maximum(_angles(normals[first], normals[second]), stepping)

    def plane_angles(labels: Array, borders: _Borders) -> Array:
        means = _mean_normals(normals, labels)
        return np.maximum(_angles(means[borders.first], means[borders.second]), borders.mean)

    def narrow_turns(labels: Array, borders: _Borders) -> Array:
        on_border = np.bincount(first, labels[first] != labels[second], len(labels)) > 0
        narrow = ratio(np.bincount(labels, on_border), np.bincount(labels)) > NARROW
        return np.where(narrow[borders.first] | narrow[borders.second], borders.mean, np.inf)

    def small_turns(labels: Array, borders: _Borders) -> Array:
        smaller, larger = np.sort(np.bincount(labels)[[borders.first, borders.second]], axis=0)
        return np.where(smaller < SMALL * larger, borders.mean, np.inf)

    def creases(labels: Array) -> Array:
        """For each link, the turn between its two pieces beyond what their roughness and narrowness leave open."""
        trend, width = _trends(facets, labels)
        roughness = ratio(np.bincount(labels, _angles(normals, trend)), np.bincount(labels))[labels]
        unresolved = (
            UNRESOLVED
            * facets.radius[first]
            / np.maximum(np.maximum(width[first], width[second]), facets.radius[first])
        )
        turn = np.maximum(_angles(trend[first], trend[second]), stepping)
        return turn - np.minimum(roughness[first], roughness[second]) - unresolved

    labels = _merged(np.arange(len(facets)), links, turns, plane_angles)
    labels = _merged(labels, links, turns, narrow_turns)
    labels = _merged(labels, links, creases(labels), small_turns)
    return _merged(labels, links, creases(labels), lambda labels, borders: borders.mean)


def _angles(first: Array, second: Array) -> Array:
    """In degrees, between directions whose signs mean nothing."""
    return np.degrees(np.arccos(np.minimum(np.abs(dot(first, second)), 1)))


def _mean_normals(normals: Array, labels: Array) -> Array:
    """For each label, the mean of its normals after turning them to the side of one of them."""
    means = np.zeros((labels.max() + 1, 3))
    means[labels] = normals
    for _ in range(2):
        turned = normals * np.where(dot(normals, means[labels]) < 0, -1, 1)[:, None]
        means = unit(np.column_stack([np.bincount(labels, each) for each in turned.T]))
    return means


def _trends(facets: Facets, labels: Array) -> tuple[Array, Array]:
    """Each facet's normal as its piece's even curvature predicts it, and the width of that piece.

    The prediction is a linear regression of the normals on place. The pieces of a tunnel then agree at their
    borders, and two planes do not, however rounded their crease.
    """
    count, means = np.bincount(labels), _mean_normals(facets.normals, labels)[labels]
    pieces = sparse.csr_matrix((1 / count[labels], (labels, np.arange(len(labels)))))
    place = facets.centres - (pieces @ facets.centres)[labels]
    turn = facets.normals * np.where(dot(facets.normals, means) < 0, -1, 1)[:, None] - means
    spread, slope = (
        (pieces @ (place[:, :, None] * each[:, None]).reshape(-1, 9)).reshape(-1, 3, 3) for each in (place, turn)
    )
    # The ridge keeps the relief across a piece from passing for a direction along it.
    across = np.maximum(np.linalg.eigvalsh(spread)[:, 1], 0)
    ridge = (0.1 * across + (0.1 * facets.spacing) ** 2)[:, None, None] * np.eye(3)
    trend = unit(means + np.einsum("ni,nij->nj", place, np.linalg.solve(spread + ridge, slope)[labels]))
    return trend, np.sqrt(12 * across)[labels]


def _merged(
    labels: Array, links: tuple[Array, Array], angles: Array, cost: Callable[[Array, _Borders], Array]
) -> Array:
    """Let each region join the larger neighbour of least cost, until every border costs more than a crease.

    `angles` belong to the links, and a border's are averaged (average linkage). A region that is itself
    leaving takes none in, so that every merger is judged between the regions as they are.
    """
    borders, rng = _Borders.of(labels[links[0]], labels[links[1]], angles), np.random.default_rng(0)
    for allowed in (CREASE / 3, CREASE):
        while True:
            costs, sizes = cost(labels, borders), np.bincount(labels)
            order = np.flatnonzero(costs < allowed)
            if len(order) <= (allowed < CREASE) * len(costs) / 50:
                break
            order, rank = order[np.argsort(-costs[order])], sizes + rng.uniform(size=len(sizes))
            a, b, target = borders.first[order], borders.second[order], np.arange(len(rank))
            own = np.arange(len(rank))
            target[np.where(rank[a] < rank[b], a, b)] = np.where(rank[a] < rank[b], b, a)  # the cheapest comes last
            # A lone facet may follow its neighbour on, since that is how the first pieces form at all.
            target = np.where((target[target] == target) | (rank < 2), target, own)
            merger = joined(own, target, len(rank))
            labels = merger[labels]
            borders = _Borders.of(merger[borders.first], merger[borders.second], borders.total, borders.links)
    return labels


def joined(first: Array, second: Array, count: int) -> Array:
    """The labels of the connected parts of a graph with these links."""
    graph = sparse.coo_matrix((np.ones(len(first), dtype=bool), (first, second)), (count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def groups(labels: Array, fewest: int) -> list[Array]:
    """The indices of each label from 0 up that occurs at least `fewest` times."""
    index = np.flatnonzero(labels >= 0)
    index = index[np.bincount(labels[index])[labels[index]] >= fewest]
    index = index[np.argsort(labels[index], kind="stable")]
    return np.split(index, np.flatnonzero(np.diff(labels[index])) + 1) if len(index) else []
