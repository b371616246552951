"""Movement in three dimensions: the slide of each sheet, the rigid bodies, and what remains along the normal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..accounting.objects import SiteObject, hidden_cells
from ..base.arrays import Array, rms
from ..base.progress import Progress, in_threads, side_by_side
from ..deformation.change import Change, Terms
from ..epochs.surface import Surface
from ..registration.alignment import Alignment
from ..splines.grid import pooled
from .bodies import BlockVectors, RigidMotion, likely_size, rigid_bodies
from .matched import CellPlaces, MatchedSheet, block_means, match_sheet
from .relief import Relief
from .slide import UNKNOWN, Slide
from .vectors import Registration, SheetDisplacement, rival_variance, sheet_vectors


@dataclass(frozen=True, eq=False)
class Displacement:
    """`alignment` is the comparison's, carried on along the surface by a motion whose root mean square is `removed`."""

    sheets: dict[str, SheetDisplacement]
    bodies: list[RigidMotion]
    removed: float
    alignment: Alignment | None


def _joined(parts: Sequence[BlockVectors]) -> BlockVectors:
    return BlockVectors(
        *(
            np.concatenate([getattr(each, name) for each in parts])
            for name in ("places", "vectors", "information", "sides", "sheets")
        )
    )


def displacement_between(
    earlier: Surface, change: Change, objects: list[SiteObject], terms: Terms, progress: Progress
) -> Displacement:
    """Track the relief of the sheets of a `change`, whose registration and noise are used again."""
    matching, grouping, finishing = progress.split(5, 2, 4)
    matching(0, "Matching the relief")
    names, sizes, datum = (
        list(change.sheets),
        [each.frame.grid.size for each in change.sheets.values()],
        _datum_motion(change),
    )

    alignment = change.datum.alignment if change.datum else None

    def misplacement(points: Array) -> Array:
        return datum.at(points) + (alignment.distortion.at(points) if alignment else 0)

    def matched(name: str, part: Progress) -> MatchedSheet:
        own = change.sheets[name]
        cells = CellPlaces.of(own.earlier)
        masked, shift = (terms.masked or {}).get(name, False), cells.shift_by(misplacement)
        lift = shift[2] + own.stations
        return match_sheet(
            own,
            cells,
            Relief(own.earlier, own.later, np.zeros(own.frame.grid.shape, bool) | masked, lift),
            shift,
            hidden_cells(objects, earlier, name),
            part,
        )

    sheets = side_by_side(matched, names, matching, sizes)
    grouping(0, "Finding the bodies")
    blocks, rest = _joined([each.blocks(each.evidence, k) for k, each in enumerate(sheets)]), None
    if alignment:
        sheets, blocks, rest = _realigned(sheets, blocks, change, earlier.site.size)
    labels = np.zeros(len(blocks.places), dtype=int)
    for number, members in enumerate(rigid_bodies(blocks) if len(labels) else (), 1):
        labels[members] = number
    motions = _motions(blocks, labels, earlier.site.size)
    grouping(0.5)
    regions = list(in_threads(lambda k: _regions(sheets[k], labels[blocks.sheets == k], motions), range(len(sheets))))
    if motions:  # the bodies are matched once more, each from its own motion
        evidence = [
            sheet.evidence_at(shift) if body.any() else sheet.evidence for sheet, (body, shift) in zip(sheets, regions)
        ]
        labels = np.concatenate(
            [
                _whole_blocks(body, sheet.relief.block)[each.filled]
                for sheet, (body, _), each in zip(sheets, regions, evidence)
            ]
        )
        blocks = _joined([sheet.blocks(each, k) for k, (sheet, each) in enumerate(zip(sheets, evidence))])
        motions = _motions(blocks, labels, earlier.site.size, motions)
    grouping(1)
    finishing(0, "Estimating the vectors")
    errors = Registration.of(change, datum, rest)
    found = side_by_side(
        lambda k, part: sheet_vectors(sheets[k], regions[k][0], motions, errors, terms, part),
        range(len(sheets)),
        finishing,
        sizes,
    )
    removed = rms(np.linalg.norm(rest.at(blocks.places), axis=1)) if rest else 0.0
    bodies = [errors.applied(each, _rivals(sheets, regions, number)) for number, each in enumerate(motions, 1)]
    if alignment and rest:
        alignment = alignment.continued(rest.shift, rest.turn, rest.centre, rest.covariance)
    return Displacement(dict(zip(names, found)), bodies, removed, alignment)


def _rivals(sheets: Sequence[MatchedSheet], regions: Sequence[tuple[Array, Array]], number: int) -> Array:
    """A body whose relief repeats, as that of armour units does, may have moved by a whole pattern more."""
    parts = np.concatenate([rival_variance(sheet, body == number) for sheet, (body, _) in zip(sheets, regions)])
    return np.median(parts, axis=0) if len(parts) else np.zeros(3)


