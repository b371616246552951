"""Designs as triangles: OBJ, STL and PLY through trimesh, and the surfaces of LandXML."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference, Source
from ..base.errors import SplineDeformError
from ..references.mesh import Mesh
from .crs import reference_from_text, require_same_system
from .reader import Chunk, Reader, optional_library

MESHES = ".obj", ".stl", ".xml", ".landxml"
#: A mesh that stands for a survey is read as so many points.
POINTS = 400_000
#: A design whose single precision is coarser than this, in metres, is not exact.
COARSEST = 0.002
_LANDXML_UNITS = {"millimeter": 1e-3, "centimeter": 1e-2, "meter": 1.0, "kilometer": 1e3}
_LANDXML_UNITS |= {"inch": 0.0254, "foot": 0.3048, "USSurveyFoot": 1200 / 3937}


def is_mesh(path: Path) -> bool:
    suffix = path.suffix.lower()
    return path.is_file() and (suffix in MESHES or (suffix == ".ply" and _heads(path, rb"element face +0*[1-9]")))


def _heads(path: Path, pattern: bytes) -> bool:
    with path.open("rb") as stream:
        return bool(re.search(pattern, stream.read(10_000).partition(b"end_header")[0]))


def read_mesh(path: Path, scan: Reference, scan_name: str, relabelled: bool = False) -> Mesh:
    """A file that names no units has those of the scan. One that is `relabelled` is taken to be in its system."""
    corners, reference, units = _triangles(path)
    if reference.wkt and not relabelled:
        require_same_system(scan, reference, scan_name, path.name)
    source = Source(path.name, sha256=hashlib.sha256(path.read_bytes()).hexdigest(), kind="design")
    return Mesh(corners * (scan.units if units is None else units), source)


def open_mesh(path: Path, stated: Reference | None) -> Reader:
    """Points spread evenly over the triangles."""
    corners, reference, units = _triangles(path)
    reference = stated or reference
    mesh = Mesh(corners * (1 if units is None else units / reference.units), Source(path.name))
    chosen = np.random.default_rng(0).choice(len(corners), POINTS, p=mesh.areas / mesh.areas.sum())
    return Reader(iter([Chunk(mesh.points_on(chosen).T.copy(), 1.0)]), reference, np.zeros(3), kind="mesh")


def _triangles(path: Path) -> tuple[Array, Reference, Array | None]:
    """The corners, the coordinate system, and the metres in a unit of x, y and z if the file states them."""
    landxml = path.suffix.lower().endswith("xml")
    library = optional_library("defusedxml.ElementTree" if landxml else "trimesh", f"Reading {path.name}")
    try:
        found = (
            _landxml(library.parse(path).getroot(), path.name)
            if landxml
            else (_trimesh(library, path), Reference(), None)
        )
    except SplineDeformError:
        raise
    except Exception as error:  # the libraries raise whatever their parsers run into
        raise SplineDeformError(
            f"{path.name} cannot be read as a mesh: it is damaged or cut short ({error})."
        ) from error
    corners = found[0][np.isfinite(found[0]).all(axis=(1, 2))]
    corners = corners[Mesh(corners, Source(path.name)).areas > 0]
    if not len(corners):
        raise SplineDeformError(f"{path.name} has no triangles. Export the design as a mesh or as a TIN surface.")
    return corners, found[1], found[2]


def _trimesh(trimesh: Any, path: Path) -> Array:
    options = {"file_type": path.suffix.lower()[1:], "process": False, "force": "mesh", "skip_materials": True}
    corners = np.array(trimesh.load(str(path), **options).triangles, dtype=float).reshape(-1, 3, 3)
    binary_stl = path.suffix.lower() == ".stl" and path.stat().st_size == 84 + 50 * len(corners)
    step = np.spacing(np.float32(np.abs(corners).max(initial=0)))
    if step > COARSEST and (binary_stl or _heads(path, rb"property float(32)? x")):
        raise SplineDeformError(
            f"{path.name} stores its coordinates in single precision, which rounds them to {step:.3g} here. Export "
            "the design as OBJ or LandXML."
        )
    return corners


def _landxml(root: Any, name: str) -> tuple[Array, Reference, Array | None]:
    """The visible faces of the file's one surface. A point is written as northing, easting and height."""
    surfaces = [each for each in root.iterfind(".//{*}Surface") if each.find(".//{*}F") is not None]
    if len(surfaces) > 1:
        names = ", ".join(each.get("name", "unnamed") for each in surfaces[:10])
        raise SplineDeformError(
            f"{name} holds {len(surfaces)} surfaces ({names}). Export only the one to compare with."
        )
    corners = []
    for surface in surfaces:
        points = {each.get("id"): each.text.split() for each in surface.iterfind(".//{*}Pnts/{*}P")}
        for face in (each.text.split() for each in surface.iterfind(".//{*}F") if each.get("i") != "1"):
            corners += [[points[face[k]] for k in (0, last - 1, last)] for last in range(2, len(face))]
    system, units = root.find("{*}CoordinateSystem"), root.find("{*}Units/*")
    label = "" if system is None else f"EPSG:{code}" if (code := system.get("epsgCode")) else system.get("ogcWktCode")
    across = None if units is None else _LANDXML_UNITS[units.get("linearUnit")]
    up = across and _LANDXML_UNITS.get(units.get("elevationUnit"), across)
    return (
        np.array(corners, dtype=float).reshape(-1, 3, 3)[..., [1, 0, 2]],
        reference_from_text(label, name) if label else Reference(),
        None if across is None else np.array([across, across, up]),
    )
