"""PTX files: one or more scans as text, each under ten lines that hold its size and its pose."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from .delimited import open_text
from .precision import decimal_step
from .reader import CHUNK_POINTS, Chunk, Reader, scanner_position


def open_ptx(path: Path, stated: Reference | None) -> Reader:
    """A ray that hit nothing is stored as 0 0 0."""
    viewpoints: list[Array] = []
    steps = np.zeros(3)

    def chunks() -> Iterator[Chunk]:
        with open_text(path) as stream:
            lines, size = (each.replace(",", ".") for each in stream if each.strip(" \t\r\n\x1a")), path.stat().st_size
            for station, first in enumerate(lines):
                count, place, matrix = _header([first, *itertools.islice(lines, 9)], path.name, station)
                for start in range(0, count, CHUNK_POINTS):
                    batch = list(itertools.islice(lines, wanted := min(CHUNK_POINTS, count - start)))
                    local = _points(batch, wanted, path.name, station)
                    hit = local.any(axis=1)
                    xyz = np.where(hit, (local @ matrix[:3, :3] + matrix[3, :3]).T, np.nan)
                    if hit.any() and len(viewpoints) <= station:
                        steps[:] = np.maximum(steps, decimal_step(local[hit][:1000].T))
                        viewpoints.extend(scanner_position(place, matrix[:3, :3], xyz))
                    done, stations = stream.buffer.tell() / size, np.full(len(local), station)
                    yield Chunk(xyz, done, stations=stations, attributes=partial(_attributes, batch))

    return Reader(chunks(), stated or Reference(), steps, viewpoints)


def _header(lines: list[str], name: str, station: int) -> tuple[int, Array, Array]:
    """The number of points, the scanner's position, and the matrix that takes rows of points to the site."""
    try:
        count, place = int(lines[0]) * int(lines[1]), np.array(lines[2].split(), dtype=float).reshape(3)
        matrix = np.array([each.split() for each in lines[6:]], dtype=float).reshape(4, 4)
    except (ValueError, IndexError) as error:
        raise SplineDeformError(
            f"{name} cannot be read as PTX: the header of scan {station + 1} is damaged."
        ) from error
    if abs(np.linalg.det(matrix[:3, :3])) < 0.5:
        raise SplineDeformError(f"{name}: the matrix of scan {station + 1} is not a rotation.")
    return count, place, matrix


def _attributes(batch: list[str]) -> dict[str, Array]:
    """A ray that hit nothing may lack its colour."""
    columns = itertools.zip_longest(*(each.split()[3:] for each in batch), fillvalue="0")
    return {
        name: np.array(each, dtype=np.float32) for name, each in zip(("intensity", "red", "green", "blue"), columns)
    }


def _points(batch: list[str], count: int, name: str, station: int) -> Array:
    if len(batch) < count:
        raise SplineDeformError(f"{name} is truncated: scan {station + 1} has fewer points than its header counts.")
    try:
        return np.loadtxt(batch, usecols=(0, 1, 2), ndmin=2)
    except ValueError as error:
        raise SplineDeformError(f"{name}: a line of scan {station + 1} lacks a number for x, y or z.") from error
