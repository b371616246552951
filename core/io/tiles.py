"""The files that make up one epoch: a single cloud, a folder of tiles, or a virtual point cloud."""

from __future__ import annotations

import json
import os
import zipfile
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from ..base.errors import SplineDeformError
from .layers import file_and_layer

#: In a folder, only the first group that occurs counts, so that a readme beside the tiles is no tile.
GROUPS = (
    (".las", ".laz"),
    (".e57",),
    (".ptx",),
    (".ply",),
    (".xyz", ".pts"),
    (".tif", ".tiff"),
    (".csv", ".txt", ".asc"),
)
INDEXES = ".vpc", ".vpz"
_WITHOUT_LAYERS = {*(each for group in GROUPS for each in group), *INDEXES, ".stl", ".npz", ".vrt", ".ini"}


def require_file(path: Path) -> None:
    """The path may also name a layer, if its file can have several."""
    path, layer = file_and_layer(path)
    if layer and ((path.is_dir() and path.suffix.lower() != ".gdb") or path.suffix.lower() in _WITHOUT_LAYERS):
        raise SplineDeformError(f"{path.name} has no layers, so leave out the name {layer!r}.")
    if not path.exists():
        raise SplineDeformError(f"{path} does not exist.")
    if not os.access(path, os.R_OK):
        raise SplineDeformError(f"{path} may not be read.")
    if path.is_file() and path.stat().st_size == 0:
        raise SplineDeformError(f"{path.name} is empty.")


def tiles_of(path: Path) -> list[Path]:
    require_file(path)
    tiles = _in_folder(path) if path.is_dir() else _in_index(path) if path.suffix.lower() in INDEXES else [path]
    for each in tiles:
        require_file(each)
    return tiles


def _in_folder(folder: Path) -> list[Path]:
    files = sorted(each for each in folder.iterdir() if each.is_file() and not each.name.startswith("."))
    # QGIS leaves an indexed copy beside each tile that it has shown.
    copies = {f"{each.stem}.copc.laz".lower() for each in files if each.suffix.lower() in GROUPS[0]}
    for group in GROUPS:
        if tiles := [each for each in files if each.suffix.lower() in group and each.name.lower() not in copies]:
            return tiles
    raise SplineDeformError(f"The folder {folder} holds no point clouds.")


def _unzipped(index: Path) -> bytes:
    with zipfile.ZipFile(index) as archive:
        return archive.read(next(each for each in archive.namelist() if each.lower().endswith(".vpc")))


def _in_index(index: Path) -> list[Path]:
    try:
        features = json.loads(_unzipped(index) if index.suffix.lower() == ".vpz" else index.read_bytes())["features"]
        links = [str((each["assets"].get("data") or next(iter(each["assets"].values())))["href"]) for each in features]
    except (ValueError, KeyError, TypeError, AttributeError, StopIteration, zipfile.BadZipFile) as error:
        raise SplineDeformError(f"{index.name} is not a virtual point cloud, or is damaged.") from error
    if not links:
        raise SplineDeformError(f"{index.name} lists no tiles.")
    if remote := [each for each in links if "://" in each and not each.startswith("file:")]:
        raise SplineDeformError(
            f"{index.name} lists a tile that is not on this computer ({remote[0]}). Download the tiles first."
        )
    return [index.parent / (url2pathname(urlparse(each).path) if each.startswith("file:") else each) for each in links]
