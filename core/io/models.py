"""The triangles in the files of CAD and modelling programs: OBJ, STL, PLY and DXF. Their units are not known."""

from __future__ import annotations

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from .faces import triangles_of
from .layers import chosen_layer, chosen_layers, file_and_layer
from .precision import require_exact
from .reader import optional_library

#: The entities of a drawing that only a CAD program can turn into triangles, besides all kinds of SURFACE.
_MODELLED = {"3DSOLID", "BODY", "REGION", "ACAD_PROXY_ENTITY"}


def obj_triangles(path: Path) -> Array:
    """The faces of the whole file, or of the object or group that the path names.

    The libraries misplace relative indices and fill in concave faces, and only four statements matter.
    """
    file, wanted = file_and_layer(path)
    text = re.sub(r"\\\r?\n", " ", file.read_text(encoding="utf-8-sig", errors="replace"))
    vertices: list[list[str]] = []
    faces: list[list[int]] = []
    names: dict[str, set[str]] = {"o": set(), "g": set()}
    named: dict[str, list[list[int]]] = defaultdict(list)
    for key, *words in filter(None, (line.partition("#")[0].split() for line in text.splitlines())):
        if key == "v":
            vertices.append(words[:3])
        elif key in names:
            names[key] = {" ".join(words), *words} if key == "g" else {" ".join(words)}
        elif key == "f":
            faces.append([k + len(vertices) if k < 0 else k - 1 for k in (int(x.partition("/")[0]) for x in words)])
            for name in sorted(names["o"] | names["g"]) if wanted else ():
                named[name].append(faces[-1])
    if wanted:
        faces = list(named.values())[chosen_layer(path, list(named), "objects")]
    corners = triangles_of(np.array(vertices, dtype=float).reshape(len(vertices), 3), faces)
    require_exact(corners, path.name, text)
    return corners


def stl_triangles(path: Path) -> Array:
    trimesh, data = optional_library("trimesh", f"Reading {path.name}"), path.read_bytes()
    binary = len(data) == 84 + 50 * int.from_bytes(data[80:84], "little")
    text = "" if binary else data.decode("ascii", "ignore")
    mesh = trimesh.load(io.BytesIO(data if binary else text.encode()), file_type="stl", process=False, force="mesh")
    corners = np.array(mesh.triangles, dtype=float).reshape(-1, 3, 3)
    require_exact(corners, path.name, text, binary)
    return corners


def ply_triangles(path: Path) -> Array:
    file = optional_library("plyfile", f"Reading {path.name}").PlyData.read(str(path), mmap=False)
    vertices, faces = np.column_stack([file["vertex"][axis] for axis in "xyz"]), file["face"].data
    numbers = faces["vertex_indices" if "vertex_indices" in faces.dtype.names else "vertex_index"]
    corners = triangles_of(vertices.astype(float), numbers)
    text = path.read_text(encoding="ascii", errors="ignore") if file.text else ""
    require_exact(corners, path.name, text, vertices.dtype == np.float32)
    return corners


def dxf_triangles(path: Path) -> Array:
    """The 3D faces and the meshes on one layer of the model space, with those in blocks."""
    ezdxf, (file, wanted) = optional_library("ezdxf", f"Reading {path.name}"), file_and_layer(path)
    builder = optional_library("ezdxf.render", f"Reading {path.name}").MeshBuilder
    vertices: list[Any] = []
    layers: dict[str, list[list[int]]] = defaultdict(list)
    modelled = set()
    for entity, layer in _entities(ezdxf.readfile(file).modelspace(), "0"):
        kind = entity.dxftype()
        if kind == "3DFACE":
            own = entity.wcs_vertices()
            faces = [range(len(own))]
        elif kind == "MESH" or (kind == "POLYLINE" and (entity.is_poly_face_mesh or entity.is_polygon_mesh)):
            mesh = builder.from_mesh(entity) if kind == "MESH" else builder.from_polyface(entity)
            own, faces = mesh.vertices, mesh.faces
        else:
            modelled |= {layer} if kind in _MODELLED or kind.endswith("SURFACE") else set()
            continue
        layers[layer] += [[len(vertices) + k for k in face] for face in faces]
        vertices += [tuple(each) for each in own]
    names = sorted({*layers, *modelled})
    if not (names or wanted):
        return np.zeros((0, 3, 3))
    chosen = [names[k] for k in chosen_layers(path, names, "layers with surfaces")]
    if modelled.intersection(chosen):
        raise SplineDeformError(
            f"{path.name} holds solids or surfaces that only a CAD program can read. Convert them to 3D faces or a "
            "mesh, or export them as OBJ or LandXML."
        )
    corners = triangles_of(np.array(vertices), (face for name in chosen for face in layers[name]))
    require_exact(corners, path.name)
    return corners


def _entities(entities: Iterable[Any], inherited: str) -> Iterator[tuple[Any, str]]:
    """Each entity in world coordinates, with its layer. In a block, the layer 0 stands for that of the insert."""
    for entity in entities:
        layer = entity.dxf.layer if entity.dxf.is_supported("layer") else "0"
        layer = inherited if layer == "0" else layer
        if entity.dxftype() == "INSERT":
            for insert in entity.multi_insert() if entity.mcount > 1 else [entity]:
                yield from _entities(insert.virtual_entities(), layer)
        else:
            yield entity, layer
