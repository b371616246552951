"""The files that each verb writes, by name."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Cloud
from ..base.geodata import Features, Points
from ..base.poses import rotation_of
from ..base.progress import Progress
from ..base.version import RESOURCES
from ..epochs.surface import ownership_of
from ..history.course import Shelved
from ..io.clouds import CloudFile
from ..io.dxf import write_dxf
from ..io.geofiles import write_features, write_raster
from ..io.las import write_las, write_las_chunks
from ..io.moved import Move, write_moved
from ..io.saved import save
from ..io.shapes import write_mesh, write_nurbs
from ..io.tables import write_table
from ..monitoring.brief import Brief, Project
from ..monitoring.record import epoch_stem
from ..products.comparison import Comparison
from ..products.series import Series
from ..products.tracking import Tracking
from ..registration.alignment import Alignment
from ..report.pages import comparison_page, surface_page
from ..report.point_page import samples_page
from ..report.section_page import profiles_page
from ..report.series_page import series_page
from ..report.track_page import track_page
from ..requests.campaign import SETTINGS_FILE, write_settings
from ..requests.kinds import PathLike
from ..requests.settings import Settings
from ..requests.shelf import STEPS_FOLDER
from ..schema.unions import Judged
from ..sites.site import Site
from ..summary.areas import area_rows
from ..summary.load_test import stage_rows
from ..summary.rows import columns
from ..summary.scores import scores
from ..summary.summaries import Summarized, summarize
from .layers import chainage_layers, missing_layer, named_area_layer, zone_layers
from .reports import Page

#: For each file name, a function that writes that part of a result to a path.
Files = Mapping[str, Callable[[Any, Path], object]]
ARROW_STYLE = RESOURCES / "arrows.qml"


def write_summary(result: Summarized, path: Path) -> None:
    path.write_text(
        json.dumps(summarize(result), indent=2, ensure_ascii=True, allow_nan=False) + "\n", encoding="utf-8"
    )


def _if_any(write: Callable[[Any, Path], object], part: Callable[[Any], Any]) -> Callable[[Any, Path], object]:
    """A writer for a part that not every result has."""
    return lambda result, path: (found := part(result)) and write(found, path)


def _if_staged(wanted: bool, series: Series) -> Series | None:
    return series if series.is_load_test == wanted else None


def _stage_table(series: Series) -> dict[str, Array]:
    return columns(stage_rows(summarize(series)))


def _area_table(result: Comparison | Series | Tracking) -> dict[str, Array]:
    return columns(area_rows(summarize(result)))


def _write_arrows(arrows: Features, path: Path) -> None:
    """With the style beside the file, where QGIS finds it."""
    write_features(arrows, path)
    shutil.copyfile(ARROW_STYLE, path.with_suffix(".qml"))


_UNROLLED_MAP = _if_any(write_raster, lambda result: result.rasters.unrolled)
_UNROLLED_SHEETS = _if_any(write_features, lambda result: result.map.unrolled_outlines)
_MISSING: Files = {
    "missing.gpkg": _if_any(write_features, missing_layer),
    "unrolled-missing.gpkg": _if_any(write_features, partial(missing_layer, unrolled=True)),
}

FRAME_FILES: Files = {"frame.npz": save}
SURFACE_FILES: Files = {
    "surface.npz": save,
    "scores.csv": lambda surface, path: write_table(scores(surface), path),
    "summary.json": write_summary,
}
COMPARISON_FILES: Files = {
    "report.html": Page(comparison_page),
    "deformation.laz": lambda result, path: write_las(result.points, path),
    "deformation.tif": lambda result, path: write_raster(result.raster, path),
    "zones.gpkg": _if_any(write_features, lambda result: zone_layers(result).main),
    "unrolled.tif": _UNROLLED_MAP,
    "unrolled-zones.gpkg": _if_any(write_features, lambda result: zone_layers(result).unrolled),
    "unrolled-sheets.gpkg": _UNROLLED_SHEETS,
    "sheets.gpkg": _if_any(write_features, lambda result: result.map.outlines(result.objects)),
    **_MISSING,
    "deformation.npz": lambda result, path: save(result.record, path),
    "summary.json": write_summary,
}
SERIES_FILES: Files = {
    "report.html": Page(series_page),
    **{
        f"{stem}{ending}": _if_any(write, partial(_if_staged, stem == "deflection"))
        for stem in ("rate", "deflection")
        for ending, write in (
            (".laz", COMPARISON_FILES["deformation.laz"]),
            (".tif", COMPARISON_FILES["deformation.tif"]),
            ("-unrolled.tif", _UNROLLED_MAP),
        )
    },
    "stages.csv": _if_any(write_table, _stage_table),
    "events.csv": lambda series, path: write_table(series.events, path),
    "events.gpkg": _if_any(write_features, lambda series: series.event_layers.main),
    "unrolled-events.gpkg": _if_any(write_features, lambda series: series.event_layers.unrolled),
    **{name: COMPARISON_FILES[name] for name in ("zones.gpkg", "unrolled-zones.gpkg")},
    "unrolled-sheets.gpkg": _UNROLLED_SHEETS,
    "sheets.gpkg": _if_any(write_features, lambda series: series.map.outlines()),
    **_MISSING,
    "rate.npz": COMPARISON_FILES["deformation.npz"],
    "summary.json": write_summary,
}
TRACK_FILES: Files = {
    "report.html": Page(track_page),
    "displacement.laz": COMPARISON_FILES["deformation.laz"],
    "displacement.gpkg": _if_any(_write_arrows, lambda result: result.arrows.main),
    "unrolled-displacement.gpkg": _if_any(_write_arrows, lambda result: result.arrows.unrolled),
    **_MISSING,
    "displacement.npz": COMPARISON_FILES["deformation.npz"],
    "summary.json": write_summary,
}
SAMPLE_FILES: Files = {
    "points.html": Page(samples_page),
    "points.gpkg": lambda samples, path: write_features(samples.features, path),
    "points.csv": lambda samples, path: write_table(samples.table, path),
    "history.csv": lambda samples, path: write_table(samples.history, path),
    "agreement.csv": _if_any(write_table, lambda samples: samples.agreement),
}
PROFILE_FILES: Files = {
    "sections.html": Page(profiles_page),
    "sections.csv": lambda profiles, path: write_table(profiles.table, path),
    "sections.dxf": lambda profiles, path: write_dxf(profiles.lines, path),
    "convergence.csv": _if_any(write_table, lambda profiles: profiles.convergence),
}
EXPORT_FILES: Files = {
    "surface.tif": COMPARISON_FILES["deformation.tif"],
    "surface-unrolled.tif": _UNROLLED_MAP,
    "surface.ply": lambda export, path: write_mesh(export.mesh, export.surface.site.reference, path),
    "surface.3dm": lambda export, path: write_nurbs(
        {name: each.spline[0] for name, each in export.sheets.items()}, export.surface.site.reference, path
    ),
}


AREA_FILES: Files = {
    "areas.csv": _if_any(write_table, _area_table),
    "areas.gpkg": _if_any(write_features, named_area_layer),
}
CHAINAGE_FILES: Files = {
    "chainage.gpkg": _if_any(write_features, lambda result: chainage_layers(result).main),
    "unrolled-chainage.gpkg": _if_any(write_features, lambda result: chainage_layers(result).unrolled),
}
POINT_FILES: Files = {
    name: _if_any(write, lambda result: result.samples) for name, write in SAMPLE_FILES.items() if name != "points.html"
}
SECTION_FILES: Files = {name: _if_any(write, lambda result: result.profiles) for name, write in PROFILE_FILES.items()}


def optional_files(settings: Settings, folder: PathLike | None) -> Files:
    """The files of the options that were given, and those that the last run into the folder had, so that they go.

    Others are left alone, since a user's own files may well have such names.
    """
    last = _last_summary(folder)
    had_chainage = last and (chainage := last.get("chainage")) and chainage.get("stated")
    cuts = settings.line or settings.stations is not None or settings.every
    wanted = (
        (AREA_FILES, settings.areas or (last and last.get("named_areas"))),
        (CHAINAGE_FILES, settings.centreline or settings.start_chainage is not None or had_chainage),
        (POINT_FILES, settings.points or (last and "measured_points" in last)),
        (SECTION_FILES, cuts or (last and "sections" in last)),
    )
    return {name: write for files, given in wanted if given for name, write in files.items()}


def _last_summary(folder: PathLike | None) -> Judged | None:
    """It may be that of another command or of an older version, so any key may be missing."""
    with suppress(OSError, ValueError, TypeError):
        last: Judged | None = (
            json.loads((Path(folder) / "summary.json").read_text(encoding="utf-8")) if folder else None
        )
        return last if isinstance(last, dict) else None
    return None


def surface_fit_files(project: Mapping[str, str] | None) -> Files:
    return {"report.html": Page(partial(surface_page, brief=Brief(Project(**project or {})))), **SURFACE_FILES}


def pair_name(kind: str, date: datetime, unrolled: bool) -> str:
    return f"{kind}/{epoch_stem(date)}{'-unrolled' * unrolled}.tif"


def surface_files(dates: Sequence[datetime], shelf: Shelved, folder: PathLike | None) -> Files:
    """The settings of a series, and each epoch's surface and step unless they were read from that very place."""
    names = [f"surfaces/{epoch_stem(each)}.npz" for each in dates] + [_step_name(each) for each in dates[1:]]
    files: dict[str, Any] = {f"surfaces/{SETTINGS_FILE}": lambda series, path: write_settings(series.settings, path)}
    for name, file in zip(names, [*shelf.surfaces, *shelf.steps]):
        if not _is_there(file, name, folder):
            files[name] = partial(lambda file, _, path: shutil.copyfile(file, path), file)
    return files