def _datum_motion(change: Change) -> RigidMotion:
    """The offset of the stable area, as far as it is small enough to be an error of registration."""
    datum = change.datum
    if not datum or not (datum.aligned or datum.offset < next(iter(change.sheets.values())).frame.cell / 4):
        return RigidMotion(np.zeros(3), np.zeros(3), np.zeros(3), np.zeros((6, 6)))
    return RigidMotion(datum.motion.centre, datum.motion.shift, datum.motion.turn, np.zeros((6, 6)))


def _realigned(
    sheets: list[MatchedSheet], blocks: BlockVectors, change: Change, size: float
) -> tuple[list[MatchedSheet], BlockVectors, RigidMotion | None]:
    """The alignment carried on in the directions that only the relief of the stable area shows."""
    stable, noise = [], max(each.observations.point_noise for each in change.sheets.values())
    for sheet in sheets:
        cells = change.datum.stable[sheet.change.frame.name] if change.datum else np.zeros(sheet.relief.grid.shape)
        stable.append((block_means(cells[None].astype(float), sheet.relief.block)[..., 0] > 0.7)[sheet.evidence.filled])
    chosen = np.flatnonzero(np.concatenate(stable))
    if len(chosen) < 6:
        return sheets, blocks, None
    rest, moved = blocks.fit(chosen, 2 * noise, UNKNOWN * size), []
    for sheet in sheets:
        shift, evidence = sheet.shift_of(rest), sheet.evidence
        means = block_means(shift, sheet.relief.block)
        evidence = replace(evidence, slide=evidence.slide - means[..., :2], rise=evidence.rise - means[..., 2])
        relief = replace(sheet.relief, lift=sheet.relief.lift + shift[2])
        moved.append(
            replace(sheet, relief=relief, datum=sheet.datum + shift, slide=sheet.slide - shift[:2], evidence=evidence)
        )
    return moved, replace(blocks, vectors=blocks.vectors - rest.at(blocks.places)), rest


def _motions(
    blocks: BlockVectors, labels: Array, size: float, earlier: Sequence[RigidMotion] = ()
) -> list[RigidMotion]:
    """The motion of each body. One that is left with too few whole blocks keeps its `earlier` motion."""
    members = [np.flatnonzero(labels == k + 1) for k in range(len(earlier) or labels.max(initial=0))]
    return [
        blocks.fit(each, likely_size(blocks, each), UNKNOWN * size) if len(each) >= 6 else earlier[k]
        for k, each in enumerate(members)
    ]


def _whole_blocks(body: Array, side: int) -> Array:
    """The body of each block that lies nearly all in one."""
    labels = np.zeros(pooled(body, side).shape, dtype=int)
    for number in np.unique(body[body > 0]):
        labels[block_means((body == number)[None].astype(float), side)[..., 0] > 0.9] = number
    return labels


def _regions(sheet: MatchedSheet, labels: Array, motions: Sequence[RigidMotion]) -> tuple[Array, Array]:
    """The body of each cell, and the shift that this gives it. At a body's rim, each cell follows the better match."""
    relief, grid, blocks = sheet.relief, sheet.relief.grid, np.zeros(sheet.evidence.filled.shape, dtype=int)
    blocks[sheet.evidence.filled] = labels
    body, shift = np.zeros(grid.shape, dtype=np.uint8), np.zeros_like(sheet.datum)

    def misfit(trial: Array) -> Array:
        residual, count = relief.residuals(sheet.datum[:2] + trial[:2])
        return grid.window_sum((count > 0) * np.abs(residual - trial[2]), 5)

    if not labels.any():
        return body, shift
    shift[:2] = Slide.of(sheet.evidence.without(grid.grown(blocks > 0, 2)), grid).value
    least = misfit(shift)
    for number in np.unique(labels[labels > 0]):
        own, members = sheet.shift_of(motions[number - 1]), blocks == number
        whole = members.sum() > 0.75 * sheet.evidence.filled.sum()
        core = relief.in_cells(ndimage.binary_fill_holes(members) | (whole & (blocks == 0)))
        rim, found = relief.in_cells(grid.grown(members, 2)), misfit(own)
        inside = (core & (found <= 1.5 * least + 1e-6)) | (rim & (found < least))
        inside = (grid.window_sum(inside, 5) > grid.window_sum(np.ones(grid.shape), 5) / 2) & (core | rim)
        body[inside], shift[:, inside], least = number, own[:, inside], np.where(inside, found, least)
    return body, shift
