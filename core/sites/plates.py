"""The two faces of a thin wall, which keep their order however far the wall moves."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

import numpy as np

from ..base.arrays import Array
from ..frames.plane import dot
from .facets import Facets
from .following import FARTHEST
from .open_sides import PLATE
from .outline import NO_SHEET, Outline
from .regions import smooth_regions

#: A face has the other behind at least this share of it.
BACKED = 0.2


def faces_in_order(facets: Facets, known: Facets, owner: Array, outlines: Mapping[int, Outline]) -> Array:
    """The sheet of each facet that has the other face of its wall behind it and none in front, and otherwise none.

    `known` are the site's facets, with their `owner`.
    """
    found = np.full(len(facets), NO_SHEET)
    for (k, front), (j, back) in itertools.permutations(outlines.items(), 2):
        if np.any(front.box[0] - back.box[1] > PLATE) or np.any(back.box[0] - front.box[1] > PLATE):
            continue
        if not (thickness := _thickness(front, back, known[owner == j])):
            continue
        near = front.against(facets.centres, PLATE + FARTHEST)
        chosen = near.inside & (np.abs(near.height) < FARTHEST)
        index, normals = near.index[chosen], front.frame.base.geometry(*near.uv[:, chosen])[3]
        behind, before = (_shown(facets, index, side * thickness * normals) for side in (-1, 1))
        part = smooth_regions(facets[index], facets[index].links()) if len(index) else index
        # The other face may have been seen only in places, so each smooth part is judged as a whole.
        votes = np.bincount(part, 1.0 * behind - before) / np.maximum(np.bincount(part), 1)
        found[index[votes[part] > BACKED]] = k
    return found


def _thickness(front: Outline, back: Outline, facets: Facets) -> float:
    """How far the `facets` of one sheet lie behind another, if the two are the faces of a plate; or else 0."""
    some = facets.centres[:: len(facets) // 100 + 1]
    found = front.against(some, PLATE)
    if np.count_nonzero(over := (found.gap == 0) & (found.height < 0) & (found.height > -PLATE)) < len(some) / 2:
        return 0.0
    cosines = dot(front.frame.base.geometry(*found.uv[:, over])[3], back.frame.normals_at(some[found.index[over]]))
    return -float(np.median(found.height[over])) * bool(np.median(cosines) < -0.95)


def _shown(facets: Facets, index: Array, steps: Array) -> Array:
    """Whether a parallel face lies at the end of a step from each of these facets."""
    ends, length = facets.centres[index] + steps, np.linalg.norm(steps, axis=1)
    other = facets.tree.query(ends, 8)[1]
    apart = np.abs(dot(facets.centres[other] - ends[:, None], steps[:, None])) / length[:, None]
    parallel = np.abs(dot(facets.normals[other], facets.normals[index, None])) > 0.9
    return np.any(parallel & (apart < length[:, None] / 4), axis=1)
