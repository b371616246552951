"""Movement in three dimensions: the slide of each sheet, the rigid bodies, and what remains along the normal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..base.arrays import Array
from ..base.errors import NoOverlap
from ..base.progress import Progress, in_threads, side_by_side
from ..epochs.surface import Surface
from ..splines.grid import pooled
from .bodies import Blocks, Motion, find_bodies, likely_size
from .change import Change, SheetChange, Terms, station_offsets
from .field import estimate_field
from .matching import match_relief
from .observations import observe
from .occlusion import SiteObject, hidden_cells
from .relief import Evidence, Relief
from .significance import LEVEL, Z95
from .slide import UNKNOWN, Slide

MOST_STEPS = 8
#: The matching has converged when it corrects the slide by less than so many cells.
CONVERGED = 0.03
#: No slide is known better than this share of a cell, since two scans never sample the relief alike.
SAMPLING = 0.003
#: Detail of more than so many times a point's noise is material that came or went.
WORN = 3.0


@dataclass(frozen=True, eq=False)
class SheetDisplacement:
    """`vectors` and `lod95` are indexed [x, y or z, row, column], in metres with NaN where nothing was tracked.

    `worn` marks the cells where material came or went, and `body` holds the number of each cell's body, or 0.
    """

    vectors: Array
    lod95: Array
    worn: Array
    body: Array
    moved: bool


@dataclass(frozen=True, eq=False)
class Displacement:
    sheets: dict[str, SheetDisplacement]
    bodies: list[Motion]


@dataclass(frozen=True, eq=False)
class _Sheet:
    """One sheet while it is tracked. A "shift" is indexed [u, v or offset, row, column], in metres.

    `datum` is the shift that the registration explains, which the relief's `lift` holds too. `rival` is the distance
    to another match that is as good.
    """

    change: SheetChange
    relief: Relief
    datum: Array
    slide: Array
    rival: Array
    evidence: Evidence

    @cached_property
    def geometry(self) -> tuple[Array, Array]:
        return _geometry(self.change)

    def shift_of(self, motion: Motion) -> Array:
        return _shift_of(motion, self.change)

    def evidence_at(self, shift: Array) -> Evidence:
        """The evidence near a shift beyond the datum's."""
        found = self.relief.evidence(self.datum[:2] + shift[:2], shift[2])
        return replace(found, slide=found.slide - _block_means(self.datum[:2], self.relief.block))

    def blocks(self, evidence: Evidence, number: int) -> Blocks:
        """The evidence as world vectors."""
        own, frame = evidence.filled, self.change.frame
        (u, v), (du, dv), slope = evidence.places[own].T, evidence.slide[own].T, evidence.slope[own]
        offset = self.change.earlier.spline(u, v)
        start, (_, along_u, along_v, normal) = frame.place(u, v, offset).T, frame.base.geometry(u, v)
        duals = np.linalg.pinv(np.stack([along_u, along_v], axis=2))
        facing = normal - np.einsum("nk,nki->ni", slope, duals)
        shared = _block_means(_relative_variance(self.change)[None], self.relief.block)[own, 0]
        information = evidence.information[own]
        across = facing[:, :, None] * facing[:, None] / (evidence.variance[own] + shared)[:, None, None]
        whole = duals.swapaxes(1, 2) @ information @ duals + across
        correction = np.linalg.pinv(whole, 1e-9) @ duals.swapaxes(1, 2) @ evidence.score[own, :, None]
        vectors = frame.place(u + du, v + dv, offset + evidence.rise[own]).T - start + correction[..., 0]
        return Blocks(start, vectors, whole, np.full(len(u), self.relief.block * frame.cell), np.full(len(u), number))


def _geometry(change: SheetChange) -> tuple[Array, Array]:
    """The world point of each cell, and the rows (u, v, offset) of the same."""
    grid, shape = change.frame.grid, change.earlier.spline
    u, v = np.meshgrid(grid.centres(0), grid.centres(1), indexing="ij")
    return change.frame.place_cells(grid, shape), np.array([u, v, shape.on_grid(grid.centres(0), grid.centres(1))])


