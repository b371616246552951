"""Bringing a cloud close to its site before it is fitted, so that the last step of an alignment is small and linear."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.poses import motion_of
from ..cells.observations import LEAST_NOISE, Observations
from ..frames.plane import dot
from ..sites.facets import Facets
from ..sites.outline import NO_SHEET
from ..sites.site import Site
from ..splines.grid import ratio
from .ceilings import PLAUSIBLE, Ceilings
from .matching import LOCKING, REFINING, Matches, Matching
from .parts import LEAST_SHARE
from .search import Trials
from .squares import SQUARES, Squares
from .stable import free_part, held_part, overrules

MOST_FACETS = 20_000
#: A motion of less than this share of a cell is left to the cells.
LINEAR = 0.25


@dataclass(frozen=True, eq=False)
class _OnSheets:
    """A matching whose target is the flat facets of a site, with the place of each one's sheet."""

    site: Site
    matching: Matching
    owner: Array

    def is_misregistration(self, pose: Array) -> bool:
        """Whether the motion that a pose undoes is an error of registration, by the rules for the stable part."""
        before, after = (self.matching.at(each) for each in (np.eye(4), pose))
        # Facets that follow each other are neighbours, so a smooth change is no part of their difference.
        steps = np.abs(np.diff(after.gap * np.sign(after.terms[:, :3] @ [0.3, 0.5, 0.8]))) / (0.6745 * math.sqrt(2))
        deviation, noise = (max(float(np.median(steps * each)), LEAST_NOISE) for each in (1, np.sqrt(after.count[1:])))
        size = max(noise, LINEAR * self.site.frames[0].cell / PLAUSIBLE)
        undone = (-motion_of(pose, self.matching.centre) * [[1], [self.matching.lever]]).ravel()
        ceilings = Ceilings(size, size)
        free = free_part(Trials.of(self._squares(after, deviation), ceilings), undone)
        if free is None:
            return False
        held = held_part(Trials.of(self._squares(before, deviation), ceilings)) if len(before.gap) else None
        counts = held and held.share * len(before.gap) >= LEAST_SHARE * len(after.gap)
        return overrules(free, undone, held if counts else None, ceilings)

    def _squares(self, matches: Matches, deviation: float) -> Squares:
        """The gaps as differences on coarse cells of the sheets. Each has this standard `deviation`."""
        observations, responses, target = {}, {}, self.matching.target
        side = max(math.sqrt(target.areas.sum(dtype=float) / SQUARES) / 2, target.spacing)
        for k, frame in enumerate(self.site.frames):
            if (own := self.owner[matches.nearest] == k).any():
                grid = frame.domain.about(math.prod(frame.domain.extent) / side**2)
                u, v, _ = np.nan_to_num(frame.project(target.centres[matches.nearest[own]].T))
                rows, cell = np.column_stack([matches.terms[own, :6], matches.gap[own]]), grid.cell(u, v)
                rows *= np.sign(dot(rows[:, :3], frame.base.geometry(u, v)[3]))[:, None]
                count, *sums = (np.bincount(cell, each, grid.size).reshape(grid.shape) for each in (None, *rows.T))
                means = ratio(np.stack(sums, axis=2), count[..., None])
                observed = Observations(grid, means[..., 6], count / deviation**2, count > 0, 0 * count, deviation)
                observations[frame.name], responses[frame.name] = observed, means[..., :6]
        return Squares.of(observations, responses)


def corrected_pose(site: Site, source: Facets, stable: Array | None, distortion: str) -> Array:
    """The 4 x 4 matrix that takes the flat facets of a registered cloud onto those of the site.

    `stable` marks those that the user vouches for. Without them, a motion that may be a movement is not undone, unless
    the cloud has a `distortion` too. Nor is one that is small enough for the cells.
    """
    usable = np.flatnonzero((site.owner != NO_SHEET) & site.facets.flat) if site.facets else np.zeros(0, dtype=int)
    if not (site.facets and len(source) and len(usable)):
        return np.eye(4)
    target, vouched_for = site.facets[usable], None if stable is None else stable[usable]
    matching = Matching(target, source.some(MOST_FACETS), vouched_for, distortion)
    pose = matching.closest(np.eye(4), REFINING)
    if pose is None or matching.apart(np.eye(4), pose) <= LINEAR * site.frames[0].cell:
        return np.eye(4)
    vouched = stable is not None or distortion != "none"
    undone = vouched or _OnSheets(site, matching, site.owner[usable]).is_misregistration(pose)
    return pose if undone else np.eye(4)


def refined_pose(start: Array, facets: Facets, source: Facets, stable: Array | None, distortion: str) -> Array:
    """A pose that a search found, fitted to more facets, and then to the `stable` ones as far as those fix it."""
    target, source = facets[facets.flat], source.some(MOST_FACETS)
    for chosen, pace in [(None, LOCKING), *([] if stable is None else [(stable[facets.flat], REFINING)])]:
        pose = Matching(target, source, chosen, distortion).closest(start, pace)
        start = start if pose is None else pose
    return start
