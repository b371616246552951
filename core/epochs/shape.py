"""One sheet of one epoch reduced to its surface: a spline of selected complexity and the sums of every cell."""

from __future__ import annotations

import math
import threading
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Cloud, Source
from ..base.errors import SplineDeformError
from ..base.executors import stream_jobs
from ..base.progress import Progress
from ..clutter.layers import resolvable_spans
from ..frames.frame import SheetFrame
from ..selection.criteria import Criterion
from ..selection.search import FEWEST_PERIODIC_SPANS, LatticeSearch, PointAccess, Selection, spans_of
from ..splines.grid import Grid, ratio
from ..splines.surface import SplineSurface
from .gaps import covered_cells
from .strips import KeptPoints, MarkedStrip, Strips, off_the_site

#: The finest lattice that the search offers has about this many spans, more for very large clouds.
SPANS, POINTS_A_SPAN_WHEN_LARGE, MOST_SEARCHED_SPANS = 264**2, 150, 1008**2
#: Criteria that need the points factor every candidate, which limits the lattice.
SPANS_WITH_POINTS = 48**2
MOST_CONTROL_POINTS = 1_500_000
#: Sums and equations of more spans than this take most of the memory, so epochs take turns with them.
LARGE_SPANS = 250_000
_LARGE = threading.Lock()


@dataclass(frozen=True, eq=False)
class Cells:
    """For each cell of the frame's grid, about the points on the sheet.

    `s` and `t` are their mean place within the cell, from 0 to 1; `residual` is their mean height
    above the spline and `scatter` the sum of squares about that mean. `covered` also includes empty
    cells that are chance and no gap. `clutter` is the likely sum of the offsets of the clutter among the points.
    """

    count: Array
    s: Array
    t: Array
    residual: Array
    scatter: Array
    covered: Array
    clutter: Array


@dataclass(frozen=True, eq=False)
class SheetSurface:
    """One sheet of a fitted epoch: all that a comparison needs, without the points.

    Of the `points` that the sheet owns, `outside` lay beyond the frame, `repeated` were copies of others and
    `rejected` were clutter.
    """

    frame: SheetFrame
    spline: SplineSurface
    cells: Cells
    selection: Selection
    source: Source
    points: int
    outside: int
    repeated: int
    rejected: int

    @property
    def used(self) -> int:
        return self.points - self.outside - self.repeated - self.rejected

    @property
    def rejected_share(self) -> float:
        return self.rejected / (self.used + self.rejected)

    @property
    def point_variance(self) -> float:
        """The variance of the points within cells: noise, rounding and the finest roughness."""
        return float(self.cells.scatter.sum(dtype=float) / max(np.maximum(self.cells.count - 1, 0).sum(dtype=float), 1))

    @property
    def residual_rms(self) -> float:
        """The root mean square distance in metres of the used points from the spline."""
        cells = self.cells
        return math.sqrt(np.sum(cells.scatter + cells.count * cells.residual**2, dtype=float) / self.used)

    def heights(self) -> Array:
        """The offset at the centre of each cell, with what the spline leaves of its points."""
        return (self.spline.in_cells(self.frame.grid) + self.cells.residual).astype(np.float32)

    def mean_places(self, cells: Array) -> Array:
        """The rows u, v and offset of the mean point of cells given as flat indices. An empty cell gives its corner."""
        grid, (row, column) = self.frame.grid, np.divmod(cells, self.frame.grid.shape[1])
        u = grid.origin[0] + (row + self.cells.s.take(cells)) * grid.step[0]
        v = grid.origin[1] + (column + self.cells.t.take(cells)) * grid.step[1]
        return np.array([u, v, self.spline(u, v) + self.cells.residual.take(cells)])

    def mean_points(self, cells: Array) -> Array:
        """The same as world points, shape (3, n)."""
        return self.frame.place(*self.mean_places(cells))

    def place_of(self, cells: Array) -> Array:
        """The rows x, y, z, u and v, in metres, of the surface at the centres of cells given as flat indices."""
        grid = self.frame.grid
        row, column = np.divmod(cells, grid.shape[1])
        u, v = grid.centres(0)[row], grid.centres(1)[column]
        return np.array([*self.frame.place(u, v, self.spline(u, v)), u, v])


