"""A raster's heights through the GDAL that comes with QGIS."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from osgeo import gdal

from ...core.base.arrays import Array
from ...core.io.rasters import GDAL_OPTIONS, Band, unreadable


def gdal_band(path: Path) -> Band:
    def read(*window: int) -> Array:
        try:
            with gdal.ExceptionMgr(), gdal.Open(str(path)) as file:
                band = file.GetRasterBand(1)
                return np.where(
                    band.GetMaskBand().ReadAsArray(*window), band.ReadAsArray(*window).astype(float), np.nan
                )
        except RuntimeError as error:
            raise unreadable(path, error) from error

    try:
        with gdal.ExceptionMgr(), gdal.config_options(GDAL_OPTIONS), gdal.Open(str(path)) as file:
            band = file.GetRasterBand(1)
            placed = file.RasterXSize, file.RasterYSize, file.GetGeoTransform(), file.GetProjection()
            values = band.GetScale() or 1, band.GetOffset() or 0, band.GetUnitType()
            picture = band.GetColorInterpretation() in (gdal.GCI_RedBand, gdal.GCI_PaletteIndex)
            return Band(*placed, *values, "Float" not in gdal.GetDataTypeName(band.DataType), picture, read)
    except RuntimeError as error:
        raise unreadable(path, error) from error