def pairs_to_write(
    dates: Sequence[datetime], shelf: Shelved, folder: PathLike | None
) -> Iterator[tuple[str, int, bool]]:
    """The kind, the place and the layout of each pair's map, apart from those of saved steps that are in the folder."""
    for at, (date, file) in enumerate(zip(dates[1:], shelf.steps)):
        known = _is_there(file, _step_name(date), folder)
        for kind in ("baseline", "previous"):
            if not (folder and known and (Path(folder) / pair_name(kind, date, False)).is_file()):
                yield from ((kind, at, unrolled) for unrolled in (False, True))


def epoch_files(dates: Sequence[datetime], shelf: Shelved, folder: PathLike | None) -> Files:
    """With the map of each later epoch against the baseline, and against the one before."""

    def write(kind: str, at: int, unrolled: bool, series: Series, path: Path) -> None:
        if not unrolled or series.rasters.unrolled:
            write_raster(series.pair_raster(kind, at, unrolled), path)

    maps = pairs_to_write(dates, shelf, folder)
    return {
        **surface_files(dates, shelf, folder),
        **{pair_name(kind, dates[at + 1], flat): partial(write, kind, at, flat) for kind, at, flat in maps},
    }


def _step_name(date: datetime) -> str:
    return f"surfaces/{STEPS_FOLDER}/{epoch_stem(date)}.npz"


