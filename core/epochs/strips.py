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
from ..clutter.solid import REACH, rescued
from ..frames.frame import SheetFrame
from ..splines.grid import Grid
from ..splines.sums import CellSums
from ..splines.surface import BATCH, SplineSurface
from .cell_points import CellPoints

POINTS_A_STRIP, MOST_STRIPS = 250_000, 500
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

    def read(self, grid: Grid) -> tuple[CellPoints, Array]:
        """The marked points, and the marks of all."""
        points = CellPoints(grid, self.store.whole)
        marked = np.unpackbits(self.marks, count=len(points)).view(bool)
        return points[marked], marked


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
    def sparser(self) -> int:
        """An epoch may be sparser than the one that the frame's cells were made for, and need cells so much larger."""
        return max(1, round(self.side / 3))

    @property
    def own_cells(self) -> Grid:
        """Cells of a few points each."""
        times, (rows, columns) = self.sparser, self.grid.shape
        return self.grid.divided((math.ceil(rows / times), math.ceil(columns / times))) if times > 1 else self.grid

    def placed(self, points: CellPoints) -> tuple[Array, Array]:
        """Each point's block, and its height above the surface, which is as good as flat within a cell."""
        grid, cell, (s, t, offset), rows = self.grid, points.cell, points.places, np.array(points.rows)
        height, along_u, along_v = self.surface.with_slopes(grid.centres(0)[rows], grid.centres(1))
        along_u, along_v = along_u * grid.step[0], along_v * grid.step[1]
        corner, along_u, along_v = (
            each.astype(np.float32).take(cell) for each in (height - (along_u + along_v) / 2, along_u, along_v)
        )
        block = rows[:, None] // self.side * self.blocks.shape[1] + self.blocks.locate(grid.centres(1), 1)[0]
        return block.take(cell), offset - corner - s * along_u - t * along_v


@dataclass(frozen=True, eq=False)
class Strips:
    """Packed `CellPoints`, in strips of whole rows of blocks. Each strip is a job for the `executor`, if any."""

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
        strips = min(math.ceil(inside / POINTS_A_STRIP), MOST_STRIPS)
        strip_of_row = ((np.cumsum(share) - share) * strips).astype(np.min_scalar_type(strips))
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
        roughest = ROUGHEST * float(np.median(band.sigma[layers.count > 0]))
        sift = partial(_sifted, self.pilot, band, roughest, grid)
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
    xyz, grid = chunk.whole, frame.grid
    batches = (_inside(frame, xyz[:, start : start + BATCH]) for start in range(0, xyz.shape[1], BATCH))
    packed = np.concatenate([CellPoints.of(grid, each).packed for each in batches], axis=1)
    strip = strip_of_row.take(packed[0] // grid.shape[1])
    order = np.argsort(strip, kind="stable")
    ends = np.searchsorted(strip.take(order), np.arange(strip_of_row[-1], dtype=strip.dtype), side="right")
    return [packed.take(each, axis=1) for each in np.split(order, ends)]


def _layered(pilot: Pilot, strip: Store) -> tuple[Array, int, PointLayers]:
    """The marks of a strip's distinct points, its first block, and the layers from that block on."""
    points = CellPoints(pilot.grid, strip.whole)
    distinct = points.distinct()
    block, residual = pilot.placed(points[distinct])
    first = int(block.min())
    return np.packbits(distinct), first, PointLayers.of(block - first, residual, int(block.max()) + 1 - first)


def _sifted(
    pilot: Pilot, band: Envelope, roughest: float, grid: Grid, strip: MarkedStrip
) -> tuple[Array, Array, Array, CellSums]:
    """The marks of the points on the sheet; the cells and the pulls of the others; and the sums of the first."""
    points, marked = strip.read(pilot.grid)
    block, residual = pilot.placed(points)
    kept = band.holds(block, residual)
    if np.count_nonzero(~kept) >= LAYER_POINTS:
        near = points.near(~kept, (REACH + 1) * pilot.sparser)
        kept[near] = _rescued(pilot, band, points[near], kept[near], block[near], residual[near])
    off = np.flatnonzero(~kept)
    pulls = points.packed[0].take(off), band.pull(block[off], residual[off])
    marked[marked.copy()] = kept
    u, v, offset = points[kept].coordinates
    sums = CellSums.of(grid, u, v, offset, _weights(_only(block, kept), _only(residual, kept), roughest))
    return np.packbits(marked), *pulls, sums


def _rescued(pilot: Pilot, band: Envelope, points: CellPoints, kept: Array, block: Array, residual: Array) -> Array:
    behind = (residual < np.minimum(band.low.take(block), 0)) & (not pilot.guessed)
    return rescued(pilot.own_cells, points.coordinates, kept, behind, residual, band.sigma.take(block), pilot.is_dem)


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
    residual = residual.astype(float)
    count = np.maximum(np.bincount(block), 1)
    variance = np.bincount(block, residual**2) / count - (np.bincount(block, residual) / count) ** 2
    return (roughest**2 / np.maximum(variance, roughest**2)).take(block)


def _inside(frame: SheetFrame, xyz: Array) -> Array:
    points = frame.project(xyz)
    reach = (DEEPEST if frame.ground else FARTHEST) * math.hypot(*frame.domain.extent)
    inside = frame.domain.contains(*points[:2]) & (np.abs(points[2]) <= reach)
    return _only(points, inside)
