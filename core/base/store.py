"""Chunks of points that can be read again and again, and spill to disk."""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np

from .arrays import Array
from .errors import SplineDeformError

MEMORY_BYTES = 200_000_000


class _Spilled(NamedTuple):
    position: int
    size: int
    shape: tuple[int, ...]
    dtype: np.dtype


class _Pieces:
    """Numbered arrays. Once they exceed `memory` bytes, all go to a temporary file, which vanishes with them."""

    def __init__(self, memory: int) -> None:
        self._room, self._lock = memory, threading.Lock()
        self._spilled: list[_Spilled] = []
        self._held: list[Array] = []

    def add(self, piece: Array) -> int:
        with self._lock:
            self._room -= piece.nbytes
            self._held.append(piece)
            try:
                while self._room < 0 and self._held:
                    self._spill(self._held[0])
                    del self._held[0]
            except OSError as error:
                raise SplineDeformError(
                    f"Cannot keep the points in {tempfile.gettempdir()}: {error.strerror}. "
                    "Free some space there, or point TMPDIR at a larger disk."
                ) from error
            return len(self._spilled) + len(self._held) - 1

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(prefix="splinedeform-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _spill(self, piece: Array) -> None:
        position = self._file.seek(0, 2)
        self._file.write(piece.data.cast("B"))
        self._spilled.append(_Spilled(position, piece.nbytes, piece.shape, piece.dtype))

    def __getitem__(self, number: int) -> Array:
        with self._lock:
            if number >= len(self._spilled):
                return self._held[number - len(self._spilled)]
            position, size, shape, dtype = self._spilled[number]
            self._file.seek(position)
            return np.frombuffer(self._file.read(size), dtype).reshape(shape)


class Store:
    """Numbered chunks, each an array with one column a point and built up in any number of pieces.

    A store takes over the arrays that it is given, and those that it gives back must not be changed.
    """

    def __init__(self, memory: int = MEMORY_BYTES) -> None:
        self._chunks: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._pieces = _Pieces(memory)

    def append(self, chunk: int, points: Array) -> None:
        """Add points to a chunk."""
        if points.size:
            piece = np.ascontiguousarray(points).view()
            piece.flags.writeable = False
            self._chunks[chunk].append((self._pieces.add(piece), piece.shape[1]))

    def view(self, chunks: Iterable[int]) -> Store:
        """The same store with only those of these chunks that it has."""
        part = Store.__new__(Store)
        part._pieces = self._pieces
        part._chunks = {chunk: self._chunks[chunk] for chunk in chunks if chunk in self._chunks}
        return part

    def split(self) -> list[Store]:
        """A view of each chunk, in order."""
        return [self.view([chunk]) for chunk in self.chunks]

    @property
    def whole(self) -> Array:
        """All points in one array."""
        return _joined([self[chunk] for chunk in self.chunks])

    @property
    def count(self) -> int:
        """The number of points."""
        return sum(count for pieces in self._chunks.values() for _, count in pieces)

    @property
    def chunks(self) -> list[int]:
        """The numbers of the chunks that hold points, in order."""
        return sorted(self._chunks)

    def __getitem__(self, chunk: int) -> Array:
        return _joined([self._pieces[number] for number, _ in self._chunks[chunk]])

    def __reduce__(self) -> tuple[Callable[..., Store], tuple[dict[int, Array]]]:
        """Travel to another process with the points of these chunks only, since it cannot read the file."""
        return _holding, ({chunk: self[chunk] for chunk in self.chunks},)


def _joined(pieces: list[Array]) -> Array:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)


def _holding(chunks: Mapping[int, Array]) -> Store:
    store = Store()
    for chunk, points in chunks.items():
        store.append(chunk, points)
    return store
