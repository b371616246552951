"""A file of triangles as a design, or as the points of a survey."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference, Source
from ..base.errors import SplineDeformError
from ..references.mesh import Mesh
from .crs import require_same_system
from .labels import in_force
from .landxml import LandXml
from .layers import file_and_layer, suffix_of
from .models import dxf_triangles, obj_triangles, ply_triangles, stl_triangles
from .reader import Chunk, Reader

MESHES = ".obj", ".stl", ".dxf", ".xml", ".landxml"
#: A mesh that stands for a survey is read as so many points.
POINTS = 400_000
_MODELS: dict[str, Callable[[Path], Array]] = {
    ".obj": obj_triangles,
    ".stl": stl_triangles,
    ".ply": ply_triangles,
    ".dxf": dxf_triangles,
}


def is_mesh(path: Path) -> bool:
    file, suffix = file_and_layer(path)[0], suffix_of(path)
    return file.is_file() and (suffix in MESHES or (suffix == ".ply" and _has_faces(file)))


def _has_faces(path: Path) -> bool:
    with path.open("rb") as stream:
        return bool(re.search(rb"element face +0*[1-9]", stream.read(10_000).partition(b"end_header")[0]))


def read_mesh(path: Path, scan: Reference, scan_name: str, stated: Reference | None = None) -> Mesh:
    """A file that names no units has those of the scan. A `stated` system replaces the file's own."""
    corners, reference = _in_metres(path, stated, scan)
    if reference != Reference():  # a design has heights, whatever the scan has
        ours, theirs = (replace(each, vertical_unit=abs(each.vertical_unit)) for each in (scan, reference))
        require_same_system(ours, theirs, scan_name, path.name)
    checksum = hashlib.sha256(file_and_layer(path)[0].read_bytes()).hexdigest()
    return Mesh(corners, Source(path.name, sha256=checksum, kind="design"))


def open_mesh(path: Path, stated: Reference | None) -> Reader:
    """Points spread evenly over the triangles."""
    corners, reference = _in_metres(path, stated, Reference())
    mesh = Mesh(corners, Source(path.name))
    chosen = np.random.default_rng(0).choice(len(corners), POINTS, p=mesh.areas / mesh.areas.sum())
    points = mesh.points_on(chosen) / reference.units
    return Reader(iter([Chunk(points.T.copy(), 1.0)]), reference, np.zeros(3), kind="mesh")


def _in_metres(path: Path, stated: Reference | None, beside: Reference) -> tuple[Array, Reference]:
    """The corners, with z up, and their coordinate system. Without one, they are on the grid that they lie `beside`."""
    try:
        if model := _MODELS.get(suffix_of(path)):
            reference = stated or Reference()
            corners = model(path) * np.abs(in_force(stated, lambda: beside).units)
        else:
            file = LandXml(path)
            reference = in_force(stated, file.reference)
            corners = file.triangles() * file.units(in_force(reference, lambda: beside) if reference.wkt else beside)
    except SplineDeformError:
        raise
    except Exception as error:  # the libraries raise whatever their parsers run into
        raise SplineDeformError(
            f"{path.name} cannot be read as a mesh: it is damaged or cut short ({error})."
        ) from error
    corners = corners[np.isfinite(corners).all(axis=(1, 2))]
    corners = corners[Mesh(corners, Source(path.name)).areas > 0]
    if not len(corners):
        raise SplineDeformError(
            f"{path.name} has no triangles. Export the design as a mesh, as 3D faces or as a LandXML TIN surface."
        )
    return corners, reference
