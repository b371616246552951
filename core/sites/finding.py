"""Finding the site in a cloud: its sheets, and the members among the points that those leave."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Cloud
from ..base.errors import SplineDeformError
from ..base.progress import Progress, in_background
from ..clutter.one_layer import NotOneSheet, second_layer
from ..frames.frame import SheetFrame
from ..frames.framing import SAMPLE_POINTS, build_frame, require_spread
from .atlas import plain_word
from .facets import CloudSample, Facets
from .finishing import Finishing
from .members import THICKEST, find_members
from .outline import NO_SHEET
from .ownership import lying_on
from .sheets import Draft, draft_sheets, width_of
from .site import Site

#: If the sheets hold less than the first share of the points, facets twice as large are tried, since the
#: surface may be rough or noisy. If they and the members then hold less than the second, the cloud shows no surface.
MOST_POINTS, SOME_POINTS = 0.5, 0.1
#: A sheet needs so many points to be measured.
FEWEST_POINTS = 60


def find_site(cloud: Cloud, kind: str, viewpoints: Array, progress: Progress) -> Site:
    """The sheets of a cloud, or one sheet if a `kind` of frame is named. `viewpoints` are world points in metres."""
    finding, framing, completing = progress.split(4, 2, 1)
    finding(0, "Finding the sheets")
    drawn = CloudSample.of(cloud, finding)
    require_spread(sample := drawn.points, cloud)
    finding()
    viewpoints, spacing = viewpoints if len(viewpoints) else cloud.viewpoints, drawn.spacing
    # Most clouds are one sheet, so its frame is fitted while the sheets are still being sought.
    with in_background(partial(build_frame, cloud, kind, viewpoints), framing) as fitted:
        facets, drafts = _drafted(drawn, cloud, finding)
        frame = None
        if drafts and (kind != "auto" or len(drafts) == 1):
            framing(0, "Fitting the frame")
            try:
                frame = fitted()
            except NotOneSheet:
                if kind != "auto":
                    raise
    finishing = Finishing(cloud, facets, cloud.points.count / len(sample), viewpoints)
    facet = drawn.thinned(facets.spacing, finding)[1]
    if frame:
        owner = np.full(len(facets), NO_SHEET)
        owner[np.concatenate([each.members for each in drafts])] = 0
        site = site_of_one(frame, facets, owner)
    else:
        drafts = _without_pipes(drafts, facets, sample, facet, framing.polling)
        site = finishing.site([each for each in drafts if not _is_plate(each, sample, facet, cloud)])
    framing(1)
    if kind == "auto" and cloud.source.kind != "dem":
        completing(0, "Finding the members")
        left = sample[(lying_on(facets, site.outlines)[0] == NO_SHEET)[facet]]
        members = find_members(left, spacing, completing.polling)
        site = finishing.with_members(site, [each for each in members if not each.is_stray(facets)])
    if facets.count[site.owner != NO_SHEET].sum() < SOME_POINTS * len(sample):
        raise SplineDeformError(
            f"{cloud.source.name} has nothing like a surface in it: its points are scattered, as those of foliage "
            "or wires are. Check the file, and the classes and the crop polygons that were used."
        )
    completing(1)
    return site


def site_of_one(frame: SheetFrame, facets: Facets | None = None, owner: Array | None = None) -> Site:
    places = frame.domain.about(300)
    points = frame.base.geometry_on_grid(places.centres(0), places.centres(1))[0].reshape(-1, 3)
    name = plain_word(points, frame.normals)
    return Site({name: replace(frame, name=name)}, facets, np.zeros(0, dtype=int) if owner is None else owner)


def _drafted(drawn: CloudSample, cloud: Cloud, progress: Progress) -> tuple[Facets, list[Draft]]:
    attempts, sample = [], drawn.points
    for factor in (1, 2, 4):
        facets = drawn.thinned(factor * drawn.spacing, progress)[0]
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
    progress(1)
    return facets, drafts if share >= SOME_POINTS else []


def _without_pipes(drafts: list[Draft], facets: Facets, sample: Array, facet: Array, progress: Progress) -> list[Draft]:
    """Without the narrow sheets that are only a side of a round member."""
    narrow = [each for each in drafts if width_of(facets[each.members]) < 3 * THICKEST]
    if not narrow:
        return drafts
    left, round_ones = np.ones(len(facets), dtype=bool), np.zeros(len(facets), dtype=bool)
    for each in drafts:
        left[each.members] = each in narrow
    for member in find_members(sample[left[facet]], facets.spacing, progress, flat=False):
        round_ones[facets.tree.query(member.facets.centres)[1]] = True
    return [each for each in drafts if round_ones[each.members].mean() < 0.5]


def _is_plate(draft: Draft, sample: Array, facet: Array, cloud: Cloud) -> bool:
    """Whether a sheet is both faces of a plate, too thin for the facets to tell apart. They become members."""
    own = draft.frame.project(sample[:SAMPLE_POINTS][np.isin(facet[:SAMPLE_POINTS], draft.members)].T)
    own = own[:, draft.frame.domain.contains(*own[:2])]
    return own.shape[1] > 1000 and second_layer(draft.frame.domain, own, max(cloud.source.steps)) is not None
