"""The triangles that make up flat faces of any number of corners."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ..base.arrays import Array
from ..frames.plane import dot


def triangles_of(vertices: Array, faces: Iterable[Sequence[int]]) -> Array:
    """The corners of the triangles, shape (n, 3, 3). Each face lists the places of its own among the `vertices`."""
    by_size: dict[int, list[Sequence[int]]] = defaultdict(list)
    for face in faces:
        by_size[len(face)].append(face)
    triangles = [np.zeros((0, 3, 3))]
    for size in (each for each in by_size if each >= 3):
        if (numbers := np.array(by_size[size], dtype=int)).min() < 0 or numbers.max() >= len(vertices):
            raise ValueError("a face has a corner that is not among the vertices")
        rings = vertices[numbers]
        arms = rings[:, 1:] - rings[:, :1]
        areas = np.cross(arms[:, :-1], arms[:, 1:])
        # A fan from the first corner is right unless one of its triangles is turned over.
        concave = (dot(areas, areas.sum(axis=1, keepdims=True)) < 0).any(axis=1)
        fan = [(0, k, k + 1) for k in range(1, size - 1)]
        triangles += [rings[~concave][:, fan].reshape(-1, 3, 3)]
        triangles += [_ears(ring, own.sum(axis=0)) for ring, own in zip(rings[concave], areas[concave])]
    return np.concatenate(triangles)


def _ears(ring: Array, normal: Array) -> Array:
    """Cut off one convex corner after another that holds no other (Meisters, 1975). A hole may hang on a seam."""
    local, left, ears, at, tried = ring - ring[0], list(range(len(ring))), [], 0, 0
    tiny = 1e-12 * float(normal @ normal)
    while len(left) > 2:
        ear = [left[(at + k) % len(left)] for k in (-1, 0, 1)]
        corners, others = local[ear], local[left][:, None]
        sides = np.roll(corners, -1, axis=0) - corners
        inside = (np.cross(sides, others - corners) @ normal >= -tiny).all(axis=1)
        inside &= (others != corners).any(axis=2).all(axis=1)
        area = np.cross(sides[0], sides[1]) @ normal
        if abs(area) <= tiny or (area > 0 and not inside.any()):
            ears.append(ear)
            del left[at % len(left)]
            at, tried = at % (len(left) + 1) - 1, 0
        elif (tried := tried + 1) > len(left):
            raise ValueError("the outline of a face crosses itself")
        else:
            at += 1
    return ring[ears]
