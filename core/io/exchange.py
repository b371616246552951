"""E57 and PLY files, through optional libraries. Both formats are in metres, unless the user states a system."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from .reader import CHUNK_POINTS, Chunk, Reader, optional_library, rounding_steps


def open_e57(path: Path, stated: Reference | None) -> Reader:
    """All scans of the file, each moved by its own pose. A scan is held in memory whole."""
    pye57 = optional_library("pye57", f"Reading {path.name}")
    viewpoints: list[Array] = []

    def chunks() -> Iterator[Chunk]:
        try:
            with pye57.E57(str(path)) as file:
                for index in range(file.scan_count):
                    scan = file.read_scan(index, ignore_missing_fields=True)
                    viewpoints.extend(_station(file.get_header(index), scan))
                    for start in range(0, len(scan["cartesianX"]), CHUNK_POINTS):
                        xyz = np.array(
                            [scan[f"cartesian{axis}"][start : start + CHUNK_POINTS] for axis in "XYZ"], dtype=float
                        )
                        xyz = xyz[:, np.isfinite(xyz).all(axis=0)]
                        yield Chunk(xyz, (index + 1) / file.scan_count, stations=np.full(xyz.shape[1], index))
        except Exception as error:  # the library raises plain exceptions as well as its own
            cause = str(error).strip().partition("\n")[0]
            raise SplineDeformError(
                f"{path.name} cannot be read as E57: it is truncated or damaged ({cause})."
            ) from error

    return Reader(chunks(), stated or Reference(), np.zeros(3), viewpoints)


def _station(header: Any, scan: dict[str, Array]) -> list[Array]:
    """The place of a scan's pose, if a scanner stood there. Merged exports have none, or one that only shifts them."""
    points = np.array([scan[f"cartesian{axis}"][::10] for axis in "XYZ"], dtype=float)
    points = points[:, np.isfinite(points).all(axis=0)]
    if not (header.has_pose() and points.size and np.any(header.translation)):
        return []
    place, extent = np.asarray(header.translation, dtype=float), np.linalg.norm(np.ptp(points, axis=1))
    return [place] if np.linalg.norm(place - np.median(points, axis=1)) <= 3 * extent else []


def open_ply(path: Path, stated: Reference | None) -> Reader:
    """The vertices of a cloud or mesh."""
    plyfile = optional_library("plyfile", f"Reading {path.name}")
    try:
        vertices = plyfile.PlyData.read(str(path))["vertex"]
        columns = [vertices[axis] for axis in "xyz"]
    except (plyfile.PlyParseError, KeyError, ValueError) as error:
        raise SplineDeformError(
            f"{path.name} cannot be read as PLY: it is damaged or has no x, y and z ({error})."
        ) from error

    def chunks() -> Iterator[Chunk]:
        for start in range(0, vertices.count, CHUNK_POINTS):
            xyz = np.array([each[start : start + CHUNK_POINTS] for each in columns], dtype=float)
            yield Chunk(xyz[:, np.isfinite(xyz).all(axis=0)], (start + xyz.shape[1]) / vertices.count)

    return Reader(chunks(), stated or Reference(), rounding_steps(np.array([each[:1000] for each in columns])))
