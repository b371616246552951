"""What the readers of all point formats deliver."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Optional

from ..arrays import Array
from ..cloud import Reference

CHUNK_POINTS = 500_000

#: Coordinates in the file's units, shape (3, n); their classes if the format has any; the share of the file read.
Chunk = tuple[Array, Optional[Array], float]


@dataclass(frozen=True, eq=False)
class Reader:
    """An opened file. `resolution` is the step of its heights in its own units, or 0 if they are not rounded."""

    chunks: Iterator[Chunk]
    reference: Reference
    resolution: float = 0.0
