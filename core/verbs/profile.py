"""The verb `profile`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import SITE_WKT, UNROLLED_WKT, Places
from ..base.progress import Callback, Progress
from ..epochs.shape import Surface
from ..io.clouds import choose_points
from ..io.crs import to_site
from ..io.geofiles import read_places
from ..monitoring.record import Record
from ..products.sections import Profiles, cut, through_cloud
from ..sites.frame import Frame
from . import options
from .outputs import PROFILE_FILES, Destination
from .places import is_unrolled, on_surface
from .requests import Area, Classes, Fitting, FrameLike, Framing, PathLike, Reading
from .sources import ResultLike, saved_item

MOST_SECTIONS, MOST_SAMPLES = 200, 20_000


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
