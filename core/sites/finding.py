"""Finding the site in a cloud: its sheets, their open sides, their names and their cells."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..base.arrays import Array, weighted_median
from ..base.cloud import Cloud
from ..base.errors import SplineDeformError
from ..base.progress import Progress, in_background
from ..clutter.one_layer import NotOneSheet, second_layer
from ..frames.choice import LEVEL, is_ground
from ..frames.frame import SheetFrame
from ..frames.framing import (
    build_frame,
    cell_size,
    forwards,
    frame_on,
    moved_to,
    require_spread,
    reversed_base,
)
from ..frames.plane import PlaneBase, tilt
from ..frames.sides import side_in_words
from ..frames.survey import Survey, View
from .atlas import corners, numbered, plain_word
from .facets import Facets, cloud_facets, cloud_sample, spacing_for
from .open_sides import Faces, open_sides
from .outline import NO_SHEET
from .sheets import Draft, draft_sheets
from .site import Site

#: If the sheets hold less than the first share of the points, facets twice as large are tried, since the
#: surface may be rough or noisy. If they then hold less than the second, the cloud shows no surface.
MOST_POINTS, SOME_POINTS = 0.5, 0.1
#: A sheet needs so many points to be measured.
FEWEST_POINTS = 60


def find_site(cloud: Cloud, kind: str, viewpoints: Array, progress: Progress) -> Site:
    """The sheets of a cloud, or one sheet if a `kind` of frame is named. `viewpoints` are world points in metres."""
    finding, framing = progress.split(2, 1)
    finding(0, "Finding the sheets")
    sample = cloud_sample(cloud, finding)
    require_spread(sample, cloud)
    finding()
    viewpoints = viewpoints if len(viewpoints) else cloud.viewpoints
    # Most clouds are one sheet, so its frame is fitted while the sheets are still being sought.
    with in_background(partial(build_frame, cloud, kind, viewpoints), framing) as fitted:
        facets, drafts = _drafted(sample, cloud, finding)
        frame = None
        if kind != "auto" or len(drafts) <= 1:
            framing(0, "Fitting the frame")
            try:
                frame = fitted()
            except NotOneSheet:
                if kind != "auto":
                    raise
    if frame is None:
        return _several(drafts, facets, sample, cloud, viewpoints, framing)
    framing(1)
    owner = np.full(len(facets), NO_SHEET)
    for each in drafts:
        owner[each.members] = 0
    return site_of_one(frame, facets, owner)


def site_of_one(frame: SheetFrame, facets: Facets | None = None, owner: Array | None = None) -> Site:
    places = frame.domain.about(300)
    points = frame.base.geometry_on_grid(places.centres(0), places.centres(1))[0].reshape(-1, 3)
    name = plain_word(points, frame.normals)
    return Site({name: replace(frame, name=name)}, facets, np.zeros(0, dtype=int) if owner is None else owner)


def _drafted(sample: Array, cloud: Cloud, progress: Progress) -> tuple[Facets, list[Draft]]:
    spacing, attempts = spacing_for(sample, cloud.points.count), []
    for factor in (1, 2, 4):
        facets = cloud_facets(cloud, factor * spacing, progress, sample)
        scale = cloud.points.count / len(sample)
        drafts = draft_sheets(facets, cloud, progress)
        drafts = [
            each for k, each in enumerate(drafts) if not k or scale * facets.count[each.members].sum() >= FEWEST_POINTS
        ]
        share = sum(float(facets.count[each.members].sum()) for each in drafts) / len(sample)
        attempts.append((share / factor**0.5, share, facets, drafts))
        if share >= MOST_POINTS:
            break
    _, share, facets, drafts = max(attempts, key=lambda each: each[0])
    if share < SOME_POINTS:
        raise SplineDeformError(
            f"{cloud.source.name} has nothing like a surface in it: its points are scattered, as those of foliage "
            "or wires are. Check the file, and the classes and the crop polygons that were used."
        )
    progress(1)
    return facets, drafts


def _several(
    drafts: list[Draft], facets: Facets, sample: Array, cloud: Cloud, viewpoints: Array, progress: Progress
) -> Site:
    drafts = _single_layers(drafts, facets, sample, cloud)
    progress(0.2)
    members = np.concatenate([each.members for each in drafts])
    owner = np.repeat(np.arange(len(drafts)), [len(each.members) for each in drafts])
    normals = np.concatenate([_normals(each.frame, facets.centres[each.members]) for each in drafts])
    faces = Faces(facets[members], owner, normals)
    progress(0.3)
    (signs, guessed), parts = open_sides(faces, viewpoints), [facets[each.members] for each in drafts]
    progress(0.5)
    frames, words = [], []
    for k, (draft, own) in enumerate(zip(drafts, parts)):
        open_normals = signs[k] * normals[owner == k]
        frames.append(_finished(draft.frame, signs[k] > 0, own, open_normals, cloud.points.count / len(sample), cloud))
        frames[k] = replace(frames[k], guessed=bool(guessed[k]))
        words.append(plain_word(own.centres, open_normals))
    unrolled = [k for k, each in enumerate(frames) if not each.ground]
    for k, corner in zip(unrolled, corners(*zip(*((frames[k], parts[k]) for k in unrolled))) if unrolled else ()):
        frames[k] = moved_to(frames[k], corner)
    owners = np.full(len(facets), NO_SHEET)
    owners[members] = owner
    progress(1)
    return Site({name: replace(each, name=name) for name, each in zip(numbered(words), frames)}, facets, owners)


def _normals(frame: SheetFrame, points: Array) -> Array:
    u, v, _ = np.nan_to_num(frame.project(points.T))
    return frame.base.geometry(u, v)[3]


def _single_layers(drafts: list[Draft], facets: Facets, sample: Array, cloud: Cloud) -> list[Draft]:
    """Without the sheets that are both faces of a plate, too thin for the facets to tell apart."""
    sample = sample[:150_000]
    kept: list[Draft] = []
    facet, distance = facets.tree.query(sample, workers=-1)[1], None
    for draft in drafts:
        frame = draft.frame
        own = frame.project(sample[np.isin(facet, draft.members)].T)
        own = own[:, frame.domain.contains(*own[:2])]
        doubled = second_layer(frame.domain, own, max(cloud.source.steps)) if own.shape[1] > 1000 else None
        kept, distance = kept + [draft] * (doubled is None), distance or doubled
    if not kept:
        raise NotOneSheet(cloud.source.name, f"two surfaces lie behind each other, about {distance:.2g} m apart")
    return kept


def _finished(draft: SheetFrame, keep: bool, own: Facets, normals: Array, scale: float, cloud: Cloud) -> SheetFrame:
    """The frame turned to its open side, with cells that suit the `scale` points for each one that `own` counts."""
    mean, origin = normals.mean(axis=0), draft.origin
    ground, kind, base = bool(mean[2] > 0) and is_ground(normals), draft.kind, draft.base
    if isinstance(base, PlaneBase):
        kind, base = _flat_base(base.axes[2] * (1 if keep else -1), own.centres, ground)
    elif not keep:
        base = reversed_base(base, kind)
    view = View(Survey(own.centres - origin, 0.0, cloud.source.name, Progress()), forwards(base))
    # The points of a scan crowd near its stations, so their mean spacing says little of the far parts.
    # But those must not make the cells much coarser than the facets, which suit the parts where the points are.
    typical = weighted_median(np.sqrt(own.areas / (scale * own.count)), own.areas)
    mean_spacing = math.sqrt(own.areas.sum() / (scale * own.count.sum()))
    cell = cell_size(view.domain, max(mean_spacing, min(typical, own.spacing)), scale * own.count.sum(), 0.0)
    frame = frame_on(view, kind, origin, own.spacing, cell, draft.reason, cloud)
    return replace(frame, ground=ground, sign=side_in_words(own.centres, normals))


def _flat_base(normal: Array, points: Array, ground: bool) -> tuple[str, PlaneBase]:
    """Level ground lies along east and north, unless it is a strip that runs askew. Other sheets lie lengthwise."""
    base = PlaneBase.facing(normal)
    if tilt(normal) >= LEVEL:
        return "plane", base
    angles = np.radians(np.arange(-90, 90, 0.5))
    along = np.outer(np.cos(angles), base.axes[0]) + np.outer(np.sin(angles), base.axes[1])
    lengths = np.ptp((points - points[0])[:: len(points) // 3000 + 1] @ along.T, axis=0)
    widths = np.roll(lengths, len(angles) // 2)
    best = np.argmin(np.where(lengths >= widths, lengths * widths, np.inf))
    if ground and lengths[0] * widths[0] < 2 * lengths[best] * widths[best]:
        return "horizontal", PlaneBase(np.eye(3))
    return "plane", PlaneBase(np.array([along[best], np.cross(normal, along[best]), normal]))
