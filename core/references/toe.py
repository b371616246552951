"""The ground under a pile, spanned from its toe.

The toe's level z is read in even stretches just outside the boundary. The base is their kriging estimate with a plane
as the drift and a linear variogram:

    base(x) = b0 + b1 x + b2 y - sum of a_i |x - x_i|.

It passes through the stretches, and is exact where the ground is a plane. The variogram's slope is a'z / (n - 3), from
how uneven the toe is. It gives the kriging variance of the base's mean level under the pile.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..base.arrays import Array
from ..epochs.shape import SheetSurface

#: A boundary is divided into so many stretches, of which this share has to be scanned.
STRETCHES, LEAST_SEEN = 64, 1 / 3
#: A point of the toe lies within so many cells of the boundary, which is followed in so many steps a stretch.
NEAR, FINER = 3, 200
#: The mean of the base is taken over about so many places.
PLACES = 400


@dataclass(frozen=True, eq=False)
class PileBase:
    """The `places` of the stretches about a `centre` in plan, the `weights` a and b, and the `variance` of the mean."""

    centre: Array
    places: Array
    weights: Array
    variance: float

    @classmethod
    def of(cls, sheet: SheetSurface, cells: Array, boundaries: Sequence[Array], others: Array) -> PileBase | None:
        """Under some `cells` within closed `boundaries` in metres. None if too little of the toe was scanned.

        Where the boundary runs along the cells of `others` piles, it is no toe.
        """
        toe, reach = _toe_points(sheet, cells, others), NEAR * sheet.frame.cell
        if not len(toe):
            return None
        fine = np.concatenate([_even_places(each, STRETCHES * FINER) for each in boundaries])
        gaps, nearest = cKDTree(fine).query(toe[:, :2])
        toe, (stretches, stretch) = toe[gaps < reach], np.unique(nearest[gaps < reach] // FINER, return_inverse=True)
        if len(stretches) < 6 or np.mean(cKDTree(toe[:, :2]).query(fine)[0] < reach) < LEAST_SEEN:
            return None
        centre = toe[:, :2].mean(axis=0)
        drift = np.column_stack([np.ones(len(toe)), toe[:, :2] - centre])
        plane = np.linalg.lstsq(drift, toe[:, 2], rcond=None)[0]
        members, above = [stretch == k for k in range(len(stretches))], toe[:, 2] - drift @ plane
        places = np.array([drift[each, 1:].mean(axis=0) for each in members])
        heights = np.array([np.median(above[each]) for each in members])
        terms = _terms(places, places)
        inverse = np.linalg.pinv(np.vstack([terms, np.hstack([terms[:, -3:].T, np.zeros((3, 3))])]), 1e-12)
        weights = inverse[:, :-3] @ heights
        slope = max(float(weights[:-3] @ heights), 0) / (len(heights) - 3)
        inside = sheet.place_of(cells[:: len(cells) // PLACES + 1])[:2].T - centre
        mean = _terms(inside, places).mean(axis=0)
        variance = slope * max(-float(cdist(inside, inside).mean()) - float(mean @ inverse @ mean), 0)
        return cls(centre, places, weights + np.append(0 * heights, plane), variance)

    def __call__(self, plan: Array) -> Array:
        """The level at places of shape (n, 2)."""
        return _terms(plan - self.centre, self.places) @ self.weights


def _terms(plan: Array, places: Array) -> Array:
    return np.column_stack([-cdist(plan, places), np.ones(len(plan)), plan])


def _toe_points(sheet: SheetSurface, cells: Array, others: Array) -> Array:
    """The mean points of the cells round a pile or, where the scan ends at its boundary, of the last ones within."""
    grid = sheet.frame.grid
    reach = grid.around(cells, 1)
    outermost = grid.rim(reach & sheet.cells.covered) & grid.grown(grid.rim(reach), 2)
    outermost &= ~grid.around(others, 1)
    return sheet.mean_points(np.flatnonzero(outermost & (sheet.cells.count > 0))).T


def _even_places(ring: Array, count: int) -> Array:
    ring = np.vstack([ring, ring[0]])
    ends = np.append(0, np.cumsum(np.linalg.norm(np.diff(ring, axis=0), axis=1)))
    steps = ends[-1] * np.arange(count) / count
    return np.column_stack([np.interp(steps, ends, each) for each in ring.T])
