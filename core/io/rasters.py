"""A raster of heights, a DEM, as the points at the centres of its pixels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from .bands import Band, BandOpener
from .crs import names_heights, require_same_system
from .fills import RIMS, Fill, Storage, fills_in
from .labels import in_force, reference_from_text
from .layers import file_and_layer
from .reader import CHUNK_POINTS, Chunk, Reader
from .units import metres_per

MOST_PIXELS = 400_000_000
#: Heights that mean "no value" even where a file does not say so, and the size beyond which any does.
VOIDS, HIGHEST = (-9999, -10000, -32767, -32768, -99999), 1e6
#: Programs that merely show a raster write these beside it.
CACHES = ".aux.xml", ".ovr", ".aux", "-wal", "-shm"
FILLED = "filled with"


@dataclass(frozen=True, eq=False)
class Window:
    """The `corners` of the box in plan, in metres, outside which a raster is not needed: that of the epoch `name`."""

    corners: Array
    reference: Reference
    name: str


@dataclass(frozen=True, eq=False)
class _Pixels:
    """The part of a band from the `left` column and the `top` row to those before the `right` and the `bottom`."""

    band: Band
    left: int
    top: int
    right: int
    bottom: int

    @property
    def count(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)

    def strips(self, margin: int = 0) -> Iterator[tuple[range, Array, slice]]:
        """Some rows at a time: their numbers, their stored values with a `margin` of rows, and their place in those."""
        columns = self.right - self.left
        for first in range(self.top, self.bottom, rows := max(32, CHUNK_POINTS // columns)) if self.count else ():
            own = range(first, min(first + rows, self.bottom))
            start, stop = max(own.start - margin, self.top), min(own.stop + margin, self.bottom)
            values = self.band.read(self.left, start, columns, stop - start)
            values[np.abs(values * self.band.scale + self.band.offset) > HIGHEST] = np.nan
            yield own, values, slice(own.start - start, own.stop - start)

    def fills(self, storage: Storage, name: str, progress: Progress) -> list[Fill]:
        def strips() -> Iterator[tuple[Array, tuple[bool, bool]]]:
            for rows, values, _ in self.strips():
                progress()
                yield values, (rows.start == self.top, rows.stop == self.bottom)

        return fills_in(strips(), storage, name)

    def are_all_zero(self) -> bool:
        return not any(np.nan_to_num(values).any() for _, values, _ in self.strips())


def open_raster(
    path: Path, stated: Reference | None, opener: BandOpener, window: Window | None, tiled: bool, progress: Progress
) -> Reader:
    """If the raster is `tiled`, this is one tile of several. `progress` is only given chances to cancel."""
    band = opener(path)
    reference = _reference(band, stated, path.name)
    pixels, files = _Pixels(band, *_pixels_in(window, band, reference, path.name)), _files(path, band, opener)
    unit, size = _height_unit(band, reference, stated, path.name), band.width * band.height
    if pixels.count > MOST_PIXELS:
        raise SplineDeformError(
            f"{path.name} has {pixels.count:,} pixels, and the limit is {MOST_PIXELS:,}. Clip it first."
        )

    def fills() -> list[Fill]:
        """A part that is all zeros has no rim to judge by, so the rest of the raster is asked."""
        whole = _Pixels(band, 0, 0, band.width, band.height) if size <= MOST_PIXELS else pixels
        metres, pixel = unit * abs(band.scale), np.linalg.norm(band.matrix[:, 1]) * reference.horizontal_unit
        storage = Storage(metres, float(band.whole_numbers), float(pixel / metres), band.has_nodata)
        if not pixels.are_all_zero():
            return pixels.fills(storage, path.name, progress)
        return [Fill(0.0)] if tiled and whole.are_all_zero() else whole.fills(storage, path.name, progress)

    def chunks() -> Iterator[Chunk]:
        found = fills() if pixels.count else []
        for rows, values, own in pixels.strips(RIMS[-1] if found else 0):
            stored = np.where(np.isin(values[own], VOIDS), np.nan, values[own]).ravel()
            heights = (stored * band.scale + band.offset) * unit / abs(reference.vertical_unit)
            row, column = np.indices(values[own].shape).reshape(2, -1) + np.array([[rows.start], [pixels.left]]) + 0.5
            plan = band.matrix[:, :1] + band.matrix[:, 1:] @ [column, row]
            unusable = {f"{FILLED} {each.value:.10g}": each.pixels(values)[own].ravel() for each in found}
            yield Chunk(
                np.array([*plan, heights]), (rows.stop - pixels.top) / (pixels.bottom - pixels.top), unusable=unusable
            )

    steps = np.array([0, 0, abs(band.scale * unit / reference.vertical_unit) * band.whole_numbers])
    return Reader(chunks(), reference, steps, kind="dem", skipped=size - pixels.count, files=files)


def _files(path: Path, band: Band, opener: BandOpener, known: frozenset[Path] = frozenset()) -> list[Path]:
    """The raster's file, and after it all others on which its heights depend, such as the tiles of a virtual raster."""
    own = file_and_layer(path)[0]
    files = [own]
    for name in band.files:
        if (file := Path(name)).resolve() in known | {own.resolve()} or name.lower().endswith(CACHES):
            continue
        if not file.is_file():
            raise SplineDeformError(
                f"{path.name} lists a tile that is not a file on this computer ({name}). Download or unpack it first."
            )
        files += (
            _files(file, opener(file), opener, known | {own.resolve()}) if file.suffix.lower() == ".vrt" else [file]
        )
    return files


