"""Sites, surfaces and results as versioned .npz files without pickles."""

from __future__ import annotations

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference, Source
from ..base.errors import SplineDeformError
from ..epochs.shape import Cells, SheetSurface
from ..epochs.stations import Stations
from ..epochs.surface import Surface
from ..frames.curved import CurvedBase
from ..frames.frame import SheetFrame
from ..frames.plane import PlaneBase
from ..monitoring.record import Record, SheetRecord
from ..selection.search import Candidate, Selection
from ..sites.facets import Facets, spacing_for
from ..sites.finding import site_of_one
from ..sites.site import Site
from ..splines.basis import Basis
from ..splines.grid import Grid
from ..splines.surface import SplineSurface
from .migration import migrated
from .tiles import require_file

FORMAT_VERSION = 6
_COUNTS = "points", "outside", "repeated", "rejected"
_DATES = "dates", "surveyed"
_FACETS = "centres", "normals", "radius", "count", "areas", "spacing"
DAMAGE = OSError, EOFError, ValueError, LookupError, TypeError, NotImplementedError, zipfile.BadZipFile, zlib.error
Arrays = Mapping[str, Array]


def save(item: Site | Surface | Record, path: str | Path) -> None:
    """Write a site, a surface or the record of a result."""
    site = item if isinstance(item, Site) else item.site
    header: dict[str, Any] = {"format": "splinedeform", "version": FORMAT_VERSION, "sheets": []}
    arrays: dict[str, Any] = _facet_arrays("site_facets", site.facets, site.owner) if site.facets else {}
    if isinstance(item, Surface):
        header["surface"] = {"source": asdict(item.source), "points": item.points, "on_no_sheet": item.on_no_sheet}
        header["surface"] |= {"stations": item.stations.count, "station_misfit": item.stations.misfit}
        header["surface"] |= {"station_distortion": item.stations.distortion, "station_overlap": item.stations.overlap}
        arrays |= _facet_arrays("facets", item.facets, item.owner) | {"pose": item.pose, "viewpoints": item.viewpoints}
        arrays |= {f"sheet{site.number(name)}_cell_misfit": each for name, each in item.stations.offsets.items()}
    if isinstance(item, Record):
        header["result"] = {"names": item.names, "verdicts": item.verdicts, "settings": item.settings}
        header["result"] |= {key: [each.isoformat() for each in getattr(item, key) or ()] or None for key in _DATES}
    for number, (name, frame) in enumerate(site.sheets.items(), 1):
        entry, own = _stored_sheet(frame, None if isinstance(item, Site) else item.sheets.get(name))
        header["sheets"].append(entry)
        arrays |= {f"sheet{number}_{key}": each for key, each in own.items()}
    with Path(path).open("wb") as stream:
        np.savez(stream, header=np.array(json.dumps(header)), **arrays)


def load(path: str | Path) -> Site | Surface | Record:
    """A saved site, surface or result, of this or any earlier format."""
    path = Path(path)
    require_file(path)
    if path.is_dir() or path.suffix.lower() in (".tif", ".tiff", ".gpkg"):
        raise SplineDeformError(f"{path.name} is a folder or a map. Name the .npz file that was saved with it.")
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            header = json.loads(str(file["header"]))
            if header["version"] > FORMAT_VERSION:
                raise SplineDeformError(
                    f"{path.name} was saved by a newer SplineDeform (format {header['version']}; this one reads up "
                    f"to {FORMAT_VERSION}). Update SplineDeform."
                )
            return _item(*migrated(header, file))
    except DAMAGE as error:
        raise SplineDeformError(
            f"{path.name} is damaged, or is not a file that SplineDeform saved. Make it again from its scans."
        ) from error