def _shift_of(motion: Motion, change: SheetChange) -> Array:
    """What a rigid motion does to the surface coordinates of each cell."""
    world, frame = change.frame.place_cells(change.frame.grid, change.earlier.spline), change.frame
    before, after = (frame.project(each.reshape(-1, 3).T) for each in (world, world + motion.at(world)))
    shift = np.nan_to_num(after - before).reshape(3, *frame.grid.shape)
    if frame.grid.periodic:
        shift[1] -= frame.grid.extent[1] * np.rint(shift[1] / frame.grid.extent[1])
    return shift.astype(np.float32)


def _block_means(values: Array, side: int) -> Array:
    return (
        np.stack([pooled(each, side) for each in values], axis=-1) / pooled(np.ones(values.shape[1:]), side)[..., None]
    )


def _relative_variance(change: SheetChange) -> Array:
    """The variance of each cell against the rest of the site that no averaging lowers."""
    variance = np.maximum((change.against_rest_lod95 / Z95) ** 2 - change.field.variance, 0)
    return np.nan_to_num(variance, nan=float(np.nanmedian(variance)))


def _joined(parts: Sequence[Blocks]) -> Blocks:
    return Blocks(
        *(
            np.concatenate([getattr(each, name) for each in parts])
            for name in ("places", "vectors", "information", "sides", "sheets")
        )
    )


def displacement_between(
    earlier: Surface, later: Surface, change: Change, objects: list[SiteObject], terms: Terms, progress: Progress
) -> Displacement:
    """Track the relief of the sheets of a `change`, whose registration and noise are used again."""
    matching, grouping, finishing = progress.split(5, 2, 4)
    matching(0, "Matching the relief")
    names, sizes, datum = (
        list(change.sheets),
        [each.frame.grid.size for each in change.sheets.values()],
        _datum_motion(change),
    )

    def matched(name: str, part: Progress) -> _Sheet:
        own = change.sheets[name]
        masked, shift = (terms.masked or {}).get(name, False), _shift_of(datum, own)
        lift = shift[2] + (station_offsets(earlier, later, name) if terms.assumption.align else 0)
        return _matched(
            own,
            Relief(own.earlier, own.later, np.zeros(own.frame.grid.shape, bool) | masked, lift),
            shift,
            hidden_cells(objects, earlier, name),
            part,
        )

    sheets = side_by_side(matched, names, matching, sizes)
    grouping(0, "Finding the bodies")
    blocks, rest = _joined([each.blocks(each.evidence, k) for k, each in enumerate(sheets)]), None
    if change.datum and change.datum.aligned:
        sheets, blocks, rest = _realigned(sheets, blocks, change, earlier.site.size)
    labels = np.zeros(len(blocks.places), dtype=int)
    for number, members in enumerate(find_bodies(blocks) if len(labels) else (), 1):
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
    errors = _Registration.of(change, datum, rest)
    found = side_by_side(
        lambda k, part: _finished(sheets[k], regions[k][0], motions, errors, terms, part),
        range(len(sheets)),
        finishing,
        sizes,
    )
    return Displacement(dict(zip(names, found)), [errors.applied(each) for each in motions])


def _datum_motion(change: Change) -> Motion:
    """The offset of the stable area, as far as it is small enough to be an error of registration."""
    datum = change.datum
    if not datum or not (datum.aligned or datum.offset < next(iter(change.sheets.values())).frame.cell / 4):
        return Motion(np.zeros(3), np.zeros(3), np.zeros(3), np.zeros((6, 6)))
    values = np.array([np.multiply(each.axis, each.value or 0) for each in datum.motion.motions])
    return Motion(datum.motion.centre, values[:3].sum(axis=0), values[3:].sum(axis=0), np.zeros((6, 6)))