def raster_window(path: Path, stated: Reference | None, opener: BandOpener) -> Window:
    """The box of a whole raster, without reading its pixels."""
    band = opener(path)
    reference = _reference(band, stated, path.name)
    corners = band.matrix @ [[1, 1, 1, 1], [0, 0, band.width, band.width], [0, band.height, 0, band.height]]
    return Window(
        np.array([corners.min(axis=1), corners.max(axis=1)]) * reference.horizontal_unit, reference, path.name
    )


def _reference(band: Band, stated: Reference | None, name: str) -> Reference:
    if band.picture:
        raise SplineDeformError(f"{name} is a picture in colours, and not a raster of heights.")
    if tuple(band.transform) == (0, 1, 0, 0, 0, 1):
        raise SplineDeformError(f"{name} is not georeferenced: nothing says where its pixels lie.")
    return in_force(stated, lambda: reference_from_text(band.wkt, name) if band.wkt else Reference())


def _height_unit(band: Band, reference: Reference, stated: Reference | None, name: str) -> float:
    """Metres in a unit of the heights. The band's own outranks that of the file's system.

    Heights that the user stated outrank the band's, unless that is one in which no system is, such as centimetres.
    """
    metres, named = metres_per(band.unit, reference.vertical_unit), band.unit.strip().lower()
    if named in ("", "unknown", "unspecified", "none") or (stated and names_heights(stated) and (metres or 1) > 0.3):
        return abs(reference.vertical_unit)
    if not metres:
        raise SplineDeformError(
            f"{name} has values in {band.unit!r}, which is no unit of height. If that label is wrong, state a system "
            "with heights, such as --crs EPSG:25832+7837."
        )
    return metres


def _pixels_in(window: Window | None, band: Band, reference: Reference, name: str) -> list[int]:
    """The first column and row, and those beyond the last."""
    if window is None:
        return [0, 0, band.width, band.height]
    require_same_system(window.reference, reference, window.name, name)
    (west, south), (east, north) = window.corners / reference.horizontal_unit
    corners = np.array([[west, west, east, east], [south, north, south, north]])
    places = np.linalg.solve(band.matrix[:, 1:], corners - band.matrix[:, :1])
    ends = np.floor(places.min(axis=1)), np.ceil(places.max(axis=1))
    return np.clip(ends, 0, [band.width, band.height]).astype(int).ravel().tolist()
