"""Writing rasters and vector files outside QGIS. Inside it, QGIS's own GDAL does this work."""

from __future__ import annotations

import html
import io
import warnings
from pathlib import Path

import numpy as np

from ..base.geodata import Features, Raster


def write_raster(raster: Raster, path: Path) -> None:
    """A GeoTIFF with named float32 bands and NaN as nodata."""
    import rasterio
    from rasterio.io import MemoryFile
    from rasterio.transform import Affine

    rows, columns = raster.shape
    transform = Affine(raster.pixel, 0, raster.left, 0, -raster.pixel, raster.top)
    layout = {"width": columns, "height": rows, "count": len(raster.bands), "dtype": "float32", "nodata": np.nan}
    packing = {"compress": "deflate", "zlevel": 1, "predictor": 3, "tiled": True, "interleave": "band"}
    with MemoryFile() as memory:  # GDAL only logs a full disk
        with memory.open(driver="GTiff", crs=raster.wkt or None, transform=transform, **layout, **packing) as file:
            for band, (name, values) in enumerate(raster.bands.items(), 1):
                file.write(values, band)
                file.set_band_description(band, name)
        path.write_bytes(memory.getbuffer())
    with rasterio.open(path) as file:
        lost = raster.wkt and not file.crs
    if lost:  # GeoTIFF keys cannot hold a 3D or derived system, so GDAL looks for one beside the file
        side = f"<PAMDataset><SRS>{html.escape(raster.wkt)}</SRS></PAMDataset>"
        path.with_name(f"{path.name}.aux.xml").write_text(side, encoding="utf-8")


def write_features(features: Features, path: Path) -> None:
    """A GeoPackage with one layer, named like the file."""
    import pyogrio

    geometries, encoded = np.array(features.geometries, dtype=object), io.BytesIO()
    columns = [each.astype(object) if each.dtype.kind == "U" else each for each in features.fields.values()]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")  # a local grid has none
        pyogrio.raw.write(
            encoded,
            geometries,
            columns,
            list(features.fields),
            layer=path.stem,
            driver="GPKG",
            geometry_type=features.kind,
            crs=features.wkt or None,
        )
    path.write_bytes(encoded.getbuffer())
