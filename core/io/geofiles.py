"""Rasters and vector files outside QGIS. Inside it, QGIS's own GDAL does this work, and these imports never run."""

from __future__ import annotations

import io
import warnings
from pathlib import Path

import numpy as np

from ..errors import SplineDeformError
from ..geodata import Features, Polygons, Raster
from .tiles import require_file


def write_raster(raster: Raster, path: Path) -> None:
    """A GeoTIFF with named float32 bands and NaN as nodata."""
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


def read_polygons(path: Path) -> Polygons:
    """All polygons of the first layer of a vector file."""
    import pyogrio
    import shapely

    require_file(path)
    try:
        meta, _, geometries, _ = pyogrio.raw.read(path, layer=0, columns=[])
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise SplineDeformError(
            f"{path.name} cannot be read as polygons. Use GeoPackage, GeoJSON or Shapefile."
        ) from error
    parts = [] if geometries is None else shapely.get_parts(shapely.from_wkb(geometries))
    rings = [[shapely.get_coordinates(ring) for ring in shapely.get_rings(each)] for each in parts]
    if not any(rings):
        raise SplineDeformError(f"{path.name} has no polygons.")
    return Polygons([each for each in rings if each], meta["crs"] or "", path.name)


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
