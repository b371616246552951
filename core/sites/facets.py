"""A cloud thinned evenly to facets: one point for each small cube, with the plane that it lies on.

The density of a scan falls a thousandfold with range. Facets are spread alike over the near and the far
parts, so they show the form of a site, and not where the scanner stood.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, first_of_runs
from ..base.cloud import Cloud
from ..base.cubes import cube_keys, cube_means, cube_names, one_in_each_cube
from ..base.progress import Progress, in_batches
from ..base.store import Store
from ..clutter.layers import NARROWNESS
from ..frames.plane import dot, local_moments, unit

NEIGHBOURS = 16
#: A neighbourhood is flat if its thickness is below this share of its width. Foliage is not.
FLATNESS = 0.3
#: Facets that find no plane among their neighbours look again among cubes this many times larger.
COARSER = 3, 9
#: The cubes that hold the densest nine tenths of a cloud: one for each so many points, within these limits.
POINTS_A_CUBE, USUAL_CUBES, MOST_CUBES = 60, 35_000, 180_000
#: A cube should hold so many of the points that are looked at.
FEWEST_A_CUBE, SAMPLED_A_CUBE = 2.5, 16
#: A facet is looked at from so many viewpoints.
NEAREST_VIEWPOINTS = 4
#: Neighbourhoods handled at a time, so that the intermediate arrays stay in the processor's cache.
BATCH = 16_384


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
    def of(cls, points: Array, spacing: float, progress: Progress | None = None) -> Facets:
        """The facets of points of shape (n, 3). `progress` is only given chances to cancel."""
        centres, count, _ = cube_means(points, spacing)
        return cls.of_cubes(centres, count, spacing, progress or Progress())

    @classmethod
    def of_cubes(cls, centres: Array, count: Array, spacing: float, progress: Progress) -> Facets:
        """The same from the mean and the number of the points in each cube."""
        polled = progress.polling
        polled()
        normals, radius, areas = _normals(centres, centres, spacing, polled)
        for factor in COARSER:
            lacking = np.flatnonzero(~normals.any(axis=1))
            if len(lacking) and len(coarse := cube_means(centres, factor * spacing)[0]) >= NEIGHBOURS:
                found, reach, _ = _normals(centres[lacking], coarse, spacing, polled)
                flat = found.any(axis=1)
                normals[lacking[flat]], radius[lacking[flat]] = found[flat], reach[flat]
        normals, radius, count, areas = (each.astype(np.float32) for each in (normals, radius, count, areas))
        return cls(centres, normals, radius, count, areas, spacing)

    @classmethod
    def joined(cls, parts: Sequence[Facets]) -> Facets:
        """All in one, with the spacing of the first."""
        names = "centres", "normals", "radius", "count", "areas"
        centres, normals, radius, count, areas = (np.concatenate([getattr(x, name) for x in parts]) for name in names)
        return cls(centres, normals, radius, count, areas, parts[0].spacing)

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: Array | slice) -> Facets:
        index = np.arange(len(self))[chosen] if isinstance(chosen, slice) or chosen.dtype == bool else chosen
        fields = self.centres, self.normals, self.radius, self.count, self.areas
        centres, normals, radius, count, areas = (each.take(index, axis=0) for each in fields)
        return Facets(centres, normals, radius, count, areas, self.spacing)

    def some(self, count: int) -> Facets:
        """At most so many, drawn at random but always alike, in their order."""
        return self[np.sort(np.random.default_rng(0).permutation(len(self))[:count])]

    @cached_property
    def flat(self) -> Array:
        return dot(self.normals, self.normals) > 0

    @property
    def solid(self) -> Array:
        """The facets that are flat among their nearest neighbours, and not only among larger cubes."""
        return self.flat & (self.radius**2 < NEIGHBOURS * self.areas)

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.centres, balanced_tree=False)

    def holding(self, points: Array) -> tuple[Array, Array]:
        """The facet of each point's cube or else the nearest, and whether the point is within that one's radius."""
        (names, order), wanted = self._cubes, cube_names(points, self.spacing)
        place = np.minimum(np.searchsorted(names, wanted), len(self) - 1)
        facet, within = order.take(place), names.take(place) == wanted
        distance, facet[~within] = self.nearest(points[~within], np.inf)
        within[~within] = distance <= self.radius[facet[~within]]
        return facet, within

    @cached_property
    def _cubes(self) -> tuple[Array, Array]:
        names = cube_names(self.centres, self.spacing)
        order = np.argsort(names)
        return names[order], order

    def nearest(self, points: Array, reach: float) -> tuple[Array, Array]:
        """The distance from each point to the nearest facet, and its number. Beyond the `reach` it is infinite."""
        distance, nearest = self.tree.query(points, distance_upper_bound=reach)
        return distance, np.minimum(nearest, len(self) - 1)

    def shared_with(self, other: Facets) -> Array:
        """Whether the other cloud has a facet at each of these, to within the spacing of the denser of the two."""
        return self.beside(other, self.areas)

    def beside(self, other: Facets, largest: Array | float = np.inf) -> Array:
        """Whether each of these lies on one of the other cloud's facets, whose area counts up to the `largest`."""
        if not (len(self) and len(other)):
            return np.zeros(len(self), dtype=bool)
        distance, nearest = other.tree.query(self.centres, workers=-1)
        return distance <= 1.2 * np.sqrt(np.maximum(np.minimum(largest, other.areas[nearest]), self.spacing**2))

    def sight_lines(self, viewpoints: Array, count: int) -> tuple[Array, Array]:
        """The lines from `count` facets to their nearest viewpoints, one row a facet: its number, and their ends."""
        chosen = np.linspace(0, len(self) - 1, count).astype(int)
        nearest = np.argsort(np.linalg.norm(viewpoints - self.centres[chosen, None], axis=2))[:, :NEAREST_VIEWPOINTS]
        return chosen.repeat(nearest.shape[1]).reshape(nearest.shape), viewpoints[nearest]

    def links(self) -> tuple[Array, Array]:
        """The pairs of flat facets that are neighbours. Between distant scan lines they reach across."""
        pairs, flat = [], np.flatnonzero(self.flat)
        for factor in (1, *COARSER):
            asking = flat[self.radius[flat] > 1.5 * factor * self.spacing] if factor > 1 else flat
            if not len(asking):
                continue
            chosen = flat[one_in_each_cube(self.centres[flat], factor * self.spacing)[0]]
            if len(chosen) > 1:
                tree = cKDTree(self.centres[chosen], balanced_tree=False)
                pairs.append(np.array(in_batches(partial(self._links, tree, chosen, asking), len(asking), BATCH)))
        first, second = np.concatenate([np.zeros((2, 0), dtype=int), *pairs], axis=1)
        return first, second

    def _links(self, tree: cKDTree, chosen: Array, asking: Array, at: slice) -> tuple[Array, Array]:
        """The links from a batch of the `asking` facets to the nearest of the `chosen`, which the tree holds."""
        count = min(9, len(chosen))
        distance, other = tree.query(self.centres[asking[at]], count)
        first, second = asking[at].repeat(count), chosen.take(other.ravel())
        near = (first != second) & (distance.ravel() <= np.minimum(self.radius.take(first), self.radius.take(second)))
        step = self.centres.take(second, axis=0) - self.centres.take(first, axis=0)
        rise = np.minimum(*(np.abs(dot(self.normals.take(each, axis=0), step)) for each in (first, second)))
        near &= rise <= 2 * _leeway(self.spacing, distance.ravel())
        return first[near], second[near]


