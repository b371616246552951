"""A cloud thinned evenly to facets: one point for each small cube, with the plane that it lies on.

The density of a scan falls a thousandfold with range. Facets are spread alike over the near and the far
parts, so they show the form of a site, and not where the scanner stood.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..base.cloud import Cloud
from .plane import dot

NEIGHBOURS = 16
#: A neighbourhood is flat if its thickness is below this share of its width. Foliage is not.
FLATNESS = 0.3
#: A neighbourhood narrower than this share of its length is a piece of a scan line or a pole, and has no plane.
NARROWNESS = 0.25
#: Facets that find no plane among their neighbours look again among cubes this many times larger.
COARSER = 3, 9
#: The cubes that hold the densest nine tenths of a cloud: one for each so many points, within these limits.
POINTS_A_CUBE, USUAL_CUBES, MOST_CUBES = 60, 35_000, 180_000
#: A cube should hold so many of the points that are looked at.
FEWEST_A_CUBE, SAMPLED_A_CUBE = 2.5, 16


@dataclass(frozen=True, eq=False)
class Facets:
    """The mean of each cube's `count` points, and the unsigned normal there, which is zero where nothing is flat.

    `areas` are the areas that they stand for. `radius` is that of the neighbourhood that gave the normal.
    `spacing` is the side of the cubes.
    """

    centres: Array
    normals: Array
    radius: Array
    count: Array
    areas: Array
    spacing: float

    @classmethod
    def of(cls, points: Array, spacing: float) -> Facets:
        """The facets of points of shape (n, 3)."""
        centres, count, _ = cube_means(points, spacing)
        normals, radius, areas = _normals(centres, centres, spacing)
        for factor in COARSER:
            lacking, coarse = np.flatnonzero(~normals.any(axis=1)), cube_means(centres, factor * spacing)[0]
            if len(lacking) and len(coarse) >= NEIGHBOURS:
                found, reach, _ = _normals(centres[lacking], coarse, spacing)
                flat = found.any(axis=1)
                normals[lacking[flat]], radius[lacking[flat]] = found[flat], reach[flat]
        normals, radius, count, areas = (each.astype(np.float32) for each in (normals, radius, count, areas))
        return cls(centres, normals, radius, count, areas, spacing)

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: Array | slice) -> Facets:
        return Facets(
            self.centres[chosen],
            self.normals[chosen],
            self.radius[chosen],
            self.count[chosen],
            self.areas[chosen],
            self.spacing,
        )

    @cached_property
    def flat(self) -> Array:
        return self.normals.any(axis=1)

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.centres, balanced_tree=False)

    def shared_with(self, other: Facets) -> Array:
        """Whether the other cloud has a facet at each of these, to within the distance between facets there."""
        if not (len(self) and len(other)):
            return np.zeros(len(self), dtype=bool)
        distance, nearest = other.tree.query(self.centres)
        return distance <= 1.2 * np.sqrt(np.maximum(np.minimum(self.areas, other.areas[nearest]), self.spacing**2))

    def links(self) -> tuple[Array, Array]:
        """The pairs of flat facets that are neighbours. Between distant scan lines they reach across."""
        pairs, flat = [], np.flatnonzero(self.flat)
        for factor in (1, *COARSER):
            cube = cube_means(self.centres[flat], factor * self.spacing)[2]
            chosen = flat[np.unique(cube, return_index=True)[1]]
            asking = flat[self.radius[flat] > 1.5 * factor * self.spacing] if factor > 1 else flat
            if len(asking) and len(chosen) > 1:
                tree, count = cKDTree(self.centres[chosen], balanced_tree=False), min(9, len(chosen))
                distance, other = tree.query(self.centres[asking], count, workers=-1)
                first, second = asking.repeat(count), chosen[other.ravel()]
                near = (first != second) & (distance.ravel() <= np.minimum(self.radius[first], self.radius[second]))
                step = self.centres[second] - self.centres[first]
                rise = np.minimum(np.abs(dot(self.normals[first], step)), np.abs(dot(self.normals[second], step)))
                near &= rise <= 2 * _leeway(self.spacing, distance.ravel())
                pairs.append(np.array([first[near], second[near]]))
        first, second = np.concatenate([np.zeros((2, 0), dtype=int), *pairs], axis=1)
        return first, second


def _leeway(spacing: float, distance: Array) -> Array:
    """How far a surface may leave its plane over a distance.

    It grows far less than the distance, so that furniture does not pass for relief where points are sparse.
    """
    return 0.4 * spacing + 0.03 * distance


def cube_means(points: Array, side: float) -> tuple[Array, Array, Array]:
    """The mean and the number of the points in each occupied cube of a fixed grid, and each point's cube."""
    cube = np.unique(_cube_keys(points, side), return_inverse=True)[1]
    count = np.bincount(cube)
    return np.column_stack([np.bincount(cube, each, len(count)) / count for each in points.T]), count, cube


