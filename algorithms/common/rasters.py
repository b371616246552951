"""A raster's heights through the GDAL that comes with QGIS, with what the user has set on its layer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import QgsProviderRegistry, QgsRasterLayer

from ...core.base.arrays import Array
from ...core.base.errors import SplineDeformError
from ...core.io.bands import GDAL_OPTIONS, Band, dataset_name, unmasked, unreadable
from ...core.io.layers import file_and_layer


@contextmanager
def gdal_options(options: Mapping[str, str]) -> Iterator[None]:
    """They hold for this thread alone."""
    try:
        for name, value in options.items():
            gdal.SetThreadLocalConfigOption(name, value)
        yield
    finally:
        for name in options:
            gdal.SetThreadLocalConfigOption(name, None)


def raster_path(source: str) -> str:
    """The path of a raster that QGIS names as GPKG:file:table, or in another way of GDAL's."""
    parts = QgsProviderRegistry.instance().decodeUri("gdal", source)
    return f"{parts['path']}:{parts['layerName']}" if parts.get("layerName") else source


@dataclass(frozen=True)
class GdalBand:
    """Opens the band with this `number`. Values in the `hidden` ranges are void, and its `nodata` value may not be."""

    number: int = 1
    hidden: tuple[tuple[float, float], ...] = ()
    nodata: bool = True

    @property
    def is_plain(self) -> bool:
        """Whether it reads what the file alone would give."""
        return self == GdalBand()

    @classmethod
    def of(cls, layer: QgsRasterLayer) -> GdalBand:
        """The band that the layer takes its heights from or shows, without the values that it hides."""
        provider, renderer, heights = layer.dataProvider(), layer.renderer(), layer.elevationProperties()
        if heights.isEnabled() and (heights.zScale(), heights.zOffset()) != (1, 0):
            raise SplineDeformError(
                f"The layer {layer.name()} has a scale or an offset among its elevation properties, which may be for "
                "show or a correction. Reset them, and make any correction with the raster calculator."
            )
        shown = renderer.usesBands() if renderer else []
        number = heights.bandNumber() if heights.isEnabled() else shown[0] if len(shown) == 1 else 1
        hidden = [(each.min(), each.max()) for each in provider.userNoDataValues(number)]
        if shown == [number] and (clear := renderer.rasterTransparency()):
            hidden += [(x.min, x.max) for x in clear.transparentSingleValuePixelList() if x.opacity == 0]
        return cls(
            number, tuple(hidden), provider.useSourceNoDataValue(number) or not provider.sourceHasNoDataValue(number)
        )

    def __call__(self, path: Path) -> Band:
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
            bands = [file.GetRasterBand(k + 1) for k in range(file.RasterCount)]
            masks = [each for each in bands[1:] if each.GetColorInterpretation() == gdal.GCI_AlphaBand]
            masks += [band.GetMaskBand()] * (band.GetMaskFlags() != gdal.GMF_NODATA)
            values, *masks = (checked(each.ReadAsArray, *window) for each in (band, *masks))
            for low, high in self.hidden:  # an open end is NaN
                scaled = values * scale + offset
                masks.append((scaled < low - 1e-7 * abs(low)) | (scaled > high + 1e-7 * abs(high)))
            return unmasked(values, nodata if self.nodata else None, masks)

        with gdal_options(GDAL_OPTIONS):
            file = checked(gdal.Open, str(file_and_layer(path)[0]))
            held = file.GetDriver().ShortName, file.RasterCount, [name for name, _ in file.GetSubDatasets()]
            file = checked(gdal.Open, dataset_name(path, *held))
            placed = file.RasterXSize, file.RasterYSize, file.GetGeoTransform(), file.GetProjection()
        band = checked(file.GetRasterBand, min(self.number, file.RasterCount))
        scale, offset, nodata = float(band.GetScale() or 1), float(band.GetOffset() or 0), band.GetNoDataValue()
        values = scale, offset, band.GetUnitType(), "Float" not in gdal.GetDataTypeName(band.DataType)
        picture = file.GetRasterBand(1).GetColorInterpretation() in (gdal.GCI_RedBand, gdal.GCI_PaletteIndex)
        return Band(*placed, *values, picture, nodata is not None or bool(self.hidden), file.GetFileList() or [], read)
