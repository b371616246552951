"""An epoch's points sorted into strips across the frame, each small enough to be cleaned on its own."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Cloud
from ..base.errors import NoOverlap
from ..base.progress import Progress, in_threads
from ..base.store import Store
from ..sites.frame import SheetFrame
from ..sites.layers import LAYER_POINTS, POINTS_A_BLOCK, Band, Layers, occupied_share, pilot_fit
from ..sites.one_layer import require_one_layer
from ..splines.grid import Grid
from ..splines.sums import CellSums
from ..splines.surface import SplineSurface
from .solid import solid_patches

POINTS_A_STRIP, MOST_STRIPS = 160_000, 500
PILOT_POINTS = 150_000
FEWEST_POINTS = 30
#: Points further from a sheet than so many of its diagonals belong to something else. Ground may fall much further.
FARTHEST, DEEPEST = 1.0, 20.0


#: A block that scatters more than this many times the usual loses weight in the shape.
ROUGHEST = 5.0


@dataclass(frozen=True, eq=False)
class KeptPoints:
    """The points of `store` that are on the sheet, marked by one bit each. Those `repeated` are not.

    `clutter` holds, for each cell of the frame, the likely sum of the offsets of clutter that could not be rejected.
    """

    store: Store
    marks: dict[int, Array]
    repeated: int
    clutter: Array

    def __getitem__(self, strip: int) -> Array:
        points = self.store[strip]
        return _only(points, np.unpackbits(self.marks[strip], count=points.shape[1]).view(bool))

    @property
    def strips(self) -> list[int]:
        """Those that have such points."""
        return [each for each in self.store.chunks if self.marks[each].any()]


@dataclass(frozen=True, eq=False)
class Strips:
    """Points as (u, v, offset), in strips of whole rows of blocks, with a robust first fit."""

    store: Store
    grid: Grid
    blocks: Grid
    pilot: SplineSurface
    sigma: float
    sample: Array
    occupied: float
    resolution: float

    @classmethod
    def of(cls, cloud: Cloud, frame: SheetFrame, alone: bool, progress: Progress) -> Strips:
        """If the sheet is `alone` in its site, the cloud must not show a second one over it."""
        piloting, sorting = progress.split(1, 2)
        piloting(0, "Fitting a first surface")
        total, name, resolution = cloud.points.count, cloud.source.name, cloud.source.resolution(frame.normals)
        drawn = cloud.sample(PILOT_POINTS)
        sample = _inside(frame, drawn.T)
        if np.count_nonzero(np.abs(sample[2]) <= FARTHEST * math.hypot(*frame.domain.extent)) < FEWEST_POINTS:
            raise off_the_site(name)
        if alone:
            require_one_layer(frame.domain, sample, resolution, name)
        pilot, kept = pilot_fit(frame.domain, sample, resolution, piloting)
        sigma = max(float(np.std((sample[2] - pilot(*sample[:2]))[kept])), 1e-9)
        occupied = occupied_share(frame.domain, *sample[:2])

        grid, inside = frame.grid, total * sample.shape[1] / len(drawn)
        side = max(2, round(math.sqrt(POINTS_A_BLOCK * occupied * grid.size / inside)))
        shape = math.ceil(grid.shape[0] / side), math.ceil(grid.shape[1] / side)
        across = grid.extent[1] / shape[1] if grid.periodic else side * frame.cell
        blocks = Grid(grid.origin, (side * frame.cell, across), shape, grid.periodic)
        share = np.bincount(blocks.locate(sample[0], 0)[0], minlength=shape[0]) / sample.shape[1]
        strip_of_row = ((np.cumsum(share) - share) * min(math.ceil(inside / POINTS_A_STRIP), MOST_STRIPS)).astype(
            np.uint16
        )

        def sorted_chunk(chunk: int) -> list[Array]:
            points = _inside(frame, cloud.points[chunk])
            strip = strip_of_row.take(grid.locate(points[0], 0)[0] // side)
            return np.split(
                points.take(np.argsort(strip, kind="stable"), axis=1), np.cumsum(np.bincount(strip)), axis=1
            )

        store = Store()
        for pieces in in_threads(sorted_chunk, cloud.points.chunks, sorting, "Projecting the points"):
            for strip, piece in enumerate(pieces):
                store.append(strip, piece)
        return cls(store, grid, blocks, pilot, sigma, sample, occupied, resolution)

    def on_sheet(self, grid: Grid, progress: Progress) -> tuple[KeptPoints, CellSums]:
        """Leave out clutter and repeated points, and sum the rest in the cells of `grid`."""
        layering, sifting = progress.split(1, 2)
        layers, marks = self._layers(layering)
        band = Band.around(layers, self.blocks, self.resolution)
        roughest = ROUGHEST * float(np.median(band.sigma[layers.count > 0]))
        repeated = self.store.count - int(layers.count.sum(dtype=float))
        clutter = np.zeros(self.grid.shape, dtype=np.float32)

        def sifted(strip: int) -> CellSums:
            stored = self.store[strip]
            distinct = np.unpackbits(marks[strip], count=stored.shape[1]).view(bool)
            points = _only(stored, distinct)
            block, residual = self._placed(points)
            kept = band.holds(block, residual)
            if np.count_nonzero(~kept) >= LAYER_POINTS:
                kept |= solid_patches(self.grid, points, kept, band.sigma.take(block))
            off = np.flatnonzero(~kept)
            np.add.at(clutter.reshape(-1), self.grid.cell(*points[:2, off]), band.pull(block[off], residual[off]))
            distinct[distinct.copy()] = kept
            marks[strip] = np.packbits(distinct)
            u, v, offset = _only(points, kept)
            return CellSums.of(grid, u, v, offset, _weights(_only(block, kept), _only(residual, kept), roughest))

        sums = CellSums.total(grid, in_threads(sifted, self.store.chunks, sifting, "Rejecting clutter"))
        return KeptPoints(self.store, marks, repeated, clutter), sums

    def _placed(self, points: Array) -> tuple[Array, Array]:
        """Each point's block, and its height above the pilot, which is as good as flat within a cell."""
        grid, side = self.grid, round(self.blocks.step[0] / self.grid.step[0])
        (row, s), (column, t) = grid.locate(points[0], 0), grid.locate(points[1], 1)
        rows, columns = np.arange(row.min(), row.max() + 1), grid.shape[1]
        cell = (row - rows[0]) * columns + column
        u, v = grid.centres(0)[rows], grid.centres(1)
        height, along_u, along_v = (self.pilot.on_grid(u, v, order) for order in ((0, 0), (1, 0), (0, 1)))
        along_u, along_v = along_u * grid.step[0], along_v * grid.step[1]
        residual = points[2] - (height - (along_u + along_v) / 2).take(cell)
        residual -= s * along_u.take(cell) + t * along_v.take(cell)
        return (rows[:, None] // side * self.blocks.shape[1] + self.blocks.locate(v, 1)[0]).take(cell), residual

    def _layers(self, progress: Progress) -> tuple[Layers, dict[int, Array]]:
        """The layers of all blocks, and for each strip the bits that mark its distinct points."""
        marks = {}

        def layered(strip: int) -> tuple[int, Layers]:
            stored = self.store[strip]
            distinct = _distinct(stored)
            marks[strip] = np.packbits(distinct)
            block, residual = self._placed(_only(stored, distinct))
            first = int(block.min())
            return first, Layers.of(block - first, residual, int(block.max()) + 1 - first)

        fields = np.zeros((5, self.blocks.size), dtype=np.float32)
        for first, part in in_threads(layered, self.store.chunks, progress, "Finding the surface"):
            fields[:, first : first + len(part.count)] += part.count, part.level, part.scale, part.members, part.distant
        return Layers(*fields), marks


def off_the_site(name: str, swapped: bool = False) -> NoOverlap:
    """`swapped` says that the cloud would overlap with x and y exchanged."""
    advice = "Check that both scans show the same object in the same coordinate system."
    if swapped:
        advice = "It would with its easting and northing swapped, so check the order of x and y in both files."
    return NoOverlap(f"{name} does not overlap the area of the frame (the earlier scan). {advice}")


def _only(values: Array, chosen: Array) -> Array:
    return values if chosen.all() else values.compress(chosen, axis=-1)


def _weights(block: Array, residual: Array, roughest: float) -> Array:
    """1, except in overhangs and thickets, which no height field follows and which would make the spline ring."""
    block = block - block.min(initial=np.iinfo(np.intp).max)
    count = np.maximum(np.bincount(block), 1)
    variance = np.bincount(block, residual**2) / count - (np.bincount(block, residual) / count) ** 2
    return (roughest**2 / np.maximum(variance, roughest**2)).take(block)


def _inside(frame: SheetFrame, xyz: Array) -> Array:
    points = frame.project(xyz)
    reach = (DEEPEST if frame.ground else FARTHEST) * math.hypot(*frame.domain.extent)
    inside = frame.domain.contains(*points[:2]) & (np.abs(points[2]) <= reach)
    return _only(points, inside)


def _distinct(points: Array) -> Array:
    """Marks each point once: a copy is no new measurement, and would make the noise look smaller."""
    key, distinct = points[0] + np.e * points[1] + np.pi * points[2], np.ones(points.shape[1], dtype=bool)
    if not np.diff(np.sort(key)).all():
        order = np.argsort(key)
        ordered = points.take(order, axis=1)
        distinct[order[1:][np.all(ordered[:, 1:] == ordered[:, :-1], axis=0)]] = False
    return distinct