def _cube_keys(points: Array, side: float) -> Array:
    x, y, z = np.floor(points / side).astype(np.int64).T & 2**21 - 1
    return x << 42 | y << 21 | z


def cloud_sample(cloud: Cloud) -> Array:
    """Enough of a cloud's points for its facets, shape (n, 3), in random order."""
    return cloud.sample(round(SAMPLED_A_CUBE * _cubes_for(cloud.points.count)))


def _cubes_for(points: int) -> float:
    return float(np.clip(points / POINTS_A_CUBE, USUAL_CUBES, MOST_CUBES))


def spacing_for(sample: Array, points: int) -> float:
    """The side of the cubes for a cloud of so many `points`. Its sparse fringe has no say in it."""
    cubes = min(_cubes_for(points), max(len(sample) / FEWEST_A_CUBE, min(len(sample) / 1.5, 400)))
    side = float(np.linalg.norm(np.subtract(*np.quantile(sample[:20_000], [0.95, 0.05], axis=0))) / np.sqrt(2 * cubes))
    side = side or 1.0
    for _ in range(12):
        counts = -np.sort(-np.unique(_cube_keys(sample, side), return_counts=True)[1])
        excess = (1 + np.searchsorted(np.cumsum(counts), 0.9 * len(sample))) / cubes
        if 0.85 < excess < 1.15:
            break
        side *= excess**0.6
    return side


def local_planes(around: Array) -> tuple[Array, Array, Array]:
    """For neighbourhoods of shape (n, k, 3): their centres, their normals, and their variances, smallest first."""
    centres = around.mean(axis=1)
    centred = around - centres[:, None]
    spread, axes = np.linalg.eigh(centred.swapaxes(1, 2) @ centred / around.shape[1])
    return centres, axes[:, :, 0], np.maximum(spread, 0)


def _normals(places: Array, points: Array, spacing: float) -> tuple[Array, Array, Array]:
    """The normal at each place, the radius of the `points` that gave it, and the area of each of those points.

    A place takes the plane that fits it best, not the one centred on it (Kuwahara's filter). So the
    normals turn at once at a crease, where planes centred on it would round it off.
    """
    tree, count = cKDTree(points, balanced_tree=False), min(NEIGHBOURS, len(points))
    distance, around = tree.query(points, [*range(1, count + 1)], workers=-1)
    centres, normals, spread = local_planes(points[around])
    near = around if places is points else tree.query(places, [*range(1, count + 1)], workers=-1)[1]
    above = dot(normals[near], places[:, None]) - dot(normals, centres)[near]
    misfit = np.where(spread[:, 1] > NARROWNESS**2 * spread[:, 2], spread[:, 0], np.inf)[near] + above**2
    rows, best = np.arange(len(places)), misfit.argmin(axis=1)
    plane = near[rows, best]
    flat = misfit[rows, best] < np.minimum(
        FLATNESS**2 * spread[plane, 1], _leeway(spacing, distance[plane, -1]) ** 2 / 2
    )
    areas = np.pi * distance[:, count // 2] ** 2 / (count // 2 + 0.5)
    return normals[plane] * flat[:, None], distance[np.where(flat, plane, near[:, 0]), -1], areas
