"""An epoch's points sorted into strips across the frame, each small enough to be cleaned on its own."""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Cloud
from ..base.errors import NoOverlap
from ..base.executors import stream_jobs
from ..base.progress import Progress
from ..base.store import Store
from ..clutter.layers import LAYER_POINTS, POINTS_A_BLOCK, Envelope, PointLayers, occupied_share, pilot_fit
from ..clutter.one_layer import require_one_layer
from ..clutter.solid import rescued
from ..frames.frame import SheetFrame
from ..splines.grid import Grid
from ..splines.sums import CellSums
from ..splines.surface import SplineSurface

POINTS_A_STRIP, MOST_STRIPS = 160_000, 500
PILOT_POINTS = 150_000
FEWEST_POINTS = 30
#: Points further from a sheet than so many of its diagonals belong to something else. Ground may fall much further.
FARTHEST, DEEPEST = 1.0, 20.0


#: A block that scatters more than this many times the usual loses weight in the shape.
ROUGHEST = 5.0


@dataclass(frozen=True, eq=False)
class MarkedStrip:
    """Some of the points of one strip, marked by one bit each."""

    store: Store
    marks: Array

    def read(self) -> tuple[Array, Array]:
        """The marked points, and the marks of all."""
        points = self.store.whole
        marked = np.unpackbits(self.marks, count=points.shape[1]).view(bool)
        return _only(points, marked), marked


@dataclass(frozen=True, eq=False)
class KeptPoints:
    """The points that are on the sheet, in the `strips` that have any. Those `repeated` are not among them.

    `clutter` holds, for each cell of the frame, the likely sum of the offsets of clutter that could not be rejected.
    """

    strips: list[MarkedStrip]
    repeated: int
    clutter: Array


@dataclass(frozen=True, eq=False)
class Pilot:
    """A robust first `surface`, with the frame's cells and the blocks of cells in which layers are sought.

    If the frame's open side is `guessed`, plants may stand on either.
    """

    surface: SplineSurface
    grid: Grid
    blocks: Grid
    guessed: bool
    is_dem: bool

    @property
    def side(self) -> int:
        """The rows of cells in a block."""
        return round(self.blocks.step[0] / self.grid.step[0])

    @property
    def own_cells(self) -> Grid:
        """Cells of a few points each. An epoch may be sparser than the one that the frame's cells were made for."""
        times, (rows, columns) = max(1, round(self.side / 3)), self.grid.shape
        return self.grid.divided((math.ceil(rows / times), math.ceil(columns / times))) if times > 1 else self.grid

    def placed(self, points: Array) -> tuple[Array, Array]:
        """Each point's block, and its height above the surface, which is as good as flat within a cell."""
        grid = self.grid
        (row, s), (column, t) = grid.locate(points[0], 0), grid.locate(points[1], 1)
        rows, columns = np.arange(row.min(), row.max() + 1), grid.shape[1]
        cell = (row - rows[0]) * columns + column
        height, along_u, along_v = self.surface.with_slopes(grid.centres(0)[rows], grid.centres(1))
        along_u, along_v = along_u * grid.step[0], along_v * grid.step[1]
        residual = points[2] - (height - (along_u + along_v) / 2).take(cell)
        residual -= s * along_u.take(cell) + t * along_v.take(cell)
        block = rows[:, None] // self.side * self.blocks.shape[1] + self.blocks.locate(grid.centres(1), 1)[0]
        return block.take(cell), residual