def _leeway(spacing: float, distance: Array) -> Array:
    """How far a surface may leave its plane over a distance.

    It grows far less than the distance, so that furniture does not pass for relief where points are sparse.
    """
    return 0.4 * spacing + 0.03 * distance


class CloudSample:
    """Enough of a cloud's `points` for its facets, shape (n, 3), in random order."""

    _KNOWN: ClassVar[WeakKeyDictionary[Store, CloudSample]] = WeakKeyDictionary()

    def __init__(self, cloud: Cloud, progress: Progress) -> None:
        self._total = cloud.points.count
        self.points = cloud.sample(round(SAMPLED_A_CUBE * _cubes_for(self._total)), progress)
        self._thinned: dict[float, tuple[Facets, Array]] = {}

    @classmethod
    def of(cls, cloud: Cloud, progress: Progress) -> CloudSample:
        """It is kept with the cloud's points, since its site, its alignment and its fit all need it."""
        return cls._KNOWN.get(cloud.points) or cls._KNOWN.setdefault(cloud.points, cls(cloud, progress))

    @classmethod
    def last_use(cls, cloud: Cloud, progress: Progress) -> CloudSample:
        """The same, which then is kept no longer."""
        sample = cls.of(cloud, progress)
        cls._KNOWN.pop(cloud.points, None)
        return sample

    @cached_property
    def spacing(self) -> float:
        return spacing_for(self.points, self._total)

    def thinned(self, spacing: float, progress: Progress) -> tuple[Facets, Array]:
        """The facets with this spacing, and the one in which each point lies."""
        if spacing not in self._thinned:
            centres, count, facet = cube_means(self.points, spacing)
            self._thinned[spacing] = Facets.of_cubes(centres, count, spacing, progress), facet.astype(np.int32)
        return self._thinned[spacing]


