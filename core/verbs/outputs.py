"""The files that each verb writes, by name."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..base.cloud import Cloud
from ..base.errors import SplineDeformError
from ..base.geodata import Points
from ..base.progress import Progress
from ..io.geofiles import write_features, write_raster
from ..io.las import write_las, write_las_chunks
from ..io.saved import save
from ..io.shapes import write_mesh, write_nurbs
from ..io.staging import Writer, deliver, require_writable
from ..io.tables import write_table
from ..monitoring.record import epoch_stem
from ..monitoring.series import Series
from ..report.pages import comparison_page, surface_page
from ..report.point_page import samples_page
from ..report.section_page import profiles_page
from ..report.series_page import series_page
from ..report.summaries import scores, summarize
from ..sites.frame import Frame
from .campaign import SETTINGS_FILE, write_settings

#: For each file name, a function that writes that part of a result to a path.
Files = Mapping[str, Callable[[Any, Path], object]]


def write_summary(result: Any, path: Path) -> None:
    path.write_text(
        json.dumps(summarize(result), indent=2, ensure_ascii=True, allow_nan=False) + "\n", encoding="utf-8"
    )


def _page(render: Callable[[Any], str]) -> Callable[[Any, Path], object]:
    return lambda result, path: path.write_text(render(result), encoding="utf-8", errors="replace")


FRAME_FILES: Files = {"frame.npz": save}
SURFACE_FILES: Files = {
    "report.html": _page(surface_page),
    "surface.npz": save,
    "scores.csv": lambda surface, path: write_table(scores(surface.selection), path),
    "summary.json": write_summary,
}
COMPARISON_FILES: Files = {
    "report.html": _page(comparison_page),
    "deformation.laz": lambda result, path: write_las(result.points, path),
    "deformation.tif": lambda result, path: write_raster(result.raster, path),
    "zones.gpkg": lambda result, path: write_features(result.zone_features, path),
    "deformation.npz": lambda result, path: save(result.record, path),
    "summary.json": write_summary,
}
SERIES_FILES: Files = {
    "report.html": _page(series_page),
    "rate.laz": COMPARISON_FILES["deformation.laz"],
    "rate.tif": COMPARISON_FILES["deformation.tif"],
    "rate.npz": COMPARISON_FILES["deformation.npz"],
    "summary.json": write_summary,
}
SAMPLE_FILES: Files = {
    "points.html": _page(samples_page),
    "points.gpkg": lambda samples, path: write_features(samples.features, path),
    "points.csv": lambda samples, path: write_table(samples.table, path),
    "history.csv": lambda samples, path: write_table(samples.history, path),
    "agreement.csv": lambda samples, path: write_table(samples.agreement or {}, path),
}
PROFILE_FILES: Files = {
    "sections.html": _page(profiles_page),
    "sections.csv": lambda profiles, path: write_table(profiles.table, path),
}
EXPORT_FILES: Files = {
    "surface.tif": COMPARISON_FILES["deformation.tif"],
    "surface.ply": lambda export, path: write_mesh(export.mesh, export.surface.frame.reference, path),
    "surface.3dm": lambda export, path: write_nurbs(export.spline[0], export.surface.frame.reference, path),
}


def surface_files(dates: Sequence[datetime], epochs: Sequence[object], folder: Any) -> Files:
    """The saved surface of each epoch of a series, unless that very file is the input, and the settings."""
    files: dict[str, Any] = {f"surfaces/{SETTINGS_FILE}": lambda series, path: write_settings(series.settings, path)}
    for at, (date, epoch) in enumerate(zip(dates, epochs)):
        name = f"surfaces/{epoch_stem(date)}.npz"
        if not (
            folder
            and isinstance(epoch, (str, os.PathLike))
            and Path(epoch).resolve() == (Path(folder) / name).resolve()
        ):
            files[name] = partial(lambda at, series, path: save(series.surfaces[at], path), at)
    return files


def pair_files(dates: Sequence[datetime]) -> Files:
    """The map of each later epoch of a series against the baseline, and against the one before."""

    def write(kind: str, at: int, series: Series, path: Path) -> None:
        write_raster(series.raster_of(getattr(series, kind)[at]), path)

    kinds = "baseline", "previous"
    return {
        f"{kind}/{epoch_stem(date)}.tif": partial(write, kind, at)
        for kind in kinds
        for at, date in enumerate(dates[1:])
    }


class Destination:
    """A folder for a verb's files, checked before the work starts. Without a folder it writes nothing."""

    def __init__(self, folder: Any, files: Files, inputs: Sequence[object]) -> None:
        self._folder, self._inputs = None if folder is None else Path(folder), inputs
        self._files = {self._folder / name: write for name, write in files.items()} if self._folder else {}
        require_writable(self._files, inputs)

    def extra(self, name: str | None, path: Any) -> Path | None:
        """The place of an optional file: `name` in the folder, or else `path`."""
        if name and self._folder is None:
            raise SplineDeformError(f"There is no output folder for {name}.")
        place = self._folder / name if name and self._folder else Path(path) if path else None
        require_writable([place] if place else [], self._inputs)
        return place

    def write(self, result: Any, progress: Progress, more: Mapping[Path, Writer] | None = None) -> None:
        writers: dict[Path, Writer] = {
            **{path: partial(write, result) for path, write in self._files.items()},
            **(more or {}),
        }
        if writers:
            progress(0, "Writing the results")
            summarize(result)  # once, before several writers ask for it
            deliver(writers, progress)
        progress(1)


def write_parameterized(cloud: Cloud, frame: Frame, path: Path, progress: Progress) -> None:
    """The cloud's points that have a foot on the frame, with u, v and offset in metres."""

    def chunks() -> Iterator[Points]:
        for done, chunk in enumerate(cloud.points.chunks):
            progress(done / len(cloud.points.chunks))
            xyz = cloud.points[chunk]
            projected = frame.project(xyz)
            inside = frame.domain.contains(*projected[:2])
            yield Points(
                xyz.T[inside],
                dict(zip(("u", "v", "offset"), projected[:, inside])),
                cloud.reference,
                min(cloud.source.steps),
            )

    write_las_chunks(chunks(), frame.origin, 2 * float(np.hypot(*frame.domain.extent)), path)
