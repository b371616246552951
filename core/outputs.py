"""The files that each verb writes, by name."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .cloud import Cloud
from .errors import SplineDeformError
from .frames.frame import Frame
from .geodata import Points
from .io.geofiles import write_features, write_raster
from .io.las import write_las, write_las_chunks
from .io.saved import save
from .io.staging import Writer, deliver, require_writable
from .io.tables import write_table
from .progress import Progress
from .report.pages import comparison_page, surface_page
from .report.summaries import scores, summarize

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
    "summary.json": write_summary,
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
        writers = {**{path: partial(write, result) for path, write in self._files.items()}, **(more or {})}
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
