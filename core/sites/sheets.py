"""From smooth regions to sheets: each with the simplest frame that follows it, and with its relief."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull, QhullError, cKDTree

from ..base.arrays import Array, bounds
from ..base.cloud import Cloud
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..frames.choice import GROUND, PLANE_BEND, choose_base
from ..frames.frame import SheetFrame
from ..frames.framing import frame_on
from ..frames.plane import PlaneBase, dot, principal_axes, unit
from ..frames.survey import Survey, View
from .facets import Facets
from .objects import BEARING, ON_GROUND, ON_WALL
from .outline import SIDE, Outline
from .regions import CREASE, groups, joined, smooth_regions

#: A sheet has at least so many facets; one amid the relief of another, and a curved one, need more.
FEWEST_FACETS, FEWEST_AMID_RELIEF, FEWEST_WHEN_CURVED = 24, 64, 300
MOST_SHEETS = 400
#: A surface is broken if faces that are each less than one part in so many make up most of it.
MANY_FACES = 8
SURVEYED_FACETS = 12_000
#: A frame follows a region if it sees this share of its facets from the front, within 60 degrees.
FOLLOWED = 0.85
#: The offsets from a small flat sheet have a standard deviation of at most this share of its width.
THICKEST = 0.08


@dataclass(frozen=True, eq=False)
class Draft:
    """A sheet whose open side is not yet known: its frame, and the indices of its facets."""

    frame: SheetFrame
    members: Array


def draft_sheets(facets: Facets, cloud: Cloud, progress: Progress) -> list[Draft]:
    """The sheets among the facets, largest first."""
    links = facets.links()
    progress()
    waiting = _continued(facets, _surfaces(facets, smooth_regions(facets, links, progress)), links)
    progress()
    drafts: list[Draft] = []
    for factor in (9, 27):
        waiting = _broken_ground(facets, waiting, factor * facets.spacing, cloud, progress)
    waiting = _closed_round(facets, waiting, cloud, progress)
    while waiting and len(drafts) < MOST_SHEETS:
        progress(1 - sum(map(len, waiting)) / len(facets))
        waiting.sort(key=lambda each: -_expanse(facets.centres[each]))
        members = waiting.pop(0)
        frame = _followed(facets[members], cloud, progress)
        if frame is None:
            waiting += _halved(facets, members, links)
            continue
        outline = Outline.of(frame, facets[members])
        relief = _relief(outline, facets, members, waiting) if outline else []
        drafts.append(Draft(frame, np.concatenate([members, *(waiting[k] for k in relief)])))
        waiting = [each for k, each in enumerate(waiting) if k not in relief]
    return sorted(drafts, key=lambda each: -facets.areas[each.members].sum())


def _surfaces(facets: Facets, labels: Array) -> list[Array]:
    """The regions that are wider than the neighbourhoods that made them look flat. Poles and shrubs are not."""
    regions = groups(np.where(facets.flat, labels, -1), FEWEST_FACETS)
    return [each for each in regions if width_of(facets[each]) >= np.median(facets.radius[each])]


def _expanse(points: Array) -> float:
    """The area over which points spread. That of the ground round a stockpile is larger than the pile's."""
    return float(np.sqrt(np.prod(np.linalg.eigvalsh(np.cov(points.T))[1:])))


def width_of(region: Facets) -> float:
    """The breadth of a strip of the same area and length."""
    sides = np.sqrt(12 * np.maximum(np.linalg.eigvalsh(np.cov(region.centres.T)), 0))
    return float(min(sides[1], 1.5 * region.areas.sum() / sides[2]))


def _bend(region: Facets) -> float:
    """The angle in degrees within which four fifths of the normals lie about the best plane's."""
    cosines = np.abs(region.normals @ principal_axes(region.centres)[2])
    return math.degrees(math.acos(min(np.quantile(cosines, 0.2), 1)))


def _continued(facets: Facets, regions: list[Array], links: tuple[Array, Array]) -> list[Array]:
    """Join the regions that are one surface: those that only a shadow parts, and the folds of natural ground."""
    label = np.full(len(facets), -1)
    for k, each in enumerate(regions):
        label[each] = k
    ends = np.flatnonzero(np.bincount((label.take(links[0]) + 1) * (len(regions) + 1) + label.take(links[1]) + 1))
    natural = [
        np.quantile(np.abs(facets.normals[each, 2]), 0.2) > math.cos(math.radians(GROUND))
        and _bend(facets[each]) > PLANE_BEND
        for each in regions
    ]
    touching = zip(*(each - 1 for each in np.divmod(ends, len(regions) + 1)))
    pairs = [(a, b) for a, b in touching if min(a, b) >= 0 and natural[a] and natural[b]]
    pairs += _across_shadows(facets, regions)
    first, second = np.array(pairs, dtype=int).reshape(-1, 2).T
    parts = joined(first, second, len(regions))
    return [np.concatenate([regions[k] for k in each]) for each in groups(parts, 1)]


