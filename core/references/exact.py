"""A design or an ideal form as an epoch: an exact surface in the cells of the scan that it is compared with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..base.arrays import Array, bounds
from ..base.cloud import Source
from ..base.errors import NoOverlap
from ..base.progress import Progress
from ..epochs.shape import SheetSurface
from ..epochs.stations import ONE_STATION
from ..epochs.surface import Surface
from ..selection.criteria import CRITERIA, DEFAULT_CRITERION
from ..selection.search import FEWEST_PERIODIC_SPANS, LatticeSearch
from ..splines.grid import Grid
from ..splines.sums import CellSums
from .forms import TOE, FittedForm
from .mesh import Mesh
from .seen_face import SeenFace, on_another_part
from .solids import with_solids
from .toe import PileBase

#: From world points on a sheet and its unit normals, both of shape (n, 3): the distance to the reference, or NaN.
Reach = Callable[[Array, Array, SheetSurface], Array]
#: The spline only draws the reference in sections. The cells hold what it leaves.
MOST_SPANS = 120**2
FEWEST_CELLS, CELLS_AT_A_TIME = 30, 60_000
#: A design is looked for up to this share of the scan's size away from it.
FARTHEST = 0.5


def design_surface(design: Mesh, scan: Surface, progress: Progress) -> Surface:
    low, high = bounds(scan.facets.centres)
    margin = FARTHEST * np.linalg.norm(high - low)
    near = with_solids(design).within(low - margin, high + margin)
    surface = _exact_surface(SeenFace(near, scan).reach, design.source, scan, scan.sheets, progress)
    if not surface.sheets:
        units, corners = scan.site.reference.units, design.corners.reshape(-1, 3)
        theirs, ours = (_extent(*bounds(each) / units) for each in (corners, scan.facets.centres))
        raise NoOverlap(
            f"{design.source.name} does not overlap {scan.source.name}. The design runs {theirs}, and the scan {ours}. "
            "Export the design in the scan's coordinates and units, with z up."
        )
    return surface


def form_surface(form: FittedForm, scan: Surface, progress: Progress) -> Surface:
    """A given level is a design, which the scan's georeferencing may miss."""

    def reach(starts: Array, directions: Array, sheet: SheetSurface) -> Array:
        length = form.reach(starts, directions, sheet.frame.cell / 2)
        return np.where(on_another_part(starts, directions, length, scan), np.nan, length)

    return _exact_surface(
        reach, Source(form.name, kind="form" if form.level is None else "design"), scan, form.sheets, progress
    )


def toe_surface(piles: Sequence[tuple[Array, PileBase]], scan: Surface, progress: Progress) -> Surface:
    """The base of each pile in its cells of the scan's only sheet, which is horizontal."""

    def reach(starts: Array, directions: Array, sheet: SheetSurface) -> Array:
        cells, length = sheet.frame.grid.cell(*sheet.frame.project(starts.T)[:2]), np.full(len(starts), np.nan)
        for own, base in piles:
            inside = np.isin(cells, own)
            length[inside] = (base(starts[inside, :2]) - starts[inside, 2]) / directions[inside, 2]
        return length

    return _exact_surface(reach, Source(TOE, kind="form"), scan, scan.sheets, progress)


def _extent(low: Array, high: Array) -> str:
    first, second = (", ".join(f"{each:.1f}" for each in corner) for corner in (low, high))
    return f"from ({first}) to ({second})"


def _exact_surface(reach: Reach, source: Source, scan: Surface, names: Iterable[str], progress: Progress) -> Surface:
    progress(0, f"Placing {source.name}")
    own, source = {name: scan.sheets[name] for name in names}, replace(source, selection=scan.source.selection)
    parts = progress.split(*(each.frame.grid.size for each in own.values()))
    sheets = {name: _exact_sheet(reach, source, own[name], part) for name, part in zip(own, parts)}
    progress(1)
    return replace(
        scan, sheets={name: each for name, each in sheets.items() if each}, source=source, stations=ONE_STATION
    )


def _exact_sheet(reach: Reach, source: Source, sheet: SheetSurface, progress: Progress) -> SheetSurface | None:
    """The reference on the base's normal through the mean point of each cell, so that no slope enters the deviation."""
    frame, seen = sheet.frame, sheet.cells.count > 0
    centred = replace(sheet.cells, s=np.where(seen, sheet.cells.s, 0.5), t=np.where(seen, sheet.cells.t, 0.5))
    cells = np.flatnonzero(sheet.cells.covered)
    u, v, offset = replace(sheet, cells=centred).mean_places(cells)
    for first in range(batches := len(cells) // CELLS_AT_A_TIME + 1):
        progress(first / batches)
        at = slice(first, None, batches)  # each batch shows all of the sheet
        point, _, _, normal = frame.base.geometry(u[at], v[at])
        starts = frame.origin + point + offset[at, None] * normal
        offset[at] += reach(starts, normal, sheet)
    covered = np.zeros(frame.grid.shape, dtype=bool)
    covered.flat[cells] = np.isfinite(offset)
    # A strip of one or two cells is the rim of a part of the reference that belongs to another sheet.
    covered &= frame.grid.grown(frame.grid.window_sum(covered, 3) > 8.5, 2)
    met = covered.take(cells)
    if np.count_nonzero(met) < FEWEST_CELLS:
        return None
    cells, u, v, offset = cells[met], u[met], v[met], offset[met]
    search = _one_lattice(frame.domain, u, v, offset)
    spline, nothing = search.surface(), np.zeros(frame.grid.shape, dtype=np.float32)
    residual = nothing.copy()
    residual.flat[cells] = offset - spline(u, v)
    count = sheet.cells.count * covered
    exact = replace(sheet.cells, count=count, residual=residual, scatter=nothing, covered=covered, clutter=nothing)
    return replace(sheet, spline=spline, cells=exact, selection=search.selection, source=source)


def _one_lattice(domain: Grid, u: Array, v: Array, offset: Array) -> LatticeSearch:
    """An exact surface has no noise to select by, so it gets a span for about every nine cells."""
    rows, columns = domain.about(min(MOST_SPANS, len(u) / 9)).shape
    grid = domain.divided((rows, max(columns, FEWEST_PERIODIC_SPANS)))
    search = LatticeSearch(CellSums.of(grid, u, v, offset, np.ones(len(u))), CRITERIA[DEFAULT_CRITERION])
    search.score(grid.shape)
    return search