def _is_there(file: Path, name: str, folder: PathLike | None) -> bool:
    return bool(folder and file.resolve() == (Path(folder) / name).resolve())


def write_parameterized(cloud: Cloud, site: Site, path: Path, progress: Progress) -> None:
    """The cloud's points that lie on a sheet, with u, v and offset in metres and its number."""
    ownership = ownership_of(cloud, site)

    def chunks() -> Iterator[Points]:
        for done, chunk in enumerate(cloud.points.chunks):
            progress(done / len(cloud.points.chunks))
            xyz = cloud.points[chunk]
            owner = ownership(xyz)
            projected, inside = np.zeros(xyz.shape), np.zeros(len(owner), dtype=bool)
            for k, frame in enumerate(site.frames):
                own = np.flatnonzero(owner == k)
                projected[:, own] = frame.project(xyz[:, own])
                inside[own] = frame.domain.contains(*projected[:2, own])
            values = dict(zip(("u", "v", "offset"), projected[:, inside]))
            values["sheet"] = (owner[inside] + 1).astype(np.uint16)
            yield Points(xyz.T[inside], values, cloud.reference, min(cloud.source.steps))

    centre = site.frames[0].origin
    reach = (
        np.linalg.norm(each.origin - centre) + np.linalg.norm(each.domain.origin) + 2 * np.hypot(*each.domain.extent)
        for each in site.frames
    )
    write_las_chunks(chunks(), centre, float(max(reach)), path)


def write_aligned_scan(
    file: CloudFile, alignment: Alignment | None, site: Site, progress: Progress, path: Path
) -> None:
    """All points of a later scan's file, in the coordinates of the earlier."""
    if alignment:
        turn = rotation_of(alignment.matrix).as_matrix()
        write_moved(file, Move(alignment.applied, turn, alignment.point[0], site.reference), path, progress.polling)


def aligned_files(dates: Sequence[datetime], files: Mapping[int, CloudFile], progress: Progress) -> Files:
    """The later epochs of a series that have these places, in the coordinates of the baseline."""

    def write(at: int, series: Series, path: Path) -> None:
        datum = series.baseline[at - 1].datum
        write_aligned_scan(files[at], datum.alignment if datum else None, series.site, progress, path)

    return {f"aligned/{epoch_stem(dates[at])}.laz": partial(write, at) for at in files}