def _across_shadows(facets: Facets, regions: list[Array]) -> list[tuple[int, int]]:
    """The pairs of regions that continue each other smoothly, across a gap no wider than the smaller of them."""
    sizes = [math.sqrt(facets.areas[each].sum()) for each in regions]
    thinned = [each[:: len(each) // 2000 + 1] for each in regions]
    boxes = np.array([bounds(facets.centres.take(each, axis=0)) for each in regions])
    pairs = []
    for a, first in enumerate(thinned):
        tree = cKDTree(facets.centres[first])
        apart = np.linalg.norm(np.maximum(np.maximum(boxes[:, 0] - boxes[a, 1], boxes[a, 0] - boxes[:, 1]), 0), axis=1)
        for b in (k for k in range(a + 1, len(regions)) if apart[k] < min(sizes[a], sizes[k])):
            distance, nearest = tree.query(facets.centres[thinned[b]])
            rim = np.argsort(distance)[: max(8, len(distance) // 20)]
            gap, here, there = np.median(distance[rim]), first[nearest[rim]], thinned[b][rim]
            ours, theirs = facets.normals[here], facets.normals[there]
            cosines = dot(ours, theirs)
            # On any arc, the chord is at right angles to the mean of the normals at its ends.
            step = dot(unit(ours + np.sign(cosines)[:, None] * theirs), facets.centres[there] - facets.centres[here])
            smooth = np.median(np.abs(cosines)) > math.cos(math.radians(CREASE * (1 + (gap > 9 * facets.spacing))))
            if smooth and gap < min(sizes[a], sizes[b]) and np.median(np.abs(step)) < facets.spacing / 3 + gap / 20:
                pairs.append((a, b))
    return pairs


def _broken_ground(
    facets: Facets, regions: list[Array], spacing: float, cloud: Cloud, progress: Progress
) -> list[Array]:
    """Join the many small faces that make one surface at this `spacing`, as the blocks of a rock face do."""
    if len(regions) < MANY_FACES:
        return regions
    coarse = Facets.of(facets.centres[np.concatenate(regions)], spacing)
    label = smooth_regions(coarse, coarse.links())[coarse.tree.query(facets.centres)[1]]
    sizes = np.array([len(each) for each in regions])
    result: list[Array] = []
    for group in groups(np.array([np.bincount(label[each]).argmax() for each in regions]), 1):
        parts, own = [regions[k] for k in group], sizes[group]
        broken = own[own < own.sum() / MANY_FACES].sum() > own.sum() / 2
        whole = np.concatenate(parts)
        result += [whole] if broken and _followed(facets[whole], cloud, progress) else parts
    return result


def _closed_round(facets: Facets, regions: list[Array], cloud: Cloud, progress: Progress) -> list[Array]:
    """All regions as one, if they are curved and close into a tube.

    A sparse scan cannot show that the haunches of a tunnel are round.
    """
    curved = sum(len(each) for each in regions if _bend(facets[each]) > PLANE_BEND)
    if len(regions) < 2 or curved < FOLLOWED * len(facets):
        return regions
    frame = _followed(facets[np.concatenate(regions)], cloud, progress)
    return [np.concatenate(regions)] if frame and frame.kind == "tube" else regions


def _followed(region: Facets, cloud: Cloud, progress: Progress) -> SheetFrame | None:
    """The simplest frame that follows the region, or None."""
    origin, bend = region.centres.mean(axis=0), _bend(region)
    chosen = np.random.default_rng(0).permutation(len(region))[:SURVEYED_FACETS]
    survey = Survey(region.centres[chosen] - origin, 0.0, cloud.source.name, progress.polling)
    if len(region) < FEWEST_WHEN_CURVED or bend < PLANE_BEND / 2:
        kind, view = "plane", View(survey, PlaneBase.facing(principal_axes(region.centres)[2]))
        reason = f"the surface is flat to within {bend:.0f}°"
        if np.std(view.sample[2]) > THICKEST * width_of(region):
            return None
    else:
        try:
            kind, view, reason = choose_base(survey)
        except SplineDeformError:
            return None
    frame = frame_on(view, kind, origin, region.spacing, region.spacing, reason, cloud)
    u, v, _ = np.nan_to_num(frame.project(region.centres[chosen].T), nan=1e9)
    inside = frame.domain.contains(u, v)
    facing = np.abs(dot(frame.base.geometry(u[inside], v[inside])[3], region.normals[chosen[inside]]))
    return frame if np.count_nonzero(facing > 0.5) >= FOLLOWED * len(chosen) else None


def _halved(facets: Facets, members: Array, links: tuple[Array, Array]) -> list[Array]:
    """The connected parts of a region that no frame follows: those that face its main direction, and the others.

    If nearly all face one way, as on a ramp that winds over itself, a large one is cut across the middle instead.
    """
    region = facets[members]
    some = region.normals[:: len(region) // 300 + 1]
    main = some[(np.abs(some @ some.T) > math.cos(math.radians(CREASE))).sum(axis=1).argmax()]
    side = np.abs(region.normals @ main) > math.cos(math.radians(45))
    if side.mean() > FOLLOWED:
        if len(members) < 4 * FEWEST_WHEN_CURVED:
            return []
        along = region.centres @ principal_axes(region.centres)[0]
        side = along > np.median(along)
    half = np.zeros(len(facets), dtype=int)
    half[members] = 1 + side
    kept = (half[links[0]] == half[links[1]]) & (half[links[0]] > 0)
    return _surfaces(facets, np.where(half > 0, joined(links[0][kept], links[1][kept], len(facets)), -1))


def _relief(outline: Outline, facets: Facets, members: Array, others: list[Array]) -> list[int]:
    """Which of the other regions are relief of this sheet: a heap, a boulder, a slab or the floor of a pit.

    Relief lies within the sheet's hull, hides the sheet, and is not much higher than it is wide. What stands
    clear of the sheet, such as the side of a van, must be lower still. A flat face that is turned from the sheet,
    such as the side of a pier, is a sheet of its own.
    """
    frame, relief = outline.frame, []
    own = frame.project(facets.centres[members].T)[:2].T
    try:
        hull = ConvexHull(own[np.isfinite(own[:, 0])]).equations
    except QhullError:
        return []
    for k, each in enumerate(others):
        region = facets[each[:: len(each) // 1000 + 1]]
        width, rim = width_of(facets[each]), 2 * facets.spacing
        found = outline.against(region.centres, outline.size)
        margin = max(rim, width * (len(each) < len(members) / 50))
        if np.count_nonzero(np.all(hull[:, :2] @ found.uv + hull[:, 2:] <= margin, axis=0)) < 0.7 * len(region):
            continue
        bottom, top = np.quantile(np.abs(found.height), [0.05, 0.9])
        upward = frame.base.geometry(*found.uv)[3][:, 2]
        proud = ON_WALL * 1.5 if np.median(np.abs(upward)) < BEARING else ON_GROUND
        free = bottom <= max(rim, top / 2) or np.median(found.height * upward) < -BEARING * bottom
        over = np.mean((found.gap == 0) & (np.abs(found.height) > rim)) > 0.6
        if top <= (1.5 if free else proud) * width + rim and not (
            over or _is_turned(outline, found.uv, region[found.index])
        ):
            relief.append(k)
    return relief


def _is_turned(outline: Outline, uv: Array, region: Facets) -> bool:
    """Whether a region is one face, turned from the sheet by more than its own roughness or roundness explains.

    On level ground, a face that loose material could hold is the side of a heap. A large region that the sheet sees
    edge-on, such as the shell of a tank, is turned however round it is.
    """
    level, own = (np.median(np.abs(each[:, 2])) for each in (outline.frame.base.geometry(*uv)[3], region.normals))
    if level > math.cos(math.radians(CREASE)) and own > math.cos(math.radians(GROUND)):
        return False
    if len(region) >= FEWEST_WHEN_CURVED and np.median(outline.facing(uv, region.normals)) < SIDE:
        return True
    cosine = np.median(outline.facing(uv, np.tile(principal_axes(region.centres)[2], (len(region), 1))))
    bend, most = _bend(region), PLANE_BEND if len(region) < FEWEST_WHEN_CURVED else 45
    return (
        len(region) >= FEWEST_AMID_RELIEF
        and bend < most
        and math.degrees(math.acos(min(cosine, 1))) > max(CREASE, 1.5 * bend)
    )
