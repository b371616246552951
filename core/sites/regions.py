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

from ..base.arrays import Array, numbered_keys
from ..base.progress import Progress, in_batches
from ..frames.plane import dot, unit
from ..splines.grid import ratio
from .facets import Facets

#: A crease turns by this many degrees more than the roughness of its smoother side.
CREASE = 25.0
#: A piece is narrow if more than this share of its facets lie on its border.
NARROW = 0.6
#: Pieces below this share of a neighbour's size join first, so that the rounding of a crease goes to one side.
SMALL = 0.1
#: Between pieces only one neighbourhood wide, a turn of so many degrees more may still be an even curve.
UNRESOLVED = 45.0
LINKS_A_BATCH = 131_072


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
        borders, border = numbered_keys(keys)
        counts = np.bincount(border, None if links is None else links[apart])
        return cls(borders // span, borders % span, counts, np.bincount(border, total[apart]))

    @property
    def mean(self) -> Array:
        return self.total / self.links


def smooth_regions(facets: Facets, links: tuple[Array, Array], progress: Progress | None = None) -> Array:
    """A label for each facet. A facet that is not flat is alone in its region."""
    (first, second), normals = links, facets.normals
    poll = progress or Progress()

    def link_angles(at: slice) -> tuple[Array, Array]:
        ours, theirs = normals.take(first[at], axis=0), normals.take(second[at], axis=0)
        step = unit(facets.centres.take(second[at], axis=0) - facets.centres.take(first[at], axis=0))
        return 90 - np.maximum(_angles(ours, step), _angles(theirs, step)), _angles(ours, theirs)

    stepping, turns = in_batches(link_angles, len(first), LINKS_A_BATCH)
    turns = np.maximum(turns, stepping)

    def plane_angles(labels: Array, borders: _Borders) -> Array:
        poll()
        return np.maximum(_angles_between(_mean_normals(normals, labels), borders.first, borders.second), borders.mean)

    def narrow_turns(labels: Array, borders: _Borders) -> Array:
        on_border = np.bincount(first, labels[first] != labels[second], len(labels)) > 0
        narrow = ratio(np.bincount(labels, on_border), np.bincount(labels)) > NARROW
        return np.where(narrow[borders.first] | narrow[borders.second], borders.mean, np.inf)

    def small_turns(labels: Array, borders: _Borders) -> Array:
        smaller, larger = np.sort(np.bincount(labels)[[borders.first, borders.second]], axis=0)
        return np.where(smaller < SMALL * larger, borders.mean, np.inf)

    def creases(labels: Array) -> Array:
        """For each link, the turn between its two pieces beyond what their roughness and narrowness leave open."""
        poll()
        trend, width = _trends(facets, labels)
        roughness = ratio(np.bincount(labels, _angles(normals, trend)), np.bincount(labels))[labels]
        unresolved = (
            UNRESOLVED
            * facets.radius[first]
            / np.maximum(np.maximum(width[first], width[second]), facets.radius[first])
        )
        turn = np.maximum(_angles_between(trend, first, second), stepping)
        return turn - np.minimum(roughness[first], roughness[second]) - unresolved

    labels = _merged(np.arange(len(facets)), links, turns, plane_angles)
    labels = _merged(labels, links, turns, narrow_turns)
    labels = _merged(labels, links, creases(labels), small_turns)
    return _merged(labels, links, creases(labels), lambda labels, borders: borders.mean)


def _angles(first: Array, second: Array) -> Array:
    """In degrees, between directions whose signs mean nothing."""
    return np.degrees(np.arccos(np.minimum(np.abs(dot(first, second)), 1)))


def _angles_between(directions: Array, first: Array, second: Array) -> Array:
    """The same for the pairs of `directions` with these indices."""
    return in_batches(
        lambda at: (_angles(directions.take(first[at], axis=0), directions.take(second[at], axis=0)),),
        len(first),
        LINKS_A_BATCH,
    )[0]


def _mean_normals(normals: Array, labels: Array) -> Array:
    """For each label, the mean of its normals after turning them to the side of one of them."""
    last, normals = np.zeros(labels.max() + 1, dtype=np.intp), normals.astype(float)
    last[labels] = np.arange(len(labels))
    means, pointers = normals.take(last, axis=0), np.arange(len(labels) + 1)
    for _ in range(2):
        signs = 1.0 - 2.0 * (dot(normals, means.take(labels, axis=0)) < 0)
        means = unit(sparse.csc_matrix((signs, labels, pointers), (len(last), len(labels))) @ normals)
    return means


def _trends(facets: Facets, labels: Array) -> tuple[Array, Array]:
    """Each facet's normal as its piece's even curvature predicts it, and the width of that piece.

    The prediction is a linear regression of the normals on place. The pieces of a tunnel then agree at their
    borders, and two planes do not, however rounded their crease.
    """
    count, means = np.bincount(labels), _mean_normals(facets.normals, labels).take(labels, axis=0)
    pieces = sparse.csc_matrix((1 / count[labels], labels, np.arange(len(labels) + 1)), (len(count), len(labels)))
    place = facets.centres - (pieces @ facets.centres).take(labels, axis=0)
    turn = facets.normals * np.where(dot(facets.normals, means) < 0, -1, 1)[:, None] - means
    spread, slope = (
        np.stack([pieces @ (place[:, k, None] * each) for k in range(3)], axis=1)[count > 1] for each in (place, turn)
    )
    # A lone facet has neither a width nor a trend. The ridge keeps the relief across a piece from passing for a
    # direction along it.
    across, gradient = np.zeros(len(count)), np.zeros((len(count), 3, 3))
    across[count > 1] = np.maximum(np.linalg.eigvalsh(spread)[:, 1], 0)
    ridge = (0.1 * across[count > 1] + (0.1 * facets.spacing) ** 2)[:, None, None] * np.eye(3)
    gradient[count > 1] = np.linalg.solve(spread + ridge, slope)
    return unit(means + np.einsum("ni,nij->nj", place, gradient.take(labels, axis=0))), np.sqrt(12 * across)[labels]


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