def cloud_facets(cloud: Cloud, spacing: float, progress: Progress) -> Facets:
    return CloudSample.of(cloud, progress).thinned(spacing, progress)[0]


def _cubes_for(points: int) -> float:
    return float(np.clip(points / POINTS_A_CUBE, USUAL_CUBES, MOST_CUBES))


def spacing_for(sample: Array, points: int) -> float:
    """The side of the cubes for a cloud of so many `points`. Its sparse fringe has no say in it."""
    cubes = min(_cubes_for(points), max(len(sample) / FEWEST_A_CUBE, min(len(sample) / 1.5, 400)))
    side = float(np.linalg.norm(np.subtract(*np.quantile(sample[:20_000], [0.95, 0.05], axis=0))) / np.sqrt(2 * cubes))
    side = side or 1.0
    for _ in range(12):
        starts = np.flatnonzero(first_of_runs(np.sort(cube_keys(sample, side))))
        counts = -np.sort(-np.diff(starts, append=len(sample)))
        excess = (1 + np.searchsorted(np.cumsum(counts), 0.9 * len(sample))) / cubes
        if 0.85 < excess < 1.15:
            break
        side *= excess**0.6
    return side


def least_axes(moments: Array) -> tuple[Array, Array]:
    """The principal variances of these covariances, smallest first, and the unsigned direction of the smallest.

    For the facets' hundreds of thousands, the closed form (Smith, 1961) is many times faster than `np.linalg.eigh`.
    """
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = moments
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    size = np.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = np.arccos(np.clip(determinant / np.maximum(2 * size**3, 1e-300), -1, 1)) / 3
    least, most = (mean + 2 * size * np.cos(angle + turn) for turn in (2 * np.pi / 3, 0))
    # Less its least eigenvalue, a matrix has an adjugate whose rows all lie along the eigenvector.
    a, b, c = xx - least, yy - least, zz - least
    ab, ac, bc = xz * yz - xy * c, xy * yz - xz * b, xy * xz - a * yz
    rows = np.array([[b * c - yz * yz, ab, ac], [ab, a * c - xz * xz, bc], [ac, bc, a * b - xy * xy]])
    longest = np.argmax([rows[0, 0], rows[1, 1], rows[2, 2]], axis=0)
    spread = np.maximum(np.column_stack([least, 3 * mean - least - most, most]), 0)
    return spread, unit(rows[longest, :, np.arange(len(mean))])


def _normals(places: Array, points: Array, spacing: float, progress: Progress) -> tuple[Array, Array, Array]:
    """The normal at each place, the radius of the `points` that gave it, and the area of each of those points.

    A place takes the plane that fits it best, not the one centred on it (Kuwahara's filter). So the
    normals turn at once at a crease, where planes centred on it would round it off.
    """
    tree, count = cKDTree(points, balanced_tree=False), min(NEIGHBOURS, len(points))
    ranks = [*range(1, count + 1)]

    def planes(at: slice) -> tuple[Array, ...]:
        distance, around = tree.query(points[at], ranks)
        centres, moments = local_moments(points, around)
        spread, normals = least_axes(moments)
        thickness = np.where(spread[:, 1] > NARROWNESS**2 * spread[:, 2], spread[:, 0], np.inf)
        allowed = np.minimum(FLATNESS**2 * spread[:, 1], _leeway(spacing, distance[:, -1]) ** 2 / 2)
        areas = np.pi * distance[:, count // 2] ** 2 / (count // 2 + 0.5)
        return (
            around.astype(np.int32),
            normals,
            dot(normals, centres),
            thickness,
            allowed,
            distance[:, -1].copy(),
            areas,
        )

    around, normals, levels, thickness, allowed, radius, areas = in_batches(planes, len(points), BATCH, progress)

    def chosen(at: slice) -> tuple[Array, ...]:
        near = around[at].astype(np.intp) if places is points else tree.query(places[at], ranks)[1]
        above = (normals.take(near, axis=0) @ places[at, :, None])[:, :, 0] - levels.take(near)
        misfit = thickness.take(near) + above**2
        rows, best = np.arange(len(near)), misfit.argmin(axis=1)
        plane = near[rows, best]
        flat = misfit[rows, best] < allowed[plane]
        return normals[plane] * flat[:, None], radius[np.where(flat, plane, near[:, 0])]

    found, reach = in_batches(chosen, len(places), BATCH, progress)
    return found, reach, areas