def glance(path: Path) -> tuple[str, bool]:
    """Without loading it: a fingerprint of a saved surface's content, and whether an alignment has moved it."""
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            moved = "pose" in file and not np.array_equal(file["pose"], np.eye(4))
        with zipfile.ZipFile(path) as archive:
            return " ".join(f"{each.CRC:x}" for each in archive.infolist()), moved
    except DAMAGE:
        return "", False  # loading it names the fault


def record_beside(raster: Path) -> Path:
    """Where the record of a deformation or rate map is kept."""
    return raster.with_suffix(".npz")


def _stored_sheet(
    frame: SheetFrame, part: SheetSurface | SheetRecord | None
) -> tuple[dict[str, Any], dict[str, Array]]:
    """One sheet's entry in the header, and its arrays."""
    plain = {
        name: getattr(frame, name)
        for name in ("name", "kind", "cell", "ground", "sign", "reason", "selection", "guessed")
    }
    entry: dict[str, Any] = {"frame": plain | {"domain": asdict(frame.domain), "reference": asdict(frame.reference)}}
    arrays = {"origin": frame.origin}
    if isinstance(frame.base, PlaneBase):
        arrays["axes"] = frame.base.axes
    else:
        arrays |= spline_arrays("base", frame.base.surface) | {"seeds": frame.base.seeds}
    if isinstance(part, SheetSurface):
        entry["surface"] = {name: int(getattr(part, name)) for name in _COUNTS} | {"selection": asdict(part.selection)}
        arrays |= spline_arrays("shape", part.spline)
        arrays |= {f"cell_{each.name}": getattr(part.cells, each.name) for each in fields(Cells)}
    if isinstance(part, SheetRecord):
        for epoch, spline in enumerate(part.splines):
            arrays |= spline_arrays(f"shape{epoch}", spline)
        arrays |= {"deformation": part.changes[:, 0], "lod95": part.changes[:, 1], "counted": part.counted}
        arrays |= {} if part.rate is None else {"rate": part.rate[0], "rate_lod95": part.rate[1]}
        arrays |= {} if part.vectors is None else {"vectors": part.vectors[0], "vectors_lod95": part.vectors[1]}
        arrays |= {} if part.lengths is None else {"counted_lengths": part.lengths}
    return entry, arrays


def _facet_arrays(name: str, facets: Facets, owner: Array) -> dict[str, Array]:
    """Their sheets are stored by number, with 0 for none."""
    arrays = {f"{name}_{each}": np.asarray(getattr(facets, each)) for each in _FACETS}
    return arrays | {f"{name}_sheet": (owner + 1).astype(np.uint16)}


def _facets(name: str, file: Arrays) -> tuple[Facets, Array]:
    centres, normals, radius, count, areas, spacing = (file[f"{name}_{each}"] for each in _FACETS)
    return Facets(centres, normals, radius, count, areas, float(spacing)), file[f"{name}_sheet"].astype(int) - 1


def spline_arrays(name: str, spline: SplineSurface) -> dict[str, Array]:
    along_u, along_v = spline.bases
    return {
        f"{name}_knots_u": along_u.knots,
        f"{name}_knots_v": along_v.knots,
        f"{name}_control_points": spline.control_points,
    }


def spline_from(name: str, file: Arrays, periodic: bool) -> SplineSurface:
    bases = Basis(file[f"{name}_knots_u"]), Basis(file[f"{name}_knots_v"], periodic=periodic)
    spline = SplineSurface(bases, file[f"{name}_control_points"])
    if spline.control_points.shape[:2] != (bases[0].size, bases[1].size):
        raise ValueError("knots and control points disagree")
    return spline


def _tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(each) if isinstance(each, list) else each for name, each in values.items()}


