"""The displacement vectors of one matched sheet, with their error bars."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..base.arrays import Array, distinct
from ..base.confidence import Z95
from ..base.errors import NoOverlap
from ..base.poses import carried
from ..base.progress import Progress
from ..cells.observations import Observations, observe
from ..deformation.change import Change, Terms
from ..deformation.field import Field, estimate_field
from ..selection.criteria import Criterion
from ..splines.grid import pooled
from .bodies import RigidMotion
from .matched import MatchedSheet
from .slide import Slide

#: No slide is known better than this share of a cell, since two scans never sample the relief alike.
SAMPLING = 0.003
#: Detail of more than so many times a point's noise may be material that came or went.
WORN = 3.0


@dataclass(frozen=True, eq=False)
class SheetDisplacement:
    """`vectors` and `lod95` are indexed [x, y or z, row, column], in metres with NaN where nothing was tracked.

    `worn` marks the cells of a sharp change along the normal, and `body` holds the number of each cell's body, or 0.
    """

    vectors: Array
    lod95: Array
    worn: Array
    body: Array
    moved: bool


@dataclass(frozen=True, eq=False)
class Registration:
    """What the registration adds to every vector: a motion that is left in the values, and errors.

    The `variance` holds in any direction, and `rest` is the last step of an alignment, with its covariance.
    """

    left: RigidMotion | None
    variance: float
    rest: RigidMotion | None

    @classmethod
    def of(cls, change: Change, datum: RigidMotion, rest: RigidMotion | None) -> Registration:
        sheets = change.sheets.values()
        counts = [np.count_nonzero(each.observations.measured) for each in sheets]
        means = [float(each.budget.shared[each.observations.measured].mean()) for each in sheets]
        variance = max(each for each, count in zip(means, counts) if count >= max(counts) / 10)
        return cls(None if change.datum and change.datum.aligned else datum, variance, rest)

    def vectors(self, points: Array) -> Array | float:
        return self.left.at(points) if self.left else 0.0

    def applied(self, motion: RigidMotion, rivals: Array) -> RigidMotion:
        """`rivals` is the variance of the shift, along x, y and z, from other matches that are as good."""
        covariance = motion.covariance + np.diag([*(self.variance + rivals), 0, 0, 0])
        if self.rest:
            covariance = covariance + carried(self.rest.covariance, motion.centre - self.rest.centre)
        turn = motion.turn + (self.left.turn if self.left else 0)
        return RigidMotion(motion.centre, motion.shift + self.vectors(motion.centre), turn, covariance)


def sheet_vectors(
    sheet: MatchedSheet,
    body: Array,
    motions: Sequence[RigidMotion],
    errors: Registration,
    terms: Terms,
    progress: Progress,
) -> SheetDisplacement:
    """The vectors of one sheet. If anything slid, the change along the normal is estimated again without that."""
    change, frame, world = sheet.change, sheet.change.frame, sheet.cells.world
    shift, covariance = _free_slide(sheet, body, terms.criterion)
    for number in distinct(body[body > 0]):
        shift[:, body == number] = sheet.shift_of(motions[number - 1])[:, body == number]
    progress(0.2)
    observed, field = change.observations, change.field
    if shift.any() or (errors.left and not errors.left.shift.any() and errors.variance):
        observed, field = _change_beyond(shift, sheet, terms.criterion, progress)
    places = sheet.cells.places + shift
    places[2] += field.value + (0 if terms.assumption.align else change.stations)
    vectors = frame.place(*places.reshape(3, -1)).T.reshape(world.shape) - world + errors.vectors(world)
    worn = observed.measured & _worn(field.value - field.smooth.value, field.variance, observed.point_noise, sheet)
    variance = _variance(sheet, places[2], covariance, body, motions, errors, field, worn)
    progress(1)
    value, lod95 = (
        np.where(observed.measured, np.moveaxis(each, 2, 0), np.nan).astype(np.float32)
        for each in (vectors, Z95 * np.sqrt(variance))
    )
    # A slide counts if it is twice its error bars; a scar's rim does not count.
    slid = _exceeds(shift, 2**2 * (covariance[::2] + errors.variance), observed.measured, sheet)
    moved = bool(body.any() or change.moved or slid)
    return SheetDisplacement(value, lod95, worn, body * (observed.measured & ~worn), moved)


def _exceeds(shift: Array, variances: Array, measured: Array, sheet: MatchedSheet) -> bool:
    """Whether a slide lies outside its error bars, along u or v, on more than a block's worth of cells."""
    return bool(
        np.count_nonzero(np.any(shift[:2] ** 2 > Z95**2 * variances, axis=0) & measured) > sheet.relief.block**2
    )


