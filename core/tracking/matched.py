"""One sheet whose relief has been matched between two epochs: its slide, and what its blocks say."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.progress import Progress
from ..deformation.change import SheetChange
from ..epochs.shape import SheetSurface
from ..frames.frame import SheetFrame
from ..splines.grid import pooled
from .bodies import BlockVectors, RigidMotion
from .matching import match_relief
from .relief import Relief, SlideEquations
from .slide import Slide

MOST_STEPS = 8
#: The matching has converged when it corrects the slide by less than so many cells.
CONVERGED = 0.03


@dataclass(frozen=True, eq=False)
class MatchedSheet:
    """One sheet while it is tracked. A "shift" is indexed [u, v or offset, row, column], in metres.

    `datum` is the shift that the registration explains, which the relief's `lift` holds too. `rival` is the distance
    to another match that is as good.
    """

    change: SheetChange
    cells: CellPlaces
    relief: Relief
    datum: Array
    slide: Array
    rival: Array
    evidence: SlideEquations

    def shift_of(self, motion: RigidMotion) -> Array:
        return self.cells.shift_by(motion.at)

    def evidence_at(self, shift: Array) -> SlideEquations:
        """The evidence near a shift beyond the datum's."""
        found = self.relief.evidence(self.datum[:2] + shift[:2], shift[2])
        return replace(found, slide=found.slide - block_means(self.datum[:2], self.relief.block))

    def blocks(self, evidence: SlideEquations, number: int) -> BlockVectors:
        """The evidence as world vectors."""
        own, frame = evidence.filled, self.change.frame
        (u, v), (du, dv), slope = evidence.places[own].T, evidence.slide[own].T, evidence.slope[own]
        offset = self.change.earlier.spline(u, v)
        start, (_, along_u, along_v, normal) = frame.place(u, v, offset).T, frame.base.geometry(u, v)
        duals = np.linalg.pinv(np.stack([along_u, along_v], axis=2))
        facing = normal - np.einsum("nk,nki->ni", slope, duals)
        shared = block_means(self.change.budget.relative[None], self.relief.block)[own, 0]
        information = evidence.information[own]
        across = facing[:, :, None] * facing[:, None] / (evidence.variance[own] + shared)[:, None, None]
        whole = duals.swapaxes(1, 2) @ information @ duals + across
        correction = np.linalg.pinv(whole, 1e-9) @ duals.swapaxes(1, 2) @ evidence.score[own, :, None]
        vectors = frame.place(u + du, v + dv, offset + evidence.rise[own]).T - start + correction[..., 0]
        return BlockVectors(
            start, vectors, whole, np.full(len(u), self.relief.block * frame.cell), np.full(len(u), number)
        )


@dataclass(frozen=True, eq=False)
class CellPlaces:
    """The `world` point of each cell of a sheet, shape (rows, columns, 3), and the rows u, v and offset of the same."""

    frame: SheetFrame
    world: Array
    places: Array

    @classmethod
    def of(cls, surface: SheetSurface) -> CellPlaces:
        frame, grid = surface.frame, surface.frame.grid
        u, v = np.meshgrid(grid.centres(0), grid.centres(1), indexing="ij")
        return cls(frame, frame.place_cells(grid, surface.spline), np.array([u, v, surface.spline.in_cells(grid)]))

    @cached_property
    def _projected(self) -> Array:
        """The places again, with the small error of the projection, which a shift is to be free of."""
        return self.frame.project(self.world.reshape(-1, 3).T)

    def shift_by(self, displacement: Callable[[Array], Array]) -> Array:
        """What a displacement of world points does to the surface coordinates of each cell."""
        grid, moved = self.frame.grid, self.world + displacement(self.world)
        shift = np.nan_to_num(self.frame.project(moved.reshape(-1, 3).T) - self._projected).reshape(3, *grid.shape)
        if grid.periodic:
            shift[1] -= grid.extent[1] * np.rint(shift[1] / grid.extent[1])
        return shift.astype(np.float32)


def block_means(values: Array, side: int) -> Array:
    return (
        np.stack([pooled(each, side) for each in values], axis=-1) / pooled(np.ones(values.shape[1:]), side)[..., None]
    )


def match_sheet(
    change: SheetChange, cells: CellPlaces, relief: Relief, datum: Array, hidden: Array, progress: Progress
) -> MatchedSheet:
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
    sheet = MatchedSheet(
        change, cells, relief, datum, shift[:2], cell * match.rival, SlideEquations(*[np.zeros(0)] * 8)
    )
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
