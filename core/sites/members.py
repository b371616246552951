"""Members: the pipes, posts and narrow faces that are too thin for the facets, found among the points themselves.

A cylinder or a plane is fitted round a seed, and takes in the connected points that lie on it. It is fitted again as
it grows. It is a member if few points lie just beside it, which is not so for a slice through foliage.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, distinct, rms
from ..base.cubes import one_in_each_cube
from ..base.progress import Progress
from ..clutter.layers import NARROWNESS
from ..frames.form import Form, cylinder_along, first_cylinder
from ..frames.plane import dot, local_moments, unit
from .facets import FLATNESS, NEIGHBOURS, Facets, least_axes

#: The points are thinned to cubes this many times smaller than the facets', and further if there are too many.
FINER, MOST_POINTS = 3, 200_000
FEWEST_POINTS, MOST_MEMBERS, MOST_SEEDS = 40, 300, 4000
#: A seed is judged on so many points round it. Its plane is the best of so many that are drawn at random.
AROUND, DRAWS = 48, 24
#: The points of a member scatter by at most this share of its radius, or of the radius of a seed's surroundings.
ROUGHEST = 0.06
#: A point lies on a form within so many standard deviations.
BAND = 3.0
#: Beside its band, in one that is twice as thick, a member has less than this share of its points again.
BESIDE = 0.35
#: Within the neighbourhood of a member's point, the scan has at most so many times as many facets.
SPARSER = 4
#: A round member has a radius of at most so many metres, so that no scanner stood inside it.
THICKEST = 0.5
#: The mean of its normals is shorter than this, as it is on an arc of more than about 100 degrees.
ARC = 0.87


@dataclass(frozen=True, eq=False)
class Member:
    """A plane or a cylinder, and the thinned points that lie on it."""

    form: Form
    facets: Facets

    def is_stray(self, scan: Facets) -> bool:
        """Whether its points are far sparser than those of the `scan` round them, as mixed pixels are.

        Those of one edge lie in the plane of the rays that grazed it.
        """
        some = self.facets[:: len(self.facets) // FEWEST_POINTS]
        around = scan.tree.query_ball_point(some.centres, some.radius, return_length=True)
        return bool(around.mean() > SPARSER * NEIGHBOURS)


def find_members(points: Array, spacing: float, progress: Progress, flat: bool = True) -> list[Member]:
    """The members among points of shape (n, 3), on a site whose facets have this `spacing`. Round ones, then `flat`."""
    side = spacing / FINER
    while len((cubes := one_in_each_cube(points, side))[0]) > MOST_POINTS:
        side *= 1.25
    if len(cubes[0]) < AROUND:
        return []
    search, members = _Search(points[cubes[0]], cubes[1], side, spacing), []
    for seeds in (search.round_seeds, search.flat_seeds)[: 1 + flat]:
        for form, start, scatter in seeds():
            progress()
            if found := search.grown(form, start, scatter):
                members.append(found)
            if len(members) == MOST_MEMBERS:
                return members
    return members


class _Search:
    """Thinned points with their neighbours. `free` ones belong to no member, and `tried` ones seed none again."""

    def __init__(self, points: Array, count: Array, side: float, spacing: float) -> None:
        self.points, self.count, self.side, self.spacing = points, count, side, spacing
        self.tree = cKDTree(points, balanced_tree=False)
        self.distance, self.neighbours = self.tree.query(points, NEIGHBOURS, workers=-1)
        spread, self.normals = least_axes(local_moments(points, self.neighbours)[1])
        self.wide = spread[:, 1] > NARROWNESS**2 * spread[:, 2]
        self.flat = self.wide & (spread[:, 0] < FLATNESS**2 * spread[:, 1])
        self.free, self.tried = np.ones(len(points), dtype=bool), np.zeros(len(points), dtype=bool)

    @cached_property
    def surroundings(self) -> tuple[Array, Array]:
        """The radius and the points round each seed, which is the first of them."""
        seeds = np.random.default_rng(0).permutation(len(self.points))[: min(len(self.points) // 4, MOST_SEEDS)]
        distance, around = self.tree.query(self.points[seeds], AROUND, workers=-1)
        return distance[:, -1], around

    def round_seeds(self) -> Iterator[tuple[Form, Array, float]]:
        """The places where a cylinder fits: along the points if they are drawn out, or else where the normals turn."""
        around = self.surroundings[1]
        normals = self.normals[around]
        turns = np.linalg.eigvalsh(normals.swapaxes(1, 2) @ normals / AROUND)
        spread, axes = np.linalg.eigh(local_moments(self.points, around)[1].T)
        along, turning = spread[:, 1] / spread[:, 2], turns[:, 0] / np.where(turns[:, 1] > 0.01, turns[:, 1], np.nan)
        doubt = np.fmin(np.where(spread[:, 0] > spread[:, 1] / 50, along, np.nan), turning)
        for k in np.argsort(doubt)[: np.count_nonzero(doubt < 0.25)]:
            own, points = around[k], self.points[around[k]]
            if self.tried[own[0]]:
                continue
            form = cylinder_along(points, axes[k, :, 2]) if along[k] < 0.25 else first_cylinder(points, normals[k])
            if form:
                form, scatter = self._fitted(form, own)
                if form.radius and scatter < ROUGHEST * form.radius < ROUGHEST * THICKEST:
                    yield form, own, scatter

    def flat_seeds(self) -> Iterator[tuple[Form, Array, float]]:
        """The places where a thin layer holds two fifths of the points, so that another face may lie close by."""
        (radius, around), rng = self.surroundings, np.random.default_rng(0)
        local = (self.points[around] - self.points[around[:, :1]]).astype(np.float32)
        first, second = rng.integers(AROUND // 6, AROUND, (2, DRAWS))
        normals = np.cross(local[:, first], local[:, second])
        size = np.linalg.norm(normals, axis=2)
        heights = np.abs(normals @ local.swapaxes(1, 2)) / np.maximum(size, 1e-20)[..., None]
        rank = 2 * AROUND // 5
        thickness = np.where(size > radius[:, None] ** 2 / 10, np.partition(heights, rank)[..., rank], np.inf)
        best, least = thickness.argmin(axis=1), thickness.min(axis=1)
        self.tried[:] = ~self.free
        for k in np.argsort(least / radius)[: np.count_nonzero(least < ROUGHEST * radius)]:
            own = around[k][(heights[k, best[k]] <= 4 * least[k]) & self.free[around[k]]]
            if not self.tried[around[k, 0]] and len(own) > rank // 2:
                form, scatter = self._fitted(Form(self.points[own[0]], unit(normals[k, best[k]].astype(float))), own)
                yield form, own, scatter

    def grown(self, form: Form, own: Array, scatter: float) -> Member | None:
        """The member that grows from these points, if it is one."""
        seed, beside, radius = own, own[:0], form.radius
        for _ in range(20):
            roughest = ROUGHEST * (radius or self.spacing + 2 * float(np.median(self.distance[own, -1])))
            # A real member is not quite straight, so even a noiseless scan of it gets some room.
            band, before = BAND * float(np.clip(scatter, roughest / 8, roughest)), len(own)
            own, beside = self._flooded(form, own, band)
            if len(own) < NEIGHBOURS:
                break
            form, scatter = self._fitted(form, own)
            if len(own) < 1.02 * before:
                break
        self.tried[own] = self.tried[seed[:1]] = True
        if len(own) < FEWEST_POINTS or not self._is_member(form, own, beside, scatter):
            return None
        self.free[own] = False
        self.free[beside[np.abs(form.distance(self.points[beside])[0]) < 2 * band]] = False
        areas = np.pi * self.distance[own, NEIGHBOURS // 2] ** 2 / (NEIGHBOURS // 2 + 0.5)
        points, radius = self.points[own], self.distance[own, -1]
        return Member(form, Facets(points, form.distance(points)[1], radius, self.count[own], areas, self.side))

    def _flooded(self, form: Form, start: Array, band: float) -> tuple[Array, Array]:
        """The free points within the band that hang together with those at the `start`, and the neighbours off it.

        It stops at three times as many, since the form is not to be trusted much further.
        """
        seen, front, on, off = ~self.free, start[self.free[start]], [start[:0]], [start[:0]]
        while len(front):
            seen[front] = True
            near = np.abs(form.distance(self.points[front])[0]) <= band
            on.append(front[near])
            off.append(front[~near])
            front = self.neighbours[on[-1]].ravel()
            front = distinct(front[~seen[front]])[: len(front) * (sum(map(len, on)) < 3 * len(start))]
        return np.concatenate(on), np.concatenate(off)

    def _fitted(self, form: Form, own: Array) -> tuple[Form, float]:
        """The form after two steps of least squares, and the scatter about it."""
        points = self.points[own[:: len(own) // 2000 + 1]]
        for _ in range(2):
            form = form.corrected(np.linalg.lstsq(form.design(points), form.distance(points)[0], rcond=None)[0])
        return form, rms(form.distance(points)[0])

    def _is_member(self, form: Form, own: Array, beside: Array, scatter: float) -> bool:
        """It is thin and no mere line. A plane agrees with its points' own, and a cylinder is more than a strip."""
        normals, flat = form.distance(self.points[own])[1], self.flat[own]
        close = np.abs(form.distance(self.points[beside])[0]) < 3 * BAND * scatter
        agreeing = np.abs(dot(normals, self.normals[own])[flat]) > 0.9
        if close.sum() > BESIDE * len(own) or self.wide[own].mean() < 0.5:
            return False
        if form.radius is None:
            return bool(agreeing.sum() >= 0.6 * flat.sum())
        # What neighbours share of their residuals is form and not noise, as in the trough of a sheet pile.
        first, second = (form.distance(self.points[each])[0] for each in (own, self.neighbours[own, 1]))
        noise = 1.05 * float(np.median(np.abs(first - second)))
        round_enough = (
            scatter < np.clip(1.5 * noise, ROUGHEST / 3 * form.radius, ROUGHEST * form.radius)
            and np.linalg.norm(normals.mean(axis=0)) < ARC
        )
        return bool(round_enough and np.ptp(self.points[own] @ form.axis) > 4 * form.radius)