def _matched(change: SheetChange, relief: Relief, datum: Array, hidden: Array, progress: Progress) -> _Sheet:
    """Search for the slide, and refine it by least squares. An object hides cells unless all has slid far."""
    grid, known = (
        relief.grid,
        (relief.earlier.cells.covered & ~relief.hidden, relief.later.cells.covered & ~relief.hidden),
    )
    match, cell = match_relief(relief.heights, known, grid, progress), np.float32(grid.step[0])
    shift = np.zeros_like(datum)
    shift[:2] = (cell * match.shift - datum[:2]) * (np.abs(match.shift).max(axis=0) > 0.5)
    if np.median(np.abs(match.shift).max(axis=0)) < 1:
        relief = replace(relief, hidden=relief.hidden | hidden)
    sheet = _Sheet(change, relief, datum, shift[:2], cell * match.rival, Evidence(*[np.zeros(0)] * 8))
    for step in range(MOST_STEPS):
        progress(0.3 + 0.7 * step / MOST_STEPS)
        evidence = sheet.evidence_at(shift)
        if not evidence.information.any():
            break
        slide = Slide.of(evidence, grid).value
        correction, shift[:2] = np.abs(slide - shift[:2])[:, known[0]], slide
        if np.quantile(correction[:, :: correction.shape[1] // 20_000 + 1], 0.9) < CONVERGED * cell:
            break
    progress(1)
    return replace(sheet, slide=shift[:2], evidence=evidence)


def _realigned(
    sheets: list[_Sheet], blocks: Blocks, change: Change, size: float
) -> tuple[list[_Sheet], Blocks, Motion | None]:
    """The alignment carried on in the directions that only the relief of the stable area shows."""
    stable, noise = [], max(each.observations.point_noise for each in change.sheets.values())
    for sheet in sheets:
        cells = change.datum.stable[sheet.change.frame.name] if change.datum else np.zeros(sheet.relief.grid.shape)
        stable.append(
            (_block_means(cells[None].astype(float), sheet.relief.block)[..., 0] > 0.7)[sheet.evidence.filled]
        )
    chosen = np.flatnonzero(np.concatenate(stable))
    if len(chosen) < 6:
        return sheets, blocks, None
    rest, moved = blocks.fit(chosen, 2 * noise, UNKNOWN * size), []
    for sheet in sheets:
        shift, evidence = sheet.shift_of(rest), sheet.evidence
        means = _block_means(shift, sheet.relief.block)
        evidence = replace(evidence, slide=evidence.slide - means[..., :2], rise=evidence.rise - means[..., 2])
        relief = replace(sheet.relief, lift=sheet.relief.lift + shift[2])
        moved.append(
            replace(sheet, relief=relief, datum=sheet.datum + shift, slide=sheet.slide - shift[:2], evidence=evidence)
        )
    return moved, replace(blocks, vectors=blocks.vectors - rest.at(blocks.places)), rest


def _motions(blocks: Blocks, labels: Array, size: float, earlier: Sequence[Motion] = ()) -> list[Motion]:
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
        labels[_block_means((body == number)[None].astype(float), side)[..., 0] > 0.9] = number
    return labels


def _regions(sheet: _Sheet, labels: Array, motions: Sequence[Motion]) -> tuple[Array, Array]:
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


@dataclass(frozen=True, eq=False)
class _Registration:
    """What the registration adds to every vector: a motion that is left in the values, and errors.

    The `variance` holds in any direction, and `rest` is the last step of an alignment, with its covariance.
    """

    left: Motion | None
    variance: float
    rest: Motion | None

    @classmethod
    def of(cls, change: Change, datum: Motion, rest: Motion | None) -> _Registration:
        sheets = change.sheets.values()
        counts = [np.count_nonzero(each.observations.measured) for each in sheets]
        means = [float(each.datum_variance[each.observations.measured].mean()) for each in sheets]
        variance = max(each for each, count in zip(means, counts) if count >= max(counts) / 10)
        return cls(None if change.datum and change.datum.aligned else datum, variance, rest)

    def vectors(self, points: Array) -> Array | float:
        return self.left.at(points) if self.left else 0.0

    def applied(self, motion: Motion) -> Motion:
        covariance = motion.covariance + np.diag(np.repeat([self.variance, 0], 3))
        if self.rest:
            carried = np.eye(6)
            carried[:3, 3:] = np.cross(np.eye(3), motion.centre - self.rest.centre).T
            covariance = covariance + carried @ self.rest.covariance @ carried.T
        turn = motion.turn + (self.left.turn if self.left else 0)
        return Motion(motion.centre, motion.shift + self.vectors(motion.centre), turn, covariance)


def _finished(
    sheet: _Sheet, body: Array, motions: Sequence[Motion], errors: _Registration, terms: Terms, progress: Progress
) -> SheetDisplacement:
    """The vectors of one sheet. If anything slid, the change along the normal is estimated again without that."""
    change, relief, frame, (world, places) = sheet.change, sheet.relief, sheet.change.frame, sheet.geometry
    free = Slide.of(sheet.evidence.without(frame.grid.grown(pooled(body > 0, relief.block) > 0, 1)), frame.grid)
    shift = np.zeros_like(sheet.datum)
    shift[:2] = free.value if free.is_found(terms.criterion) else 0
    covariance = free.covariance(shift[:2])
    covariance[[0, 2]] += (sheet.rival / Z95 * 1.1) ** 2 + np.float32((SAMPLING * frame.cell) ** 2)
    for number in np.unique(body[body > 0]):
        shift[:, body == number] = sheet.shift_of(motions[number - 1])[:, body == number]
    observed, field = change.observations, change.field
    progress(0.2)
    if shift.any() or (errors.left and not errors.left.shift.any() and errors.variance):
        try:
            observed = observe(change.earlier, relief.slid_back(sheet.datum[:2] + shift[:2]), relief.hidden, Progress())
            field = estimate_field(observed.minus(relief.lift + shift[2]), terms.criterion, progress)
        except NoOverlap:  # all of it has slid off the sheet
            observed = observed.without(observed.measured)
    places = places + shift
    places[2] += field.value
    vectors = frame.place(*places.reshape(3, -1)).T.reshape(world.shape) - world + errors.vectors(world)
    _, along_u, along_v, normal = frame.base.geometry_on_grid(frame.grid.centres(0), frame.grid.centres(1))
    slopes = (frame.grid.window_sum(np.gradient(places[2], frame.cell, axis=k), 9)[..., None] / 81 for k in (0, 1))
    along_u, along_v = along_u + next(slopes) * normal, along_v + next(slopes) * normal
    uu, uv, vv = covariance[..., None]
    variance = np.maximum(along_u**2 * uu + 2 * along_u * along_v * uv + along_v**2 * vv, 0) + errors.variance * (
        1 - normal**2
    )
    for number in np.unique(body[body > 0]):
        own = body == number
        variance[own] = motions[number - 1].variance_at(world[own]) + errors.variance * (1 - normal[own] ** 2)
        variance[own] += (SAMPLING * frame.cell) ** 2 + (
            along_u[own] ** 2 * sheet.rival[0, own, None] ** 2 + along_v[own] ** 2 * sheet.rival[1, own, None] ** 2
        ) / Z95**2 * 1.2
    variance += normal**2 * (field.variance + change.datum_variance)[..., None]
    variance += errors.rest.variance_at(world) if errors.rest else 0
    worn = observed.measured & _worn(field.value - field.smooth.value, field.variance, observed.point_noise, sheet)
    progress(1)
    value, lod95 = (
        np.where(observed.measured & ~worn, np.moveaxis(each, 2, 0), np.nan).astype(np.float32)
        for each in (vectors, Z95 * np.sqrt(variance))
    )
    # A slide counts if it is twice its error bars on a block's worth of cells; a scar's rim does not count.
    slid = np.count_nonzero(
        np.any(shift[:2] ** 2 > (2 * Z95) ** 2 * (covariance[::2] + errors.variance), axis=0) & observed.measured
    )
    rose = np.any((change.chance < LEVEL) & ~frame.grid.grown(worn, 2 * relief.block))
    moved = bool(body.any() or rose or slid > relief.block**2)
    return SheetDisplacement(value, lod95, worn, body * (observed.measured & ~worn), moved)


def _worn(detail: Array, variance: Array, noise: float, sheet: _Sheet) -> Array:
    """The cells in and inside a sharp change that no slide and no body explains."""
    grid = sheet.relief.grid
    sharp = (np.abs(detail) > WORN * noise) & (detail**2 > Z95**2 * variance)
    return ndimage.binary_fill_holes(grid.grown(sharp & (grid.window_sum(sharp, 3) > 2.5), 2))
