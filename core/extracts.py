"""The verbs that take something out of a result: `sample`, `profile` and `export`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Union

import numpy as np

from . import options
from .arrays import Array
from .deformation.comparison import Comparison
from .deformation.epoch import Surface
from .deformation.export import Export
from .deformation.maps import Map, map_grid
from .deformation.marks import Samples
from .deformation.record import Record
from .deformation.sections import Profiles, cut, through_cloud
from .deformation.series import Series
from .errors import SplineDeformError
from .frames.frame import Frame
from .geodata import SITE_WKT, UNROLLED_WKT, Places
from .io.clouds import choose_points
from .io.crs import to_site
from .io.geofiles import read_places
from .io.marks import TABLE_SUFFIXES, read_marks, read_readings
from .io.saved import load, record_beside
from .outputs import EXPORT_FILES, PROFILE_FILES, SAMPLE_FILES, Destination
from .places import is_unrolled, on_surface
from .progress import Callback, Progress
from .requests import Area, Classes, Fitting, FrameLike, Framing, PathLike, Reading, SurfaceLike, as_surface

ResultLike = Union[PathLike, Comparison, Series, Record]
MOST_SECTIONS, MOST_SAMPLES = 200, 20_000


def sample(
    result: ResultLike,
    points: PathLike | Places,
    out: PathLike | None = None,
    *,
    readings: PathLike | None = None,
    progress: Callback | None = None,
) -> Samples:
    """Read a result at monitoring points: their change, its lod95 and its history.

    `points` is a point layer or a CSV file. `readings` is a CSV file of prism or levelling data to compare with.
    """
    # An agreement from an earlier run must not stay beside these points.
    agreeing = readings or (out and (Path(out) / "agreement.csv").exists())
    files = {name: each for name, each in SAMPLE_FILES.items() if agreeing or name != "agreement.csv"}
    destination = Destination(out, files, [points, readings])
    record = saved_item(result)
    if not isinstance(record, Record):
        raise SplineDeformError("Sampling needs the result of compare, difference or series: its folder or its map.")
    units = record.frame.reference.units
    if not isinstance(points, Places):
        path = Path(points)
        points = read_marks(path, units) if path.suffix.lower() in TABLE_SUFFIXES else read_places(path, 0)
    axes = min(each.shape[1] for each in points.coordinates)
    uv = on_surface(
        np.array([each[0, :axes] for each in points.coordinates]), points.wkt, record.frame, record.splines[0]
    )
    samples = Samples(record, points.names, uv, read_readings(Path(readings), units) if readings else None)
    _ = samples.agreement  # refuses readings that match nothing
    destination.write(samples, Progress(progress))
    return samples


def profile(
    source: ResultLike | Surface,
    out: PathLike | None = None,
    *,
    line: PathLike | Places | Sequence[Sequence[float]] | None = None,
    stations: Sequence[float] | None = None,
    width: float | None = None,
    frame: FrameLike = "auto",
    viewpoint: Sequence[float] | None = None,
    direction: str = "normal",
    classes: Classes = None,
    crop: Area = None,
    exclude: Area = None,
    crs: str | None = None,
    criterion: str = "bic",
    progress: Callback | None = None,
) -> Profiles:
    """Cut sections through a result, a fitted surface or a raw cloud, along lines or across it at stations of u.

    Through a raw cloud, a B-spline curve of selected complexity is fitted to a slice of this `width`.
    """
    if line is None and not stations:
        raise SplineDeformError("Say where to cut: along a line (--line), or at stations (--stations).")
    options.WIDTH.checked(width)
    lines = _lines(line)
    if len(lines.names) + len(stations or ()) > MOST_SECTIONS:
        raise SplineDeformError(f"That is more than the limit of {MOST_SECTIONS} sections.")
    destination = Destination(out, PROFILE_FILES, [source, line, frame, crop, exclude])
    decoding, building, solving, cutting, writing = Progress(progress).split(1, 1, 3, 1, 1)
    item, cloud = saved_item(source), None
    if item is None and isinstance(source, (str, os.PathLike)):
        framing = Framing.of(frame, viewpoint, direction)
        cloud = choose_points([Reading.of(classes, crop, exclude, crs)(source, decoding)], framing.takes_ground)[0]
        item = Fitting.of(criterion, None)(cloud, framing(cloud, building), solving)
    if not isinstance(item, (Record, Surface)):
        raise SplineDeformError("A frame has no surface to cut. Give a result, a fitted surface or a cloud.")
    for each in (decoding, building, solving):
        each(1)
    record = (
        item
        if isinstance(item, Record)
        else Record(item.frame, [item.source.name], None, [item.spline], np.zeros((0, 2, *item.frame.grid.shape)), None)
    )
    covered = np.isfinite(item.changes[:, 0]).any(axis=0) if isinstance(item, Record) else item.cells.covered
    paths = [(name, False, *_along(each, lines.wkt, record)) for name, each in zip(lines.names, lines.coordinates)]
    paths += [(f"u = {each:g} m", True, *_across(each, record.frame)) for each in stations or ()]
    sections = [cut(record, covered, *each) for each in paths]
    if cloud and isinstance(item, Surface):
        parts = zip(sections, cutting.split(*[1] * len(sections)))
        sections = [
            through_cloud(each, cloud, item, width or 3 * item.frame.cell, criterion, part) for each, part in parts
        ]
    cutting(1)
    result = Profiles(
        record.frame,
        " to ".join(dict.fromkeys((record.names[0], record.names[-1]))),
        record.labels if len(record.names) > 1 else ["surface"],
        sections,
    )
    destination.write(result, writing)
    return result


def export(
    surface: SurfaceLike,
    out: PathLike | None = None,
    *,
    cell_size: float | None = None,
    progress: Callback | None = None,
) -> Export:
    """Write a fitted surface as a raster, a PLY mesh and, if rhino3dm is installed, a B-spline for CAD."""
    files = {name: each for name, each in EXPORT_FILES.items() if name != "surface.3dm" or find_spec("rhino3dm")}
    destination = Destination(out, files, [surface])
    fitted = as_surface(surface)
    result = Export(fitted, Map(fitted, map_grid(fitted.frame, options.CELL_SIZE.checked(cell_size))))
    destination.write(result, Progress(progress))
    return result


def saved_item(source: ResultLike | Surface | Frame) -> Record | Surface | Frame | None:
    """What a result, a saved file or a verb's output folder holds; None for anything else, such as a cloud."""
    if isinstance(source, (Comparison, Series)):
        return source.record
    if isinstance(source, (Record, Surface, Frame)):
        return source
    path = Path(source)
    if not path.exists():
        raise SplineDeformError(f"{path} does not exist.")
    held = [each for name in ("deformation", "rate", "surface") if (each := path / f"{name}.npz").is_file()]
    if len(held) > 1:
        raise SplineDeformError(f"{path} holds both {held[0].name} and {held[1].name}. Name the one to use.")
    if path.suffix.lower() in (".tif", ".tiff"):
        if not record_beside(path).is_file():
            raise SplineDeformError(
                f"{path.name} is not a SplineDeform map with its {record_beside(path).name} beside it."
            )
        return load(record_beside(path))
    return load(held[0] if held else path) if held or path.suffix.lower() == ".npz" else None


