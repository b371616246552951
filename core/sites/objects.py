"""Objects: things that stand proud of their surroundings, with steep sides of their own.

A van, a pallet and a fallen boulder are objects. A pit and a scar lie behind the surface, a heap has no
steep sides, and a new slab and a displaced block are low beside their width: those are change.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from .facets import NEIGHBOURS, Facets
from .outline import NO_SHEET, Outline
from .regions import groups, joined, smooth_regions

FEWEST_FACETS = 12
#: A side is steep beyond 60 degrees, and an object has steep sides on this share of its facets.
STEEP, SIDES = 0.5, 0.2
#: More than this share of an object's facets are flat among their nearest neighbours. A shrub or a pole is none.
SOLID = 0.35
#: The least height of an object as a share of its width: on ground, and before a wall or under a roof.
ON_GROUND, ON_WALL = 1 / 6, 1 / 2
#: Things stand on surfaces whose normal points upwards by more than this.
BEARING = 0.64
#: This share of a body's facets may be strays, which say nothing of its height or of what it touches.
FRINGE = 0.02


@dataclass(frozen=True, eq=False)
class Body:
    """Connected facets that lie on no sheet.

    It may be an `object`. It is `afloat` if it is too far from every sheet, for its size, to be a change of one.
    `seen_behind` is the largest share of it that has the scanned part of a sheet behind it.
    """

    facets: Array
    object: bool
    afloat: bool
    seen_behind: float


def find_bodies(
    facets: Facets, owner: Array, loose: Array, outlines: Mapping[int, Outline], lifted: float
) -> list[Body]:
    """Group the facets marked `loose`, and judge each group against the sheets on which the others lie.

    A piece of a sheet that has moved may touch an object, or nothing at all. So a smooth part is a body of its own if
    it hides a sheet, and stands off it by less than the share `lifted` of its width.
    """
    index = np.flatnonzero(loose)
    if len(index) < FEWEST_FACETS:
        return []
    free = facets[index]
    distance, other = free.tree.query(free.centres, FEWEST_FACETS, workers=-1)
    near = distance <= np.minimum(free.radius[:, None], free.radius[other])
    parts = groups(joined(np.nonzero(near)[0], other[near], len(free)), FEWEST_FACETS)
    held = np.flatnonzero(owner != NO_SHEET)
    shown = cKDTree(facets.centres[held], balanced_tree=False)
    distance, nearest = shown.query(free.centres)
    in_plan = cKDTree(facets.centres[held, :2], balanced_tree=False)
    open_above = in_plan.query(free.centres[:, :2], distance_upper_bound=free.spacing)[0] > free.spacing
    touched = np.append(owner[held], NO_SHEET)[
        np.where(distance <= np.minimum(free.radius, 3 * free.spacing), nearest, -1)
    ]
    bodies = []
    for each in parts:
        body = Body(index[each], *_judged(free[each], touched[each], open_above[each].mean() > 0.5, outlines))
        if body.object or body.afloat:
            pieces = [body.facets[piece] for piece in _lifted(free[each], outlines, shown, lifted)]
            bodies += [Body(piece, False, False, 1.0) for piece in pieces]
            body = replace(body, facets=np.setdiff1d(body.facets, np.concatenate([index[:0], *pieces])))
        bodies.append(body)
    return [each for each in bodies if len(each.facets) >= FEWEST_FACETS]


def _lifted(body: Facets, outlines: Mapping[int, Outline], shown: cKDTree, share: float) -> list[Array]:
    """The smooth parts of a body that lie along a sheet, where their own scan has mostly `shown` none behind them."""

    def replaces(part: Facets, outline: Outline) -> bool:
        found = outline.against(part.centres, share * float(np.linalg.norm(np.ptp(part.centres, axis=0))))
        if np.count_nonzero(over := found.gap == 0) < max(len(part) / 2, 3):
            return False
        height, own = found.height[over], part[found.index[over]]
        foot, _, _, normals = outline.frame.base.geometry(*found.uv[:, over])
        low = np.quantile(np.abs(height), 1 - FRINGE) < share * _width(foot)
        return bool(low and np.median(shown.query(own.centres - height[:, None] * normals)[0] ** 2 / own.areas) > 1)

    flat = np.flatnonzero(body.flat)
    if len(flat) < FEWEST_FACETS:
        return []
    parts = [flat[each] for each in groups(smooth_regions(body[flat], body[flat].links()), FEWEST_FACETS)]
    return [each for each in parts if any(replaces(body[each], outline) for outline in outlines.values())]


@dataclass(frozen=True)
class _Stance:
    """How a body stands against one sheet: its least and greatest distance, and its width along the sheet.

    `steep` is the share of its facets that are sides, and `seen` the share that has scanned surface behind it.
    """

    bottom: float
    top: float
    width: float
    in_front: bool
    on_ground: bool
    flat_topped: bool
    steep: float
    seen: float

    @classmethod
    def of(cls, body: Facets, outline: Outline) -> _Stance | None:
        """None unless the sheet lies behind most of the body."""
        found = outline.against(body.centres, outline.size, deep=True)
        if np.count_nonzero(found.inside) < 0.5 * len(body):
            return None
        uv, height, own = found.uv[:, found.inside], found.height[found.inside], body[found.index[found.inside]]
        foot, _, _, normals = outline.frame.base.geometry(*uv)
        bottom, middle, top = np.quantile(np.abs(height), [FRINGE, 0.5, 1 - FRINGE]).tolist()
        return cls(
            bottom,
            top,
            _width(foot),
            bool(np.median(height) > 0),
            bool(np.median(normals[:, 2]) > BEARING),
            middle > 0.85 * top,
            float(np.mean(own.flat & (outline.facing(uv, own.normals) < STEEP))),
            float(np.mean(outline.is_amid(uv))),
        )

    @property
    def low(self) -> bool:
        return self.top < self.width * (ON_GROUND if self.on_ground else ON_WALL)

    @property
    def sided(self) -> bool:
        """A wide flat top leaves few facets for the sides."""
        return self.steep >= (SIDES / 4 if self.flat_topped else SIDES)


def _judged(body: Facets, touched: Array, bare: bool, outlines: Mapping[int, Outline]) -> tuple[bool, bool, float]:
    """A body is `bare` if no sheet lies over it now. Under ground that is gone, it is that ground, however deep."""
    body = body[:: max(1, len(body) // 2000)]
    centre, extent = body.centres.mean(axis=0), float(np.linalg.norm(np.ptp(body.centres, axis=0)))
    near = {
        k: found
        for k, each in outlines.items()
        if each.size >= extent / 4
        and np.all((np.abs(centre - each.box.mean(axis=0)) <= _reach(each, extent))[: 3 - bare])
        if (found := _Stance.of(body, each))
    }
    stances = list(near.values())
    if not stances:  # it spans several sheets, as a site that has shifted as a whole does
        return False, extent < max((each.size for each in outlines.values()), default=0) / 2, 0.0
    attached = (
        each.low
        or np.mean(touched == k) > FRINGE
        or (not each.in_front and (each.bottom <= 2 * each.width or (bare and each.on_ground)))
        for k, each in near.items()
    )
    nearest = min(stances, key=lambda each: each.top)
    ground = min(
        (each for each in stances if each.on_ground and each.in_front), key=lambda each: each.top, default=None
    )
    # What merely sticks out of a rock face or a wall is a part of it.
    apart = nearest.top >= nearest.width or nearest.bottom > 2 * body.spacing
    sided = ground.sided if ground else nearest.sided and apart
    solid = float(np.mean(body.flat & (body.radius**2 < NEIGHBOURS * body.areas))) > SOLID
    is_object = nearest.in_front and sided and solid and not any(each.low for each in stances)
    return is_object, not any(attached), max(each.seen for each in stances if each.on_ground or each is nearest)


def _reach(outline: Outline, extent: float) -> Array:
    return np.ptp(outline.box, axis=0) / 2 + outline.size + extent


def _width(feet: Array) -> float:
    """The shorter side of the rectangle that has the same second moments."""
    return float(np.sqrt(12 * max(np.linalg.eigvalsh(np.cov(feet.T, bias=True))[1], 0)))