def _item(header: dict[str, Any], file: Arrays) -> Site | Surface | Record:
    entries = {f"sheet{number}": each for number, each in enumerate(header["sheets"], 1)}
    frames = [_frame(each["frame"], key, file) for key, each in entries.items()]
    if "site_facets_sheet" in file:
        site = Site({each.name: each for each in frames}, *_facets("site_facets", file))
    else:
        site = site_of_one(frames[0])
    keys = dict(zip(entries, site.frames))
    if "result" in header:
        names = header["result"]["names"]
        dates, surveyed = (
            [datetime.fromisoformat(each) for each in header["result"].get(key) or ()] or None for key in _DATES
        )
        more = header["result"]["verdicts"], header["result"]["settings"]
        records = {
            frame.name: _record(key, file, frame, len(names)) for key, frame in keys.items() if f"{key}_lod95" in file
        }
        return Record(site, names, dates, records, *more, surveyed)
    if "surface" not in header:
        return site
    source = Source(**_tuples(header["surface"]["source"]))
    surfaces = {
        frame.name: _surface(entries[key]["surface"], key, file, frame, source)
        for key, frame in keys.items()
        if "surface" in entries[key]
    }
    facets, owner = _facets("facets", file) if "facets_sheet" in file else _facets_of_cells(*surfaces.values())
    site = site if site.facets else replace(site, facets=facets, owner=owner)
    entry = header["surface"]
    offsets = {frame.name: file[f"{key}_cell_misfit"] for key, frame in keys.items() if f"{key}_cell_misfit" in file}
    stations = Stations(
        entry["stations"], entry["station_misfit"], offsets, entry["station_distortion"], entry["station_overlap"]
    )
    counts = entry["points"], entry["on_no_sheet"]
    return Surface(site, surfaces, facets, owner, source, *counts, stations, file["pose"], file["viewpoints"])


def _facets_of_cells(surface: SheetSurface) -> tuple[Facets, Array]:
    """A surface of format 1 has no facets, so its cells stand in for its points."""
    points = surface.place_of(np.flatnonzero(surface.cells.count))[:3].T
    facets = Facets.of(points, spacing_for(points, surface.points))
    return facets, np.zeros(len(facets), dtype=int)


def _frame(header: dict[str, Any], key: str, file: Arrays) -> SheetFrame:
    domain, reference = Grid(**_tuples(header["domain"])), Reference(**header["reference"])
    base = (
        PlaneBase(file[f"{key}_axes"])
        if f"{key}_axes" in file
        else CurvedBase(spline_from(f"{key}_base", file, domain.periodic), file[f"{key}_seeds"])
    )
    plain: dict[str, Any] = header | {"domain": domain, "reference": reference}
    return SheetFrame(**plain, origin=file[f"{key}_origin"], base=base)


def _surface(header: dict[str, Any], key: str, file: Arrays, frame: SheetFrame, source: Source) -> SheetSurface:
    arrays = {each.name: file[f"{key}_cell_{each.name}"] for each in fields(Cells)}
    if any(each.shape != frame.grid.shape for each in arrays.values()):
        raise ValueError("cells and grid disagree")
    candidates = tuple(Candidate(**_tuples(each)) for each in header["selection"]["candidates"])
    selection = Selection(**{**header["selection"], "candidates": candidates})
    spline = spline_from(f"{key}_shape", file, frame.domain.periodic)
    return SheetSurface(frame, spline, Cells(**arrays), selection, source, *(header[name] for name in _COUNTS))


def _record(key: str, file: Arrays, frame: SheetFrame, epochs: int) -> SheetRecord:
    changes = np.stack([file[f"{key}_deformation"], file[f"{key}_lod95"]], axis=1)
    counted = file[f"{key}_counted"]
    if not changes.shape == counted.shape == (epochs - 1, 2, *frame.grid.shape):
        raise ValueError("changes and grid disagree")
    splines = [spline_from(f"{key}_shape{epoch}", file, frame.domain.periodic) for epoch in range(epochs)]
    rate, vectors = (
        np.array([file[name], file[f"{name}_lod95"]]) if name in file else None
        for name in (f"{key}_rate", f"{key}_vectors")
    )
    return SheetRecord(frame, splines, changes, counted, rate, vectors, file.get(f"{key}_counted_lengths"))
