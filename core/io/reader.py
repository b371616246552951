"""What the readers of all point formats deliver."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError

CHUNK_POINTS = 500_000


class Chunk(NamedTuple):
    """Coordinates in the file's units, shape (3, n), and the share of the file read.

    If the format has them, `classes` and `stations` give each point's class and the number of its station.
    """

    xyz: Array
    done: float
    classes: Array | None = None
    stations: Array | None = None


@dataclass(frozen=True, eq=False)
class Reader:
    """An opened file. `steps` are those to which it rounds x, y and z, in its own units.

    `viewpoints` holds the scanner's positions that the file states, once its chunks have been read.
    """

    chunks: Iterator[Chunk]
    reference: Reference
    steps: Array
    viewpoints: list[Array] = field(default_factory=list)


def rounding_steps(xyz: Array) -> Array:
    """The last decimal that some coordinates use, or the step of their number type."""
    known = xyz[:, np.isfinite(xyz).all(axis=0)][:, :1000]
    steps = [10.0**-digits for digits in range(1, 7)]
    decimal = next((step for step in steps if np.allclose(known / step, np.rint(known / step), rtol=0, atol=0.01)), 0.0)
    return np.maximum(decimal, np.spacing(np.abs(known).max(axis=1, initial=0))).astype(float)


def optional_library(name: str, purpose: str) -> ModuleType:
    """Import a library that only some users need."""
    try:
        return import_module(name)
    except ImportError as error:
        raise SplineDeformError(
            f"{purpose} needs the Python package {name}. Add it with: python -m pip install {name}"
        ) from error
