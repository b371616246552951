"""Frames, surfaces and results as versioned .npz files without pickles."""

from __future__ import annotations

import json
import zipfile
import zlib
from dataclasses import asdict, fields
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference, Source
from ..base.errors import SplineDeformError
from ..epochs.shape import Cells, Surface
from ..monitoring.record import Record
from ..selection.search import Candidate, Selection
from ..sites.curved import CurvedBase
from ..sites.frame import Frame
from ..sites.plane import PlaneBase
from ..splines.basis import Basis
from ..splines.grid import Grid
from ..splines.surface import SplineSurface
from .tiles import require_file

FORMAT_VERSION = 1
_COUNTS = ("points", "outside", "repeated", "rejected")


def save(item: Frame | Surface | Record, path: str | Path) -> None:
    """Write a frame, a surface or the record of a result."""
    frame = item if isinstance(item, Frame) else item.frame
    header: dict[str, Any] = {
        "format": "splinedeform",
        "version": FORMAT_VERSION,
        "frame": {
            **{name: getattr(frame, name) for name in ("kind", "cell", "ground", "sign", "reason", "selection")},
            "domain": asdict(frame.domain),
            "reference": asdict(frame.reference),
        },
    }
    arrays: dict[str, Any] = {"origin": frame.origin}
    if isinstance(frame.base, PlaneBase):
        arrays["axes"] = frame.base.axes
    else:
        arrays.update(_spline_arrays("base", frame.base.surface), seeds=frame.base.seeds)
    if isinstance(item, Surface):
        header["surface"] = {
            **{name: int(getattr(item, name)) for name in _COUNTS},
            "source": asdict(item.source),
            "selection": asdict(item.selection),
        }
        arrays.update(_spline_arrays("shape", item.spline))
        arrays.update({f"cell_{each.name}": getattr(item.cells, each.name) for each in fields(Cells)})
    if isinstance(item, Record):
        header["result"] = {"names": item.names, "dates": item.dates and [each.isoformat() for each in item.dates]}
        for epoch, spline in enumerate(item.splines):
            arrays.update(_spline_arrays(f"shape{epoch}", spline))
        arrays.update(changes=item.changes, **({} if item.rate is None else {"rate": item.rate}))
    with Path(path).open("wb") as stream:
        np.savez(stream, header=np.array(json.dumps(header)), **arrays)


def load(path: str | Path) -> Frame | Surface | Record:
    """A saved frame, surface or result."""
    path = Path(path)
    require_file(path)
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            header = json.loads(str(file["header"]))
            if header["version"] > FORMAT_VERSION:
                raise SplineDeformError(
                    f"{path.name} was saved by a newer SplineDeform (format {header['version']}; this one reads up "
                    f"to {FORMAT_VERSION}). Update SplineDeform."
                )
            frame = _frame(header["frame"], file)
            if "result" in header:
                return _record(header["result"], file, frame)
            return _surface(header["surface"], file, frame) if "surface" in header else frame
    except (
        OSError,
        EOFError,
        ValueError,
        KeyError,
        TypeError,
        NotImplementedError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise SplineDeformError(
            f"{path.name} is damaged, or is not a file that SplineDeform saved. Make it again from its scans."
        ) from error


def record_beside(raster: Path) -> Path:
    """Where the record of a deformation or rate map is kept."""
    return raster.with_suffix(".npz")


def _spline_arrays(name: str, spline: SplineSurface) -> dict[str, Array]:
    along_u, along_v = spline.bases
    return {
        f"{name}_knots_u": along_u.knots,
        f"{name}_knots_v": along_v.knots,
        f"{name}_control_points": spline.control_points,
    }


def _spline(name: str, file: Any, periodic: bool) -> SplineSurface:
    bases = Basis(file[f"{name}_knots_u"]), Basis(file[f"{name}_knots_v"], periodic=periodic)
    spline = SplineSurface(bases, file[f"{name}_control_points"])
    if spline.control_points.shape[:2] != (bases[0].size, bases[1].size):
        raise ValueError("knots and control points disagree")
    return spline


def _tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(each) if isinstance(each, list) else each for name, each in values.items()}


def _frame(header: dict[str, Any], file: Any) -> Frame:
    domain = Grid(**_tuples(header["domain"]))
    base = (
        PlaneBase(file["axes"]) if "axes" in file else CurvedBase(_spline("base", file, domain.periodic), file["seeds"])
    )
    return Frame(
        **{**header, "domain": domain, "reference": Reference(**header["reference"])}, origin=file["origin"], base=base
    )


def _surface(header: dict[str, Any], file: Any, frame: Frame) -> Surface:
    arrays = {each.name: file[f"cell_{each.name}"] for each in fields(Cells)}
    if any(each.shape != frame.grid.shape for each in arrays.values()):
        raise ValueError("cells and grid disagree")
    candidates = tuple(Candidate(**_tuples(each)) for each in header["selection"]["candidates"])
    selection = Selection(**{**header["selection"], "candidates": candidates})
    spline = _spline("shape", file, frame.domain.periodic)
    return Surface(
        frame,
        spline,
        Cells(**arrays),
        selection,
        Source(**_tuples(header["source"])),
        *(header[name] for name in _COUNTS),
    )


def _record(header: dict[str, Any], file: Any, frame: Frame) -> Record:
    names, changes = header["names"], file["changes"]
    if changes.shape != (len(names) - 1, 2, *frame.grid.shape):
        raise ValueError("changes and grid disagree")
    splines = [_spline(f"shape{epoch}", file, frame.domain.periodic) for epoch in range(len(names))]
    dates = header["dates"] and [datetime.fromisoformat(each) for each in header["dates"]]
    return Record(frame, names, dates, splines, changes, file.get("rate"))
