"""The checksum of an input, over all files that belong to it."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ..base.progress import Progress
from .layers import file_and_layer
from .tiles import INDEXES, tiles_of

#: These files say what the one with the same stem holds, or where it lies.
_SIDECARS = {".shp": (".dbf", ".prj"), **dict.fromkeys((".tif", ".tiff", ".asc"), (".tfw", ".prj", ".npz"))}


def checksum(path: Path, progress: Progress) -> str:
    """The SHA-256 of the bytes of its files, one after the other. Of a single file, that is its own."""
    digest = hashlib.sha256()
    for each in _files_of(file_and_layer(path)[0]):
        with each.open("rb") as stream:
            while block := stream.read(1 << 23):
                progress()
                digest.update(block)
    return digest.hexdigest()


def _files_of(path: Path) -> list[Path]:
    """A folder stands for the saved files in it, or else for its tiles."""
    if path.is_dir() and path.suffix.lower() == ".gdb":
        return sorted(path.glob("*.gdbtable"))
    if path.is_dir() or path.suffix.lower() in INDEXES:
        return sorted(path.glob("*.npz")) or tiles_of(path)
    return [path, *filter(Path.is_file, (path.with_suffix(each) for each in _SIDECARS.get(path.suffix.lower(), ())))]
