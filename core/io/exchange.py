"""E57 and PLY files, through optional libraries. Both formats are in metres, unless the user states a system."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from pyproj.exceptions import CRSError
from scipy.spatial.transform import Rotation

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from .labels import in_force, reference_from_text
from .reader import CHUNK_POINTS, Chunk, Reader, optional_library, scanner_position


def open_e57(path: Path, stated: Reference | None) -> Reader:
    """All scans of the file, each moved by its own pose. A scan is held in memory whole."""
    with _opened_e57(path) as file:
        reference = in_force(stated, lambda: _declared(file.root, path.name))
        step = max((_step(file.get_header(index)) for index in range(file.scan_count)), default=0.0)
    units = reference.units / (np.abs(stated.units) if stated else 1)
    viewpoints: list[Array] = []

    def chunks() -> Iterator[Chunk]:
        with _opened_e57(path) as file:
            for index in range(file.scan_count):
                header = file.get_header(index)
                rotation, place = _pose(header.node)
                xyz = (np.eye(3) if rotation is None else rotation) @ _local_points(file, index) + place[:, None]
                if rotation is not None and place.any():
                    viewpoints.extend(each / units for each in scanner_position(place, rotation, xyz))
                whole = cache(partial(_e57_attributes, file, index))
                for at in (slice(start, start + CHUNK_POINTS) for start in range(0, xyz.shape[1], CHUNK_POINTS)):
                    part, done = xyz[:, at] / units[:, None], (index + 1) / file.scan_count
                    yield Chunk(
                        part, done, stations=np.full(part.shape[1], index), attributes=partial(_part, whole, at)
                    )

    return Reader(chunks(), reference, step / np.abs(units), viewpoints)


@contextmanager
def _opened_e57(path: Path) -> Iterator[Any]:
    pye57 = optional_library("pye57", f"Reading {path.name}")
    try:
        with pye57.E57(str(path)) as file:
            yield file
    except Exception as error:  # the library raises plain exceptions as well as its own
        cause = str(error).strip().partition("\n")[0]
        raise SplineDeformError(f"{path.name} cannot be read as E57: it is truncated or damaged ({cause}).") from error


def _declared(root: Any, name: str) -> Reference:
    """The projected system that the file names. Coordinates are never degrees, so such a label only places the site."""
    text = root["coordinateMetadata"].value().strip() if root.isDefined("coordinateMetadata") else ""
    try:
        return reference_from_text(text, name) if ":" in text or "[" in text else Reference()
    except (CRSError, SplineDeformError):
        return Reference()


def _step(header: Any) -> float:
    """The step of coordinates that are stored as scaled integers."""
    prototype = optional_library("pye57", "Reading E57").libe57.StructureNode(header.points.prototype())
    fields = (
        each for each in ("cartesianX", "cartesianY", "cartesianZ", "sphericalRange") if each in header.point_fields
    )
    return max((float(getattr(prototype[each], "scale", float)()) for each in fields), default=0.0)


def _pose(scan: Any) -> tuple[Array | None, Array]:
    """The rotation matrix and the translation. With a missing or all-zero rotation, that is no scanner's position."""

    def parts(kind: str, names: str) -> Array:
        known = scan.isDefined("pose") and scan["pose"].isDefined(kind)
        return np.array([scan["pose"][kind][each].value() if known else 0 for each in names], dtype=float)

    quaternion = parts("rotation", "xyzw")
    return Rotation.from_quat(quaternion).as_matrix() if quaternion.any() else None, parts("translation", "xyz")


def _local_points(file: Any, index: int) -> Array:
    """The points as the scanner saw them, and NaN for each that it marked as invalid or left at its origin."""
    count = file.get_header(index).point_count
    xyz = np.full((3, count), np.nan)
    scan = file.read_scan(index, transform=False, ignore_missing_fields=True) if count else {}
    if "cartesianX" in scan:
        xyz[:, : len(scan["cartesianX"])] = [scan[f"cartesian{axis}"] for axis in "XYZ"]
    elif scan:
        reach, turn, rise = (scan[f"spherical{each}"] for each in ("Range", "Azimuth", "Elevation"))
        xyz[:, : len(reach)] = reach * [np.cos(rise) * np.cos(turn), np.cos(rise) * np.sin(turn), np.sin(rise)]
    xyz[:, ~xyz.any(axis=0)] = np.nan
    return xyz


def _e57_attributes(file: Any, index: int) -> dict[str, Array]:
    """The intensity and the colour of the same points, in the same order."""
    scan = file.read_scan(index, intensity=True, colors=True, transform=False, ignore_missing_fields=True)
    names = {"intensity": "intensity", "colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}
    count = file.get_header(index).point_count
    return {name: np.pad(scan[key], (0, count - len(scan[key]))) for key, name in names.items() if key in scan}


def _part(attributes: Callable[[], Mapping[str, Array]], at: slice) -> dict[str, Array]:
    return {name: each[at] for name, each in attributes().items()}


def open_ply(path: Path, stated: Reference | None) -> Reader:
    """The vertices of a cloud."""
    plyfile = optional_library("plyfile", f"Reading {path.name}")
    try:
        vertices = plyfile.PlyData.read(str(path))["vertex"]
        columns = [vertices[axis] for axis in "xyz"]
    except (plyfile.PlyParseError, KeyError, ValueError) as error:
        raise SplineDeformError(
            f"{path.name} cannot be read as PLY: it is damaged or has no x, y and z ({error})."
        ) from error

    def others() -> dict[str, Array]:
        names = (name for name in vertices.data.dtype.names if name not in ("x", "y", "z"))
        return {name: vertices[name] for name in names if vertices[name].dtype.kind in "iuf"}

    def chunks() -> Iterator[Chunk]:
        for start in range(0, vertices.count, CHUNK_POINTS):
            at = slice(start, start + CHUNK_POINTS)
            xyz = np.array([each[at] for each in columns], dtype=float)
            yield Chunk(xyz, (start + xyz.shape[1]) / vertices.count, attributes=partial(_part, others, at))

    return Reader(chunks(), stated or Reference(), np.zeros(3))
