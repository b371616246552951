"""A raster's heights through the GDAL that comes with QGIS."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

from ...core.base.arrays import Array
from ...core.io.rasters import GDAL_OPTIONS, Band, unreadable


def gdal_band(path: Path) -> Band:
    def checked(call: Callable[..., Any], *arguments: object) -> Any:
        """GDAL raises an error or returns nothing, as any plugin may have set it."""
        try:
            result = call(*arguments)
        except RuntimeError as error:
            raise unreadable(path, error) from error
        if result is None:
            raise unreadable(path, gdal.GetLastErrorMsg())
        return result

    def read(*window: int) -> Array:
        band = file.GetRasterBand(1)
        return np.where(
            checked(band.GetMaskBand().ReadAsArray, *window), checked(band.ReadAsArray, *window).astype(float), np.nan
        )

    try:
        for name, value in GDAL_OPTIONS.items():
            gdal.SetThreadLocalConfigOption(name, value)
        file = checked(gdal.Open, str(path))
        placed = file.RasterXSize, file.RasterYSize, file.GetGeoTransform(), file.GetProjection()
    finally:
        for name in GDAL_OPTIONS:
            gdal.SetThreadLocalConfigOption(name, None)
    first = checked(file.GetRasterBand, 1)
    values = first.GetScale() or 1, first.GetOffset() or 0, first.GetUnitType()
    picture = first.GetColorInterpretation() in (gdal.GCI_RedBand, gdal.GCI_PaletteIndex)
    return Band(*placed, *values, "Float" not in gdal.GetDataTypeName(first.DataType), picture, read)
