"""Measuring the space between two surfaces that lie on different sheets.

A ledge that fell, or a building that was pulled down, leaves fresh surface where the earlier scan has a gap in the
sheet behind. The earlier surface over that gap is found among the unmatched facets. So it is the other way round.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..cells.observations import Observations
from ..epochs.shape import SheetSurface
from ..frames.plane import dot
from ..sites.facets import Facets
from ..sites.objects import BEARING, ON_WALL, PORTABLE, SMALL, STEEP, touching, width_of_feet
from .unmatched import Unmatched

#: A surface closes a gap if this share of it lies over the gap.
OVER_THE_GAP = 0.5
#: A facet stands for the places within this share of the distance between facets.
REACH = 0.6
FEWEST_FACETS = 3
#: A gap within a large change is bridged if it is at most twice so many cells wide.
BRIDGED = 2


def closed(
    observed: Observations, shown: SheetSurface, lacking: SheetSurface, left: Unmatched, sign: int
) -> Observations:
    """With the cells that only one epoch has `shown` measured against what is `left` of the one that is `lacking`.

    The `sign` is 1 if the later epoch is the one that lacks them.
    """
    frame = shown.frame
    gap = shown.cells.covered & (lacking.cells.count == 0)
    uncovered = gap & ~lacking.cells.covered
    if not (len(left.facets) and uncovered.any()):
        return observed
    chosen = _closing(left, shown, uncovered)
    if not len(chosen):
        return observed
    facets, cells = left.facets[chosen], np.flatnonzero(gap)
    *places, u, v = shown.place_of(cells)
    distance, nearest = cKDTree(frame.project(facets.centres.T)[:2].T).query(np.column_stack([u, v]), 2)
    within = np.zeros(gap.shape, dtype=bool)
    within.flat[cells] = distance[:, 0] <= REACH * np.sqrt(max(np.median(facets.areas), facets.spacing**2))
    reached = (within | (frame.grid.window_sum(within, 3) > 4.5)).take(cells)
    cells, nearest, starts, u, v = (each[reached] for each in (cells, nearest, np.transpose(places), u, v))
    normals = frame.base.geometry(u, v)[3]
    first, second = (_distances(facets[each], starts, normals) for each in nearest.T)
    variance = 2 * observed.point_noise**2 + np.minimum(np.abs(first - second), facets.spacing) ** 2 / 2
    value, weight, shape, measured = (
        each.copy() for each in (observed.value, observed.weight, observed.shape, observed.measured)
    )
    value.flat[cells], weight.flat[cells], measured.flat[cells] = sign * first, 1 / variance, True
    shape.flat[cells] = shown.spline(u, v) + first / 2
    return replace(observed, value=value, weight=weight, shape=shape, measured=measured)


def bridged(observed: Observations, spacing: float) -> Observations:
    """With the narrow gaps within a large change measured too. A scan grazes its flanks, and leaves them thin."""
    grid, deep = observed.grid, observed.deep(spacing)
    if not deep.any():
        return observed
    within = ~grid.grown(~grid.grown(deep, BRIDGED), BRIDGED, beyond=True)
    return replace(observed, measured=observed.measured | within)


def _distances(facets: Facets, starts: Array, directions: Array) -> Array:
    """How far each line runs to the plane of its facet."""
    return dot(facets.normals, facets.centres - starts) / dot(facets.normals, directions)


def _closing(left: Unmatched, shown: SheetSurface, gap: Array) -> Array:
    """The facets that face the sheet's way over its gaps, in pieces that belong to it.

    A piece belongs if its sides reach down to the sheet, or if it is low, large or on a wall. A shelf is none of
    these. Nor does another sheet belong that has a breach, or that a breach has revealed.
    """
    frame, facets, chosen = shown.frame, left.facets, [np.zeros(0, dtype=int)]
    u, v, offset = np.nan_to_num(frame.project(facets.centres.T), nan=1e9)
    inside = frame.grid.contains(u, v)
    u, v = (np.where(inside, each, start) for each, start in zip((u, v), frame.grid.origin))
    (foot, _, _, normals), height = frame.base.geometry(u, v), offset - shown.spline(u, v)
    upright, another = normals[:, 2] < BEARING, (left.continued != "") & (left.continued != frame.name)
    revealed, height = another & (upright | (height < 0)), np.abs(height)
    facing = (np.abs(dot(facets.normals, normals)) > STEEP) & (dot(left.normals, normals) >= 0) & ~revealed
    over = inside & gap.take(frame.grid.cell(u, v))
    for body in touching(facets, FEWEST_FACETS) if np.any(over & facing) else ():
        attached, front = height[body].min() < 2 * facets.spacing, body[facing[body]]
        for piece in (front[each] for each in touching(facets[front], FEWEST_FACETS)):
            if over[piece].mean() >= OVER_THE_GAP:
                width, middle = width_of_feet(foot[piece[inside[piece]]]), np.median(height[piece])
                if attached or middle < _farthest(width, upright[piece].mean() > 0.5):
                    chosen.append(piece[inside[piece]])
    return np.concatenate(chosen)


def _farthest(width: float, on_wall: bool) -> float:
    """How far a piece of this width may stand off a sheet that its sides are not seen to reach, in metres."""
    if on_wall:
        return min(2 * width, SMALL)
    return width * (2 if width > PORTABLE[1] else ON_WALL)