def _lines(line: PathLike | Places | Sequence[Sequence[float]] | None) -> Places:
    if line is None or isinstance(line, Places):
        return line or Places([], [])
    if isinstance(line, (str, os.PathLike)):
        return read_places(Path(line), 1)
    vertices = np.asarray(line, dtype=float)
    if vertices.ndim != 2 or len(vertices) < 2 or vertices.shape[1] not in (2, 3) or not np.isfinite(vertices).all():
        raise SplineDeformError("A line needs at least two vertices, each with x and y.")
    # Two numbers fix a place on a wall only on the unrolled map; on ground the label is ignored.
    return Places(["line"], [vertices], UNROLLED_WKT if vertices.shape[1] == 2 else SITE_WKT)


def _along(vertices: Array, wkt: str, record: Record) -> tuple[Array, Array]:
    """Distances along a line as it was drawn, and the places on the surface there."""
    frame, units = record.frame, np.ones(vertices.shape[1])
    if frame.ground or not vertices[:, 2:].any():
        vertices, units = vertices[:, :2], units[:2]
    if vertices.shape[1] == 3 or not is_unrolled(vertices, wkt, frame):
        vertices = np.column_stack([to_site(vertices[:, :2], wkt, frame.reference), vertices[:, 2:]])
        units, wkt = frame.reference.units[: len(units)], SITE_WKT
    ends = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(vertices * units, axis=0), axis=1))])
    if not 0 < ends[-1] < np.inf:
        raise SplineDeformError("A line of a section has no length.")
    distance = np.linspace(0, ends[-1], int(np.clip(2 * ends[-1] / frame.cell, 10, MOST_SAMPLES)))
    dense = np.column_stack([np.interp(distance, ends, each) for each in vertices.T])
    return distance, on_surface(dense, wkt, frame, record.splines[0])


def _across(station: float, frame: Frame) -> tuple[Array, Array]:
    """On a horizontal frame, stations count from the western edge."""
    (u, v), (length, width) = frame.domain.origin, frame.domain.extent
    if not 0 <= station <= length:
        raise SplineDeformError(f"The station {station:g} m is off the surface, which runs from 0 to {length:.1f} m.")
    distance = np.linspace(0, width, int(np.clip(2 * width / frame.cell, 10, MOST_SAMPLES)))
    return distance, np.array([np.full(len(distance), u + station), v + distance])
