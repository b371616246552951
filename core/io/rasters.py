"""A raster of heights, a DEM, as the points at the centres of its pixels."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from .crs import reference_from_text, require_same_system
from .delimited import UNITS
from .reader import CHUNK_POINTS, Chunk, Reader

MOST_PIXELS = 400_000_000
#: Heights that mean "no value" even where a file does not say so, and the size beyond which any does.
VOIDS, HIGHEST = (-9999, -32767, -32768, -99999), 1e6
#: GDAL reports the height datum of an older GeoTIFF only if asked.
GDAL_OPTIONS = {"GTIFF_REPORT_COMPD_CS": "YES"}


@dataclass(frozen=True, eq=False)
class Band:
    """The first band of a raster as GDAL describes it. `transform` is its geotransform, from the pixels' corners.

    `read` takes the first column and row and the numbers of both, and gives the values with NaN for none.
    """

    width: int
    height: int
    transform: tuple[float, ...]
    wkt: str
    scale: float
    offset: float
    unit: str
    whole_numbers: bool
    picture: bool
    read: Callable[[int, int, int, int], Array]

    @property
    def matrix(self) -> Array:
        """From (1, column, row) to x and y."""
        return np.reshape(self.transform, (2, 3))


BandOpener = Callable[[Path], Band]


@dataclass(frozen=True, eq=False)
class Window:
    """The `corners` of the box in plan, in metres, outside which a raster is not needed: that of the epoch `name`."""

    corners: Array
    reference: Reference
    name: str


def unreadable(path: Path, error: object) -> SplineDeformError:
    return SplineDeformError(
        f"{path.name} is not a point cloud of a known type, a mesh, or a raster that GDAL can read ({error})."
    )


def rasterio_band(path: Path) -> Band:
    import rasterio
    from rasterio.enums import ColorInterp
    from rasterio.errors import NotGeoreferencedWarning, RasterioError

    def read(column: int, row: int, columns: int, rows: int) -> Array:
        try:
            with rasterio.open(path) as file:
                values = file.read(1, window=((row, row + rows), (column, column + columns)), masked=True)
        except RasterioError as error:
            raise unreadable(path, error) from error
        return values.astype(float).filled(np.nan)

    try:
        with rasterio.Env(**GDAL_OPTIONS), warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(path) as file:
                placed = file.width, file.height, file.transform.to_gdal(), file.crs.to_wkt() if file.crs else ""
                values = file.scales[0], file.offsets[0], file.units[0] or "", "int" in file.dtypes[0]
                return Band(*placed, *values, file.colorinterp[0] in (ColorInterp.red, ColorInterp.palette), read)
    except (RasterioError, IndexError) as error:
        raise unreadable(path, error) from error


def open_raster(path: Path, stated: Reference | None, opener: BandOpener, window: Window | None) -> Reader:
    band = opener(path)
    reference = _reference(band, stated, path.name)
    left, top, right, bottom = _pixels_in(window, band, reference, path.name)
    columns, factor = right - left, _height_unit(band, reference, path.name) / reference.vertical_unit
    if (pixels := columns * (bottom - top)) > MOST_PIXELS:
        raise SplineDeformError(f"{path.name} has {pixels:,} pixels, and the limit is {MOST_PIXELS:,}. Clip it first.")

    def chunks() -> Iterator[Chunk]:
        for first in range(top, bottom, rows := max(1, CHUNK_POINTS // columns)) if pixels else ():
            values = band.read(left, first, columns, min(rows, bottom - first))
            heights = np.where(np.isin(values, VOIDS), np.nan, values).ravel() * band.scale + band.offset
            heights[np.abs(heights) > HIGHEST] = np.nan
            row, column = np.indices(values.shape).reshape(2, -1) + np.array([[first], [left]]) + 0.5
            plan = band.matrix[:, :1] + band.matrix[:, 1:] @ [column, row]
            yield Chunk(np.array([*plan, factor * heights]), (first + len(values) - top) / (bottom - top))

    steps = np.array([0, 0, abs(band.scale) * factor * band.whole_numbers])
    return Reader(chunks(), reference, steps, kind="dem", skipped=band.width * band.height - pixels)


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
    return stated or (reference_from_text(band.wkt, name) if band.wkt else Reference())


def _height_unit(band: Band, reference: Reference, name: str) -> float:
    """The band's own unit outranks that of the coordinate system."""
    unit = "".join(filter(str.isalnum, band.unit.lower()))
    if unit not in ("", "unknown", *UNITS):
        raise SplineDeformError(f"{name} has values in {band.unit!r}, which is no unit of height.")
    return UNITS.get(unit, reference.vertical_unit)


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
