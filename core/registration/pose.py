"""Bringing a cloud close to its site before it is fitted, so that the last step of an alignment is small and linear."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Cloud
from ..base.progress import Progress
from ..cells.observations import LEAST_NOISE, Observations
from ..epochs.motion import motion_of, pose_of
from ..frames.plane import dot
from ..sites.facets import Facets, cloud_facets
from ..sites.outline import NO_SHEET
from ..sites.site import Site
from ..splines.grid import ratio
from .ceilings import PLAUSIBLE, Ceilings
from .parts import LEAST_SHARE
from .search import Trials
from .squares import SQUARES, Squares, about_own_centre, observable
from .stable import free_part, held_part, overrules

FEWEST_MATCHES, MOST_FACETS, MOST_STEPS = 12, 20_000, 60
#: The scale of the weights shrinks by this factor in each step, down to what the best-fitting share of facets needs.
SHRINKING, FITTING = 0.8, 0.35
#: A motion of less than this share of a cell is left to the cells.
LINEAR = 0.25


@dataclass(frozen=True, eq=False)
class _Matches:
    """The facets of a cloud that have a counterpart on the site: its number, and the `gap` along its normal.

    `terms` holds what three shifts and three rotations add to each gap, and `count` the points of each facet.
    """

    nearest: Array
    gap: Array
    terms: Array
    count: Array


@dataclass(frozen=True, eq=False)
class _Matching:
    """The flat facets of a site with their sheets, and those of a cloud. Rotations are about `centre`."""

    site: Site
    target: Facets
    owner: Array
    source: Facets
    centre: Array
    lever: float

    def at(self, pose: Array, stable: Array) -> _Matches:
        points, target = self.source.centres @ pose[:3, :3].T + pose[:3, 3], self.target
        distance, nearest = target.tree.query(points, workers=-1)
        normals = target.normals[nearest].astype(float)
        gap, alike = dot(normals, points - target.centres[nearest]), dot(normals, self.source.normals @ pose[:3, :3].T)
        used = stable[nearest] & (np.abs(alike) > 0.8) & (distance**2 - gap**2 < target.radius[nearest] ** 2)
        terms = np.column_stack([normals, np.cross(points - self.centre, normals) / self.lever])
        return _Matches(nearest[used], gap[used], terms[used], self.source.count[used])

    def closest(self, stable: Array) -> Array:
        """The pose that brings the cloud closest to the `stable` facets.

        This is the point-to-plane form of the iterative closest point method (Chen and Medioni, 1992). Its weights are
        Geman and McClure's, with a scale that shrinks, so that what has changed loses its say.
        """
        pose, scale = np.eye(4), np.inf
        for _ in range(MOST_STEPS):
            matches = self.at(pose, stable)
            if len(gap := matches.gap) < FEWEST_MATCHES:
                return np.eye(4)
            least, most = np.quantile(np.abs(gap), [FITTING, 0.95]) + 1e-7
            scale, annealed = max(min(SHRINKING * scale, 2 * most), 4 * least), SHRINKING * scale < 4 * least
            weight = 1 / (1 + (gap / scale) ** 2) ** 2
            weighted = matches.terms.T * weight / weight.sum()
            moments = weighted @ matches.terms
            seen = observable(moments, about_own_centre(moments))[0]
            step = -seen @ np.linalg.solve(seen.T @ moments @ seen, seen.T @ weighted @ gap)
            pose = pose_of(step[:3], step[3:] / self.lever, self.centre) @ pose
            if annealed and np.linalg.norm(step) < least / 20:
                break
        return pose

    def is_misregistration(self, pose: Array) -> bool:
        """Whether the motion that a pose undoes is an error of registration, by the rules for the stable part."""
        before, after = (self.at(each, np.ones(len(self.target), dtype=bool)) for each in (np.eye(4), pose))
        # Facets that follow each other are neighbours, so a smooth change is no part of their difference.
        steps = np.abs(np.diff(after.gap * np.sign(after.terms[:, :3] @ [0.3, 0.5, 0.8]))) / (0.6745 * math.sqrt(2))
        deviation, noise = (max(float(np.median(steps * each)), LEAST_NOISE) for each in (1, np.sqrt(after.count[1:])))
        size = max(noise, LINEAR * self.site.frames[0].cell / PLAUSIBLE)
        ceilings, undone = Ceilings(size, size), (-motion_of(pose, self.centre) * [[1], [self.lever]]).ravel()
        free = free_part(Trials.of(self._squares(after, deviation), ceilings), undone)
        if free is None:
            return False
        held = held_part(Trials.of(self._squares(before, deviation), ceilings))
        counts = held and held.share * len(before.gap) >= LEAST_SHARE * len(after.gap)
        return overrules(free, undone, held if counts else None, ceilings)

    def _squares(self, matches: _Matches, deviation: float) -> Squares:
        """The gaps as differences on coarse cells of the sheets. Each has this standard `deviation`."""
        observations, responses = {}, {}
        side = max(math.sqrt(self.target.areas.sum(dtype=float) / SQUARES) / 2, self.target.spacing)
        for k, frame in enumerate(self.site.frames):
            if (own := self.owner[matches.nearest] == k).any():
                grid = frame.domain.about(math.prod(frame.domain.extent) / side**2)
                u, v, _ = np.nan_to_num(frame.project(self.target.centres[matches.nearest[own]].T))
                rows, cell = np.column_stack([matches.terms[own], matches.gap[own]]), grid.cell(u, v)
                rows *= np.sign(dot(rows[:, :3], frame.base.geometry(u, v)[3]))[:, None]
                count, *sums = (np.bincount(cell, each, grid.size).reshape(grid.shape) for each in (None, *rows.T))
                means = ratio(np.stack(sums, axis=2), count[..., None])
                observed = Observations(grid, means[..., 6], count / deviation**2, count > 0, 0 * count, deviation)
                observations[frame.name], responses[frame.name] = observed, means[..., :6]
        return Squares.of(observations, responses)


def coarse_pose(cloud: Cloud, site: Site, stable: Array | None) -> Array:
    """The 4 x 4 matrix that takes the cloud onto the site.

    `stable` marks the site's facets that the user vouches for. Without them, a motion that may be a movement is not
    undone. Nor is one that is small enough for the cells.
    """
    if site.facets is None:
        return np.eye(4)
    usable = np.flatnonzero((site.owner != NO_SHEET) & site.facets.flat)
    target, chosen = site.facets[usable], np.ones(len(usable), dtype=bool) if stable is None else stable[usable]
    source = cloud_facets(cloud, target.spacing, Progress())
    source = source[source.flat]
    source = source[:: len(source) // MOST_FACETS + 1]
    if not (len(source) and chosen.any()):
        return np.eye(4)
    centre, lever = target.centres.mean(axis=0), float(np.linalg.norm(target.centres.std(axis=0)))
    matching = _Matching(site, target, site.owner[usable], source, centre, lever)
    pose = matching.closest(chosen)
    moves = source.centres @ (pose[:3, :3] - np.eye(3)).T + pose[:3, 3]
    large = math.sqrt(np.mean(dot(moves, moves))) > LINEAR * site.frames[0].cell
    return pose if large and (stable is not None or matching.is_misregistration(pose)) else np.eye(4)