@dataclass(frozen=True, eq=False)
class Strips:
    """Points as (u, v, offset), in strips of whole rows of blocks. Each strip is a job for the `executor`, if any."""

    store: Store
    pilot: Pilot
    sigma: float
    sample: Array
    occupied: float
    resolution: float
    executor: Executor | None

    @classmethod
    def of(cls, cloud: Cloud, frame: SheetFrame, alone: bool, executor: Executor | None, progress: Progress) -> Strips:
        """If the sheet is `alone` in its site, the cloud must not show a second one over it."""
        piloting, sorting = progress.split(1, 2)
        piloting(0, "Fitting a first surface")
        total, name, resolution = cloud.points.count, cloud.source.name, cloud.source.resolution(frame.normals)
        drawn = cloud.sample(PILOT_POINTS, piloting)
        sample = _inside(frame, drawn.T)
        if np.count_nonzero(np.abs(sample[2]) <= FARTHEST * math.hypot(*frame.domain.extent)) < FEWEST_POINTS:
            raise off_the_site(name)
        if alone:
            require_one_layer(frame.domain, sample, resolution, name)
        surface, kept = pilot_fit(frame.domain, sample, resolution, piloting)
        sigma = max(float(np.std((sample[2] - surface(*sample[:2]))[kept])), 1e-9)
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
        store, sort = Store(), partial(_sorted_chunk, frame, strip_of_row.repeat(side))
        for pieces in stream_jobs(sort, cloud.points.split(), executor, sorting, "Projecting the points"):
            for strip, piece in enumerate(pieces):
                store.append(strip, piece)
        pilot = Pilot(surface, grid, blocks, frame.guessed, cloud.source.kind == "dem")
        return cls(store, pilot, sigma, sample, occupied, resolution, executor)

    def on_sheet(self, grid: Grid, progress: Progress) -> tuple[KeptPoints, CellSums]:
        """Leave out clutter and repeated points, and sum the rest in the cells of `grid`."""
        layering, sifting = progress.split(1, 2)
        layers, strips = self._layers(layering)
        band = Envelope.around(layers, self.pilot.blocks, self.resolution)
        sift = partial(_sifted, self.pilot, band, ROUGHEST * float(np.median(band.sigma[layers.count > 0])), grid)
        kept, clutter = [], np.zeros(self.pilot.grid.shape, dtype=np.float32)

        def parts() -> Iterator[CellSums]:
            sifted = stream_jobs(sift, strips, self.executor, sifting, "Rejecting clutter")
            for (marks, cells, pulls, sums), strip in zip(sifted, strips):
                np.add.at(clutter.reshape(-1), cells, pulls)
                if marks.any():
                    kept.append(MarkedStrip(strip.store, marks))
                yield sums

        total = CellSums.total(grid, parts())
        return KeptPoints(kept, self.store.count - int(layers.count.sum(dtype=float)), clutter), total

    def _layers(self, progress: Progress) -> tuple[PointLayers, list[MarkedStrip]]:
        """The layers of all blocks, and the distinct points of each strip."""
        fields, stores, strips = np.zeros((5, self.pilot.blocks.size), dtype=np.float32), self.store.split(), []
        layered = stream_jobs(partial(_layered, self.pilot), stores, self.executor, progress, "Finding the surface")
        for (marks, first, part), store in zip(layered, stores):
            fields[:, first : first + len(part.count)] += part.count, part.level, part.scale, part.members, part.distant
            strips.append(MarkedStrip(store, marks))
        return PointLayers(*fields), strips


def _sorted_chunk(frame: SheetFrame, strip_of_row: Array, chunk: Store) -> list[Array]:
    """The chunk's points on the frame, for each strip."""
    points = _inside(frame, chunk.whole)
    strip = strip_of_row.take(frame.grid.locate(points[0], 0)[0])
    return np.split(points.take(np.argsort(strip, kind="stable"), axis=1), np.cumsum(np.bincount(strip)), axis=1)


def _layered(pilot: Pilot, strip: Store) -> tuple[Array, int, PointLayers]:
    """The marks of a strip's distinct points, its first block, and the layers from that block on."""
    stored = strip.whole
    distinct = _distinct(stored)
    block, residual = pilot.placed(_only(stored, distinct))
    first = int(block.min())
    return np.packbits(distinct), first, PointLayers.of(block - first, residual, int(block.max()) + 1 - first)


def _sifted(
    pilot: Pilot, band: Envelope, roughest: float, grid: Grid, strip: MarkedStrip
) -> tuple[Array, Array, Array, CellSums]:
    """The marks of the points on the sheet; the cells and the pulls of the others; and the sums of the first."""
    points, marked = strip.read()
    block, residual = pilot.placed(points)
    kept = band.holds(block, residual)
    if np.count_nonzero(~kept) >= LAYER_POINTS:
        behind = (residual < np.minimum(band.low.take(block), 0)) & (not pilot.guessed)
        kept = rescued(pilot.own_cells, points, kept, behind, residual, band.sigma.take(block), pilot.is_dem)
    off = np.flatnonzero(~kept)
    marked[marked.copy()] = kept
    u, v, offset = _only(points, kept)
    sums = CellSums.of(grid, u, v, offset, _weights(_only(block, kept), _only(residual, kept), roughest))
    return np.packbits(marked), pilot.grid.cell(*points[:2, off]), band.pull(block[off], residual[off]), sums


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
