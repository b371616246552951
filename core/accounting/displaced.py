"""Things that both scans show, at different places."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.poses import motion_of, pose_of
from ..epochs.surface import Surface
from ..frames.plane import UP, dot
from ..sites.facets import Facets
from ..sites.objects import SMALL, SOLID, box_of, is_portable, touching
from ..sites.outline import NO_SHEET
from ..sites.ownership import lying_on

MOST_THINGS, FEWEST_FACETS, MATCHED_FACETS, STEPS = 12, 30, 400, 15
#: Two things are one if this share of the smaller lies on the other, and it is at least half as large.
ALIKE = 0.8
#: A thing reaches at most so many times as far as the part of it that the other scan lacks, unless it is small.
WHOLE = 3.0
#: A thing has faces in two directions: the second holds at least this share of its normals.
TWO_WAYS = 0.08


@dataclass(frozen=True, eq=False)
class Displaced:
    """The facets of a thing in the earlier and the later epoch, by their `indices`, and its motion in metres.

    `shift` is that of its `centre`, and `turn` is in radians, anticlockwise from above. One that is not `portable` is a
    part of the structure.
    """

    indices: tuple[Array, Array]
    facets: Facets
    centre: Array
    shift: Array
    turn: float
    portable: bool

    @property
    def lod95(self) -> float:
        """Facets place it to about half of their spacing."""
        return self.facets.spacing / 2

    def left_out(self, earlier: Surface, masked: Mapping[str, Array]) -> bool:
        """Whether most of it lies on cells that the user has `masked`, or on sheets that were not chosen."""
        owner, count = earlier.owner[self.indices[0]], 0
        for k, frame in enumerate(earlier.site.frames):
            points = self.facets.centres[owner == k]
            if frame.name not in earlier.sheets:
                count += len(points)
            elif frame.name in masked and len(points):
                u, v, _ = np.nan_to_num(frame.project(points.T))
                count += int(masked[frame.name].take(frame.grid.cell(u, v)).sum())
        return count > int(np.count_nonzero(owner != NO_SHEET)) / 2


def displaced_between(earlier: Surface, later: Surface) -> list[Displaced]:
    """Each thing that has left its place is tried on those that are new in theirs, the nearest first."""
    before = _things(earlier, later)
    after, found = _things(later, earlier) if before else [], []

    def apart(pair: tuple[int, int]) -> float:
        first, second = earlier.facets.centres[before[pair[0]]], later.facets.centres[after[pair[1]]]
        return float(np.linalg.norm(first.mean(axis=0) - second.mean(axis=0)))

    taken: set[tuple[int, int]] = set()
    for a, b in sorted(itertools.product(range(len(before)), range(len(after))), key=apart):
        first, second = earlier.facets[before[a]], later.facets[after[b]]
        if (
            not taken & {(0, a), (1, b)}
            and (pose := _matched(first, second)) is not None
            and _explains(pose, first, second)
        ):
            shift, turn = motion_of(pose, centre := first.centres.mean(axis=0))
            if np.linalg.norm(shift) + abs(turn[2]) * np.linalg.norm(first.centres.std(axis=0)) > first.spacing:
                found.append(Displaced((before[a], after[b]), first, centre, shift, float(turn[2]), is_portable(first)))
            taken |= {(0, a), (1, b)}
    return found


def _things(own: Surface, other: Surface) -> list[Array]:
    """The facets of the things of which the other epoch lacks a part. Each is followed up to the sheets round it."""
    facets, things = own.facets, list[Array]()
    new = np.flatnonzero(~facets.beside(other.facets))
    seeds = [new[each] for each in touching(facets[new]) if facets.solid[new[each]].mean() > SOLID]
    if not seeds:
        return []
    # A sheet that a thing stands on or against reaches beyond it, and is in both scans.
    outlines = own.site.outlines
    sheet = lying_on(facets, outlines)[0]
    extents = {k: float(np.linalg.norm(np.ptp(each.box, axis=0))) for k, each in outlines.items()}
    for seed in sorted(seeds, key=len, reverse=True)[:MOST_THINGS]:
        seed = seed[sheet[seed] != 0]
        if len(seed) < 2 or any(np.isin(seed, each).mean() > 0.5 for each in things):
            continue
        points = facets.centres[seed]
        reach = max(WHOLE * float(np.linalg.norm(np.ptp(points, axis=0))), 2 * SMALL)
        foot = points[:, 2].min() + 2 * facets.spacing
        around = [
            k
            for k, each in outlines.items()
            if not k or extents[k] > reach or (each.frame.ground and each.box[0, 2] < foot)
        ]
        near = np.flatnonzero(
            np.all(np.abs(facets.centres - points.mean(axis=0)) < reach, axis=1) & ~np.isin(sheet, around)
        )
        parts = (near[each] for each in touching(facets[near], FEWEST_FACETS))
        things += [each for each in parts if np.isin(each, seed).sum() >= FEWEST_FACETS / 3]
    return things[:MOST_THINGS]


def _matched(first: Facets, second: Facets) -> Array | None:
    """The shift and turn in plan that lay the first thing on the second, by iterative closest points; or None."""
    areas = first.areas.sum(), second.areas.sum()
    if min(areas) < max(areas) / 2 or any(
        np.linalg.eigvalsh(x.normals.T @ x.normals / len(x))[1] < TWO_WAYS for x in (first, second)
    ):
        return None
    if areas[0] > areas[1]:
        return None if (pose := _matched(second, first)) is None else np.linalg.inv(pose)
    centre, points = first.centres.mean(axis=0), first.centres[:: len(first) // MATCHED_FACETS + 1]
    heading, best, most = _heading(second) - _heading(first), None, ALIKE
    for turn in sorted((0.0, *((heading + k * math.pi / 2 + math.pi) % math.tau - math.pi for k in range(4))), key=abs):
        pose = pose_of(second.centres.mean(axis=0) - centre, turn * UP, centre)
        for _ in range(STEPS):
            moved = points @ pose[:3, :3].T + pose[:3, 3]
            distance, nearest = second.tree.query(moved)
            normals, step, middle = second.normals[nearest], second.centres[nearest] - moved, moved.mean(axis=0)
            # The distance across a face counts in full, and that along it a little.
            ways = np.concatenate([normals[:, None], np.broadcast_to(0.2 * np.eye(3), (len(moved), 3, 3))], axis=1)
            ways = ways / np.hypot(1, distance / (2 * np.median(distance) + first.spacing))[:, None, None] ** 2
            terms = np.concatenate([ways, dot(ways, np.cross(UP, moved - middle)[:, None])[..., None]], axis=2)
            amounts = np.linalg.lstsq(terms.reshape(-1, 4), dot(ways, step[:, None]).ravel(), rcond=None)[0]
            pose = pose_of(amounts[:3], amounts[3] * UP, middle) @ pose
        share = np.mean(
            (distance**2 < 2 * np.maximum(second.areas[nearest], first.spacing**2))
            & (np.abs(dot(normals, step)) < first.spacing / 2)
        )
        if share > most:
            best, most = pose, share + 0.1  # a box fits as well when it is turned round
    return best


def _explains(pose: Array, first: Facets, second: Facets) -> bool:
    """Whether the two are of one size, and the motion brings most of what each has alone on to the other."""
    sizes = box_of(first)[1], box_of(second)[1]
    if np.any((np.abs(sizes[0] - sizes[1]) > np.maximum(*sizes) / 10 + 2 * first.spacing)[::2]):
        return False
    for own, other, motion in ((first, second, pose), (second, first, np.linalg.inv(pose))):
        alone = own[~own.beside(other)]
        moved = replace(alone, centres=alone.centres @ motion[:3, :3].T + motion[:3, 3])
        if np.count_nonzero(moved.beside(other)) <= len(alone) / 2:
            return False
    return True


def _heading(facets: Facets) -> float:
    """The direction of a thing's sides in plan, to within a quarter turn."""
    return float(np.angle(np.sum((facets.normals[:, 0] + 1j * facets.normals[:, 1]) ** 4))) / 4
