"""Chunks of points that can be read again and again, and spill to disk."""

from __future__ import annotations

import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from .arrays import Array
from .errors import SplineDeformError

MEMORY_BYTES = 100_000_000


class _Spool(tempfile.SpooledTemporaryFile):
    def __del__(self) -> None:
        self.close()


class Store:
    """Numbered chunks of float64 triples, each of shape (3, n) and built up in any number of pieces.

    What exceeds `memory` bytes goes to a temporary file, which vanishes with the store.
    """

    def __init__(self, memory: int = MEMORY_BYTES) -> None:
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._file = _Spool(memory, prefix="splinedeform-")
        self._lock = threading.Lock()

    def append(self, chunk: int, points: Array) -> None:
        """Add points to a chunk."""
        if points.size == 0:
            return
        data = np.ascontiguousarray(points, dtype=np.float64)
        with self._lock:
            self._pieces[chunk].append((self._file.seek(0, 2), data.shape[1]))
            try:
                self._file.write(data.data.cast("B"))
            except OSError as error:
                raise SplineDeformError(
                    f"Cannot keep the points in {tempfile.gettempdir()}: {error.strerror}. "
                    "Free some space there, or point TMPDIR at a larger disk."
                ) from error

    def view(self, chunks: Iterable[int]) -> Store:
        """The same store with only those of these chunks that it has."""
        part = Store.__new__(Store)
        part._file, part._lock = self._file, self._lock
        part._pieces = {chunk: self._pieces[chunk] for chunk in chunks if chunk in self._pieces}
        return part

    def split(self) -> list[Store]:
        """A view of each chunk, in order."""
        return [self.view([chunk]) for chunk in self.chunks]

    @property
    def whole(self) -> Array:
        """All points in one array."""
        chunks = [self[chunk] for chunk in self.chunks]
        return chunks[0] if len(chunks) == 1 else np.concatenate(chunks, axis=1)

    @property
    def count(self) -> int:
        """The number of points."""
        return sum(count for pieces in self._pieces.values() for _, count in pieces)

    @property
    def chunks(self) -> list[int]:
        """The numbers of the chunks that hold points, in order."""
        return sorted(self._pieces)

    def __getitem__(self, chunk: int) -> Array:
        pieces = []
        with self._lock:
            for position, count in self._pieces[chunk]:
                self._file.seek(position)
                pieces.append(np.frombuffer(self._file.read(24 * count)).reshape(3, count))
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)

    def __reduce__(self) -> tuple[Callable[..., Store], tuple[dict[int, Array]]]:
        """Travel to another process with the points of these chunks only, since it cannot read the file."""
        return _holding, ({chunk: self[chunk] for chunk in self.chunks},)


def _holding(chunks: Mapping[int, Array]) -> Store:
    store = Store()
    for chunk, points in chunks.items():
        store.append(chunk, points)
    return store