def _free_slide(sheet: MatchedSheet, body: Array, criterion: Criterion) -> tuple[Array, Array]:
    """The shift of what belongs to no body, and the covariances uu, uv and vv of its slide."""
    frame, shift = sheet.change.frame, np.zeros_like(sheet.datum)
    free = Slide.of(sheet.evidence.without(frame.grid.grown(pooled(body > 0, sheet.relief.block) > 0, 1)), frame.grid)
    shift[:2] = free.value if free.is_found(criterion) else 0
    covariance = free.covariance(shift[:2])
    # A slide that nowhere exceeds its own error bars is the chance likeness of two smooth faces.
    if shift.any() and not _exceeds(shift, covariance[::2], sheet.change.observations.measured, sheet):
        shift[:2] = 0
        covariance = free.covariance(shift[:2])
    covariance[[0, 2]] += (sheet.rival / Z95 * 1.1) ** 2 + np.float32((SAMPLING * frame.cell) ** 2)
    return shift, covariance


def _change_beyond(
    shift: Array, sheet: MatchedSheet, criterion: Criterion, progress: Progress
) -> tuple[Observations, Field]:
    """The change along the normal that is left once the later epoch has been slid back."""
    change, relief = sheet.change, sheet.relief
    try:
        observed = observe(change.earlier, relief.slid_back(sheet.datum[:2] + shift[:2]), relief.hidden, Progress())
    except NoOverlap:  # all of it has slid off the sheet
        return change.observations.without(change.observations.measured), change.field
    return observed, estimate_field(observed.minus(relief.lift + shift[2]), criterion, progress)


def _variance(
    sheet: MatchedSheet,
    offset: Array,
    covariance: Array,
    body: Array,
    motions: Sequence[RigidMotion],
    errors: Registration,
    field: Field,
    worn: Array,
) -> Array:
    """That of the vectors along x, y and z, shape (rows, columns, 3). They end on a surface with this `offset`."""
    frame, world = sheet.change.frame, sheet.cells.world
    _, along_u, along_v, normal = frame.base.geometry_on_grid(frame.grid.centres(0), frame.grid.centres(1))
    slopes = (frame.grid.window_sum(np.gradient(offset, frame.cell, axis=k), 9)[..., None] / 81 for k in (0, 1))
    along_u, along_v = along_u + next(slopes) * normal, along_v + next(slopes) * normal
    uu, uv, vv = covariance[..., None]
    variance = np.maximum(along_u**2 * uu + 2 * along_u * along_v * uv + along_v**2 * vv, 0)
    for number in distinct(body[body > 0]):
        own = body == number
        variance[own] = motions[number - 1].variance_at(world[own]) + rival_variance(sheet, own)
        variance[own] += (SAMPLING * frame.cell) ** 2
    variance += normal**2 * (field.variance + sheet.change.budget.shared)[..., None]
    variance += errors.rest.variance_at(world) if errors.rest else 0
    # A new face has no relief in common with the old one, so it may have gone as far along the surface as across it.
    return variance + (1 - normal**2) * (errors.variance + worn * (field.value / Z95) ** 2)[..., None]


def rival_variance(sheet: MatchedSheet, cells: Array) -> Array:
    """What other matches that are as good add to the variance of these cells along x, y and z, shape (n, 3)."""
    _, along_u, along_v, _ = sheet.change.frame.base.geometry(*sheet.cells.places[:2, cells])
    return 1.2 / Z95**2 * sum((way * far[cells, None]) ** 2 for way, far in zip((along_u, along_v), sheet.rival))


def _worn(detail: Array, variance: Array, noise: float, sheet: MatchedSheet) -> Array:
    """The cells in and inside a sharp change that no slide and no body explains."""
    grid = sheet.relief.grid
    sharp = (np.abs(detail) > WORN * noise) & (detail**2 > Z95**2 * variance)
    return ndimage.binary_fill_holes(grid.grown(sharp & (grid.window_sum(sharp, 3) > 2.5), 2))
