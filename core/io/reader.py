"""What the readers of all point formats deliver."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.cloud import ALL_POINTS, Reference
from ..base.errors import SplineDeformError
from ..frames.plane import principal_axes
from .precision import decimal_step, true_steps

CHUNK_POINTS = 500_000
#: A scanner stands at least so many metres off the surface that is nearest to it.
STANDOFF = 0.25
NO_PLACE, NO_VALUE = "without coordinates", "without a value"
SELECTIONS = {"scan": ALL_POINTS, "dem": "the centres of the pixels", "mesh": "points spread over the triangles"}


class Chunk(NamedTuple):
    """Coordinates in the file's units, shape (3, n), and the share of the file read.

    A stored point without coordinates has NaN. If the format has them, `classes` and `stations` give each point's
    class and the number of its station, and `unusable` marks those that are not to be used, by the reason. `attributes`
    reads what else the points have, such as their intensity and colour, for a format other than LAS.
    """

    xyz: Array
    done: float
    classes: Array | None = None
    stations: Array | None = None
    unusable: dict[str, Array] | None = None
    attributes: Callable[[], dict[str, Array]] | None = None


@dataclass(frozen=True, eq=False)
class Reader:
    """An opened file. `steps` are those to which it rounds x, y and z, in its own units.

    `viewpoints` holds the scanner's positions that the file states, once its chunks have been read. `kind` is that of
    its `Source`, and `skipped` counts the pixels of a raster that are not read. `files` are those that its checksum
    covers, if there are more than its own.
    """

    chunks: Iterator[Chunk]
    reference: Reference
    steps: Array
    viewpoints: list[Array] = field(default_factory=list)
    kind: str = "scan"
    skipped: int = 0
    files: Sequence[Path] = ()

    @property
    def selection(self) -> str:
        """In words, which points it gives."""
        return SELECTIONS[self.kind]

    @property
    def void(self) -> str:
        """In words, what is wrong with a point that has NaN."""
        return NO_VALUE if self.kind == "dem" else NO_PLACE

    def rounding(self, sample: Array, count: int, stated: Array, units: Array, name: str) -> Array:
        """The arguments and the result are those of `true_steps`. The centres of pixels are exact, however round."""
        if self.kind != "dem":
            return true_steps(sample, count, stated, units, name)
        return np.maximum(stated, [0, 0, decimal_step(sample[:, 2:].T / abs(units[2])) * abs(units[2])])


def scanner_position(place: Array, rotation: Array, xyz: Array) -> list[Array]:
    """The place of a scan's pose, if a scanner stood there. Merged exports have none, or one that only shifts them.

    Such a shift is to a place far away, or to a corner or the middle of the points, where no scanner could see them.
    """
    points = xyz[:, ::10]
    points = points[:, np.isfinite(points).all(axis=0)]
    if not points.size:
        return []
    if np.allclose(rotation, np.eye(3), rtol=0, atol=1e-9) and points.shape[1] > 3:
        near = points.T[np.argsort(np.linalg.norm(points.T - place, axis=1))[: points.shape[1] // 20 + 3]]
        on_the_surface = abs((place - near.mean(axis=0)) @ principal_axes(near)[2]) < STANDOFF
        low, high = np.nanmin(xyz, axis=1), np.nanmax(xyz, axis=1)
        marks = np.array([low, high, (low + high) / 2, np.nanmean(xyz, axis=1)])
        if on_the_surface or np.linalg.norm(marks - place, axis=1).min() < 0.01 or np.all(place < low):
            return []
    extent = np.linalg.norm(np.ptp(points, axis=1))
    return [place] if np.linalg.norm(place - np.median(points, axis=1)) <= 3 * extent else []


def optional_library(name: str, purpose: str) -> ModuleType:
    """Import a library that only some users need."""
    try:
        return import_module(name)
    except ImportError as error:
        name = name.partition(".")[0]
        raise SplineDeformError(
            f"{purpose} needs the Python package {name}. Add it with: python -m pip install {name}"
        ) from error
