"""The band of heights in a raster file, as GDAL describes it. Outside QGIS, rasterio opens it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from .layers import chosen_layer, file_and_layer

#: GDAL reports the height datum of an older GeoTIFF only if asked.
GDAL_OPTIONS = {"GTIFF_REPORT_COMPD_CS": "YES"}


@dataclass(frozen=True, eq=False)
class Band:
    """`transform` is the geotransform, from the pixels' corners, and `files` are those that GDAL reads for the raster.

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
    has_nodata: bool
    files: Sequence[str]
    read: Callable[[int, int, int, int], Array]

    @property
    def matrix(self) -> Array:
        """From (1, column, row) to x and y."""
        return np.reshape(self.transform, (2, 3))


BandOpener = Callable[[Path], Band]


def unreadable(path: Path, error: object) -> SplineDeformError:
    return SplineDeformError(
        f"{path.name} is not a point cloud of a known type, a mesh, or a raster that GDAL can read ({error})."
    )


def dataset_name(path: Path, driver: str, bands: int, subdatasets: Sequence[str]) -> str:
    """GDAL's name for the raster that a path means, from what its file holds."""
    file, layer = file_and_layer(path)
    if subdatasets and (layer or not bands):
        return subdatasets[chosen_layer(path, [each.rpartition(":")[2].strip('/"') for each in subdatasets], "rasters")]
    return f"{driver}:{file}:{layer}" if layer else str(file)


def unmasked(values: Array, nodata: float | None, masks: Sequence[Array]) -> Array:
    """The values, with NaN where they are `nodata` or a mask is 0. GDAL itself heeds only one of these at a time."""
    result = values.astype(float)
    if nodata is not None:
        result[np.isclose(result, nodata, rtol=1e-7 * (values.dtype == np.float32), atol=0)] = np.nan
    for mask in masks:
        result[mask == 0] = np.nan
    return result


def rasterio_band(path: Path) -> Band:
    import rasterio
    from rasterio.enums import ColorInterp
    from rasterio.errors import NotGeoreferencedWarning, RasterioError

    def read(column: int, row: int, columns: int, rows: int) -> Array:
        window = (row, row + rows), (column, column + columns)
        try:
            with rasterio.open(name) as file:
                alphas = (k for k, each in enumerate(file.colorinterp[1:], 2) if each == ColorInterp.alpha)
                masks = [file.read_masks(1, window=window), *(file.read(k, window=window) for k in alphas)]
                return unmasked(file.read(1, window=window), file.nodata, masks)
        except RasterioError as error:
            raise unreadable(path, error.__cause__ or error) from error

    try:
        with rasterio.Env(**GDAL_OPTIONS), warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(file_and_layer(path)[0]) as file:
                name = dataset_name(path, file.driver, file.count, file.subdatasets)
            with rasterio.open(name) as file:
                placed = file.width, file.height, file.transform.to_gdal(), file.crs.to_wkt() if file.crs else ""
                values = file.scales[0], file.offsets[0], file.units[0] or "", "int" in file.dtypes[0]
                picture = file.colorinterp[0] in (ColorInterp.red, ColorInterp.palette)
                return Band(*placed, *values, picture, file.nodata is not None, file.files, read)
    except (RasterioError, IndexError) as error:
        raise unreadable(path, error) from error
