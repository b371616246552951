"""The verb `profile`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.blas import one_blas_thread
from ..base.errors import SplineDeformError
from ..base.geodata import SITE_WKT, UNROLLED_WKT, Places
from ..base.progress import Callback, Progress
from ..epochs.surface import Surface
from ..io.clouds import choose_points
from ..io.crs import to_site
from ..io.geofiles import read_places
from ..monitoring.record import Record, SheetRecord
from ..products.sections import Profiles, Section, cut, through_cloud
from ..sites.frame import SheetFrame
from . import options
from .outputs import PROFILE_FILES, Destination
from .places import is_unrolled, on_sheets
from .requests import Area, Classes, Fitting, FrameLike, Framing, PathLike, Reading, Sheets, Viewpoints, limited
from .sources import ResultLike, saved_item

MOST_SECTIONS, MOST_SAMPLES = 200, 20_000


@one_blas_thread
def profile(
    source: ResultLike | Surface,
    out: PathLike | None = None,
    *,
    line: PathLike | Places | Sequence[Sequence[float]] | None = None,
    stations: Sequence[float] | None = None,
    width: float | None = None,
    frame: FrameLike = "auto",
    viewpoint: Viewpoints = None,
    direction: str = "normal",
    classes: Classes = None,
    crop: Area = None,
    exclude: Area = None,
    crs: str | None = None,
    sheets: Sheets = None,
    criterion: str = "bic",
    progress: Callback | None = None,
) -> Profiles:
    """Cut sections through a result, a fitted surface or a raw cloud, along lines or across it at stations of u.

    Through a raw cloud, a B-spline curve of selected complexity is fitted to a slice of this `width`.
    A line is cut where it passes from one sheet to another. Stations cut the named `sheets`, or else the largest.
    """
    if line is None and not stations:
        raise SplineDeformError("Say where to cut: along a line (--line), or at stations (--stations).")
    options.WIDTH.checked(width)
    lines, typed = _lines(line), not (line is None or isinstance(line, (Places, str, os.PathLike)))
    if len(lines.names) + len(stations or ()) > MOST_SECTIONS:
        raise SplineDeformError(f"That is more than the limit of {MOST_SECTIONS} sections.")
    destination = Destination(out, PROFILE_FILES, [source, line, frame, crop, exclude])
    decoding, building, solving, cutting, writing = Progress(progress).split(1, 1, 3, 1, 1)
    item, cloud = saved_item(source), None
    if item is None and isinstance(source, (str, os.PathLike)):
        framing = Framing.of(frame, viewpoint, direction)
        cloud = choose_points([Reading.of(classes, crop, exclude, crs)(source, decoding)], framing.takes_ground)[0]
        item = Fitting.of(sheets, criterion, None)(cloud, framing(cloud, building), solving)
    if not isinstance(item, (Record, Surface)):
        raise SplineDeformError("A frame has no surface to cut. Give a result, a fitted surface or a cloud.")
    for each in (decoding, building, solving):
        each(1)
    record, covered = _epochs_of(limited(item, sheets))
    # Two typed numbers fix a place on a wall only on the unrolled map.
    unrolled = typed and lines.wkt != SITE_WKT and not any(each.frame.ground for each in record.sheets.values())
    sections = []
    for name, vertices in zip(lines.names, lines.coordinates):
        distance, crossed, uv = _along(vertices, UNROLLED_WKT if unrolled else lines.wkt, record)
        paths = {each: (distance, np.where(crossed == each, uv, np.nan)) for each in dict.fromkeys(crossed) if each}
        sections += _cuts(record, covered, name, False, paths)
    for station in stations or ():
        chosen = list(record.sheets)[: None if sheets else 1]
        name = f"{station:g} m along" if record.site.several else f"u = {station:g} m"
        sections += _cuts(
            record, covered, name, True, {each: _across(station, record.site.sheets[each]) for each in chosen}
        )
    if cloud and isinstance(item, Surface):
        sections = [
            through_cloud(each, cloud, item.sheets[each.frame.name], width or 3 * each.frame.cell, criterion, part)
            for each, part in zip(sections, cutting.split(*[1] * len(sections)))
        ]
    cutting(1)
    result = Profiles(
        record.site,
        " to ".join(dict.fromkeys((record.names[0], record.names[-1]))),
        record.labels if len(record.names) > 1 else ["surface"],
        sections,
    )
    destination.write(result, writing)
    return result


def _epochs_of(item: Record | Surface) -> tuple[Record, dict[str, Array]]:
    """A result, or a surface as the record of one epoch; and the cells in which each sheet is known."""
    if isinstance(item, Record):
        return item, {name: each.measured for name, each in item.sheets.items()}
    sheets = {
        name: SheetRecord(each.frame, [each.spline], np.zeros((0, 2, *each.frame.grid.shape)), None)
        for name, each in item.sheets.items()
    }
    covered = {name: each.cells.covered for name, each in item.sheets.items()}
    return Record(item.site, [item.source.name], None, sheets), covered


def _cuts(
    record: Record, covered: dict[str, Array], name: str, station: bool, paths: dict[str, tuple[Array, Array]]
) -> list[Section]:
    """A section for each sheet on whose measured part its path runs."""
    names = {sheet: f"{name}: {sheet}" if record.site.several else name for sheet in paths}
    found = [cut(record.sheets[sheet], covered[sheet], names[sheet], station, *path) for sheet, path in paths.items()]
    if not any(found):
        raise SplineDeformError(f"The section '{name}' does not cross the measured surface. Check its coordinates.")
    return [each for each in found if each]


def _lines(line: PathLike | Places | Sequence[Sequence[float]] | None) -> Places:
    if line is None or isinstance(line, Places):
        return line or Places([], [])
    if isinstance(line, (str, os.PathLike)):
        return read_places(Path(line), 1)
    vertices = np.asarray(line, dtype=float)
    if vertices.ndim != 2 or len(vertices) < 2 or vertices.shape[1] not in (2, 3) or not np.isfinite(vertices).all():
        raise SplineDeformError("A line needs at least two vertices, each with x and y.")
    return Places(["line"], [vertices], "" if vertices.shape[1] == 2 else SITE_WKT)


def _along(vertices: Array, wkt: str, record: Record) -> tuple[Array, Array, Array]:
    """Distances along a line as it was drawn, and the sheet and the (u, v) there."""
    frames, reference, units = [each.frame for each in record.sheets.values()], record.site.reference, np.ones(2)
    if all(each.ground for each in frames) or not vertices[:, 2:].any():
        vertices = vertices[:, :2]
    if vertices.shape[1] == 2 and is_unrolled(vertices, wkt, frames):
        wkt = UNROLLED_WKT
    else:
        vertices = np.column_stack([to_site(vertices[:, :2], wkt, reference), vertices[:, 2:]])
        units, wkt = reference.units[: vertices.shape[1]], SITE_WKT
    ends = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(vertices * units, axis=0), axis=1))])
    if not 0 < ends[-1] < np.inf:
        raise SplineDeformError("A line of a section has no length.")
    distance = np.linspace(0, ends[-1], int(np.clip(2 * ends[-1] / frames[0].cell, 10, MOST_SAMPLES)))
    dense = np.column_stack([np.interp(distance, ends, each) for each in vertices.T])
    return distance, *on_sheets(dense, wkt, record)


def _across(station: float, frame: SheetFrame) -> tuple[Array, Array]:
    """On a horizontal frame, stations count from the western edge."""
    (u, v), (length, width) = frame.domain.origin, frame.domain.extent
    if not 0 <= station <= length:
        raise SplineDeformError(f"The station {station:g} m is off the surface, which runs from 0 to {length:.1f} m.")
    distance = np.linspace(0, width, int(np.clip(2 * width / frame.cell, 10, MOST_SAMPLES)))
    return distance, np.array([np.full(len(distance), u + station), v + distance])
