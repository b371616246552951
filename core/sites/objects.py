"""Objects: things that stand proud of their surroundings, with steep sides of their own.

A van, a pallet and a fallen boulder are objects. A pit and a scar lie behind the surface, a heap has no
steep sides, a new slab and a displaced block are low beside their width, a ledge is a part of its face, and nobody
carries off a building or a wall: those are change.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from .facets import Facets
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
#: What can be driven or carried is at most so many metres long, wide and high.
PORTABLE = 19.0, 4.0, 4.5
#: Beyond so many metres it is longer than high, and no mere plate on the ground, and not built against a wall.
SMALL = 3.0
#: A vehicle clears the ground by between so many metres.
CLEARANCE = 0.15, 1.2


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


def box_of(facets: Facets) -> tuple[Array, Array]:
    """The world centre of the upright box round some facets, and its length, width and height, in metres."""
    points, angles = facets.centres, np.radians(np.arange(0, 180, 2))
    along = np.array([np.cos(angles), np.sin(angles)])
    low, high = np.quantile((points[:, :2] - points[0, :2]) @ along, [0.01, 0.99], axis=0)
    first = int(np.argmin((high - low) + np.roll(high - low, len(angles) // 2)))
    axes = [first, (first + len(angles) // 2) % len(angles)]
    plan = points[0, :2] + along[:, axes] @ (low + high)[axes] / 2
    bottom, top = points[:, 2].min(), points[:, 2].max()
    sides = sorted((high - low)[axes], reverse=True)
    return np.array([*plan, (bottom + top) / 2]), np.array([*sides, top - bottom]) + facets.spacing / 2


def is_portable(facets: Facets, clear: bool = False) -> bool:
    """Whether a thing has the size of a vehicle or a load, and not that of a building, a pier or a wall.

    One side of a lorry looks like a wall, but is `clear` of the ground.
    """
    length, width, height = size = box_of(facets)[1]
    pier, wall = height > max(length, SMALL), length > max(SMALL, 12 * width) and not clear
    return bool(np.all(size <= PORTABLE) and not (pier or wall))


def touching(facets: Facets, fewest: int = FEWEST_FACETS) -> list[Array]:
    """The indices of each group of facets that hang together."""
    if len(facets) < fewest:
        return []
    distance, other = facets.tree.query(facets.centres, min(FEWEST_FACETS, len(facets)), workers=-1)
    near = distance <= np.minimum(facets.radius[:, None], facets.radius[other])
    return groups(joined(np.nonzero(near)[0], other[near], len(facets)), fewest)


def find_bodies(
    facets: Facets,
    owner: Array,
    loose: Array,
    outlines: Mapping[int, Outline],
    gone: bool = False,
    generous: bool = False,
) -> list[Body]:
    """Group the facets marked `loose`, and judge each group against the sheets on which the others lie.

    A piece of a sheet that has moved may touch an object, or nothing at all. So a smooth part is a body of its own if
    it hides a sheet, and is low beside its width. What is `gone` from a face that it touched was a part of that face.
    A fit can be `generous` with such parts, since the comparison still hides those that turn out to be objects.
    """
    index = np.flatnonzero(loose)
    if len(index) < FEWEST_FACETS:
        return []
    free = facets[index]
    held = np.flatnonzero(owner != NO_SHEET)
    shown = cKDTree(facets.centres[held], balanced_tree=False)
    distance, nearest = shown.query(free.centres)
    in_plan = cKDTree(facets.centres[held, :2], balanced_tree=False)
    open_above = in_plan.query(free.centres[:, :2], distance_upper_bound=free.spacing)[0] > free.spacing
    touched = np.append(owner[held], NO_SHEET)[
        np.where(distance <= np.minimum(free.radius, 3 * free.spacing), nearest, -1)
    ]
    bodies = []
    for each in touching(free):
        body = Body(
            index[each],
            *_judged(free[each], touched[each], open_above[each].mean() > 0.5, outlines, shown if gone else None),
        )
        if body.object or body.afloat:
            pieces = [body.facets[piece] for piece in _lifted(free[each], outlines, shown, generous)]
            bodies += [Body(piece, False, False, 1.0) for piece in pieces]
            body = replace(body, facets=np.setdiff1d(body.facets, np.concatenate([index[:0], *pieces])))
        bodies.append(body)
    return [each for each in bodies if len(each.facets) >= FEWEST_FACETS]


def _lifted(body: Facets, outlines: Mapping[int, Outline], shown: cKDTree, generous: bool) -> list[Array]:
    """The smooth parts of a body that lie low over a sheet, where their scan has mostly `shown` none behind them."""

    def replaces(part: Facets) -> bool:
        reach = ON_WALL * float(np.linalg.norm(np.ptp(part.centres, axis=0)))
        stances = (_Stance.of(part, each, reach) for each in outlines.values())
        return any(x and (x.low or (generous and x.top < ON_WALL * x.width)) and x.hides(shown, part) for x in stances)

    flat = body[(index := np.flatnonzero(body.flat))]
    parts = groups(smooth_regions(flat, flat.links()), FEWEST_FACETS) if len(flat) >= FEWEST_FACETS else []
    return [index[each] for each in parts if replaces(flat[each])]


@dataclass(frozen=True)
class _Stance:
    """How a body stands against one sheet: its least and greatest distance, and its width along the sheet.

    `feet` are the places on the sheet behind its front. `steep` is the share of its facets that are sides, and
    `seen` the share that has scanned surface behind it.
    """

    bottom: float
    top: float
    width: float
    in_front: bool
    on_ground: bool
    flat_topped: bool
    steep: float
    seen: float
    feet: Array

    @classmethod
    def of(cls, body: Facets, outline: Outline, reach: float | None = None) -> _Stance | None:
        """None unless the sheet lies behind most of the body, and within `reach` if that is given."""
        found = outline.against(body.centres, reach or outline.size, deep=reach is None)
        if np.count_nonzero(found.inside) < 0.5 * len(body):
            return None
        uv, height, own = found.uv[:, found.inside], found.height[found.inside], body[found.index[found.inside]]
        foot, _, _, normals = outline.frame.base.geometry(*uv)
        side = own.flat & (outline.facing(uv, own.normals) < STEEP)
        bottom, middle, top = np.quantile(np.abs(height), [FRINGE, 0.5, 1 - FRINGE]).tolist()
        return cls(
            bottom,
            top,
            width_of_feet(foot),
            bool(np.median(height) > 0),
            bool(np.median(normals[:, 2]) > BEARING),
            middle > 0.85 * top,
            float(side.mean()),
            float(np.mean(outline.is_amid(uv))),
            (own.centres - height[:, None] * normals)[~side | side.all()],
        )

    def hides(self, shown: cKDTree, body: Facets) -> bool:
        """Whether most of the sheet behind the body is not `shown`."""
        return bool(np.median(shown.query(self.feet)[0] ** 2) > np.median(body.areas))

    @property
    def low(self) -> bool:
        return self.top < self.width * (ON_GROUND if self.on_ground else ON_WALL)

    @property
    def sided(self) -> bool:
        """A wide flat top leaves few facets for the sides."""
        return self.steep >= (SIDES / 4 if self.flat_topped else SIDES)


def _judged(
    body: Facets, touched: Array, bare: bool, outlines: Mapping[int, Outline], before: cKDTree | None
) -> tuple[bool, bool, float]:
    """A body is `bare` if no sheet lies over it now. Under ground that is gone, it is that ground, however deep.

    For a body that is gone, `before` holds the sheets as they were scanned with it.
    """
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
    bearing = (each for k, each in near.items() if each.on_ground and each.in_front and outlines[k].size > extent)
    ground = min((each for each in bearing if each.bottom < CLEARANCE[1]), key=lambda each: each.top, default=None)
    # What merely sticks out of a rock face or a wall is a part of it. What is gone from one is a loss, however far it
    # stood out, unless it hung clear or is a small thing on the ground.
    apart = nearest.top >= nearest.width or nearest.bottom > 2 * body.spacing
    sided = ground.sided if ground else nearest.sided and apart
    if before and ground:
        sided &= extent < SMALL or not any(
            x.bottom < 2 * body.spacing and x.width > ground.top / 2 for x in stances if not x.on_ground
        )
    elif before:
        sided &= not nearest.hides(before, body)
    solid = float(body.solid.mean()) > SOLID and is_portable(body, bool(ground and ground.bottom > CLEARANCE[0]))
    is_object = nearest.in_front and sided and solid and not any(each.low for each in stances)
    return is_object, not any(attached), max(each.seen for each in stances if each.on_ground or each is nearest)


def _reach(outline: Outline, extent: float) -> Array:
    return np.ptp(outline.box, axis=0) / 2 + outline.size + extent


def width_of_feet(feet: Array) -> float:
    """The shorter side of the rectangle that has the same second moments."""
    return float(np.sqrt(12 * max(np.linalg.eigvalsh(np.cov(feet.T, bias=True))[1], 0)))