def fit_sheet(
    cloud: Cloud,
    frame: SheetFrame,
    alone: bool,
    criterion: Criterion,
    control_points: tuple[int, int] | None,
    progress: Progress,
    executor: Executor | None = None,
) -> SheetSurface:
    """Fit the cloud on the frame, with the lattice that the criterion selects or the one given.

    The passes over the points go to the `executor`, strip by strip. The lattice is selected in this process.
    """
    sorting, cleaning, searching, finishing = progress.split(3, 4, 3, 1.5)
    spans = None if control_points is None else lattice_spans(control_points, frame.domain.periodic)
    strips = Strips.of(cloud, frame, alone, executor, sorting)
    grid = frame.domain.divided(spans) if spans else _search_grid(frame.domain, strips, criterion)
    with _LARGE if grid.size > LARGE_SPANS else nullcontext():
        sheet, sums = strips.on_sheet(grid, cleaning)
        if not sums.count:
            raise off_the_site(cloud.source.name)
        searching(0, "Selecting the lattice")
        access = PointAccess(
            lambda: (tuple(each.read(frame.grid)[0].coordinates[:2]) for each in sheet.strips), strips.sigma
        )
        search = LatticeSearch(sums, criterion, access if criterion.needs_points else None, searching)
        if spans:
            search.score(spans)
        else:
            search.explore()
        spline, selection, used = search.surface(), search.selection, sums.count
        del search, sums
    searching(1)
    total, inside, cells = (
        cloud.points.count,
        strips.store.count,
        _cells(sheet, frame.grid, spline, executor, finishing),
    )
    counts = total, total - inside, sheet.repeated, inside - sheet.repeated - used
    return SheetSurface(frame, spline, cells, selection, cloud.source, *counts)


def lattice_spans(control_points: tuple[int, int], periodic: bool) -> tuple[int, int]:
    """The spans of a lattice that the user asked for, if it is within the limits."""
    n, m = control_points
    if min(n, m) < 4:
        raise SplineDeformError(f"A cubic surface needs at least 4 x 4 control points, not {n} x {m}.")
    if n * m > MOST_CONTROL_POINTS:
        raise SplineDeformError(f"{n} x {m} control points are more than the limit of {MOST_CONTROL_POINTS:,}.")
    return spans_of(control_points, periodic)


def _search_grid(domain: Grid, strips: Strips, criterion: Criterion) -> Grid:
    """Cells for the sums. Multiples of 24 let the coarse lattices have exactly even knots."""
    points = strips.store.count
    spans = min(max(SPANS, points / POINTS_A_SPAN_WHEN_LARGE), MOST_SEARCHED_SPANS, points / strips.occupied / 3)
    spans = min(spans, SPANS_WITH_POINTS) if criterion.needs_points else spans
    resolvable = resolvable_spans(domain, strips.sample[0], strips.sample[1], spans)
    rows, columns = domain.about(resolvable).shape
    if resolvable == spans:
        rows, columns = (24 * math.ceil(each / 24 - 0.1) if each > 12 else 12 for each in (rows, columns))
    return domain.divided((rows, max(columns, FEWEST_PERIODIC_SPANS)))


def _cells(
    sheet: KeptPoints, grid: Grid, spline: SplineSurface, executor: Executor | None, progress: Progress
) -> Cells:
    fields = np.zeros((5, grid.size), dtype=np.float32)
    for first, part in stream_jobs(
        partial(_summed, grid, spline), sheet.strips, executor, progress, "Summing the cells"
    ):
        fields[:, first : first + part.shape[1]] += part  # strips share no cell
    count, s, t, residual, scatter = fields.reshape(5, *grid.shape)
    return Cells(count, s, t, residual, scatter, covered_cells(count, grid), sheet.clutter)


def _summed(grid: Grid, spline: SplineSurface, strip: MarkedStrip) -> tuple[int, Array]:
    """A strip's first cell, and from there on the count, mean place, mean residual and scatter of each."""
    points = strip.read(grid)[0]
    (u, v, offset), cell = points.coordinates, points.cell
    residual, count = offset - spline(u, v), np.bincount(cell)
    means = [ratio(np.bincount(cell, each), count) for each in (*points.places[:2], residual)]
    scatter = np.bincount(cell, (residual - means[2].take(cell)) ** 2)
    return points.rows.start * grid.shape[1], np.array([count, *means, scatter], dtype=np.float32)
