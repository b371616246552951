"""Rasters and vector files outside QGIS. Inside it, QGIS's own GDAL does this work, and these imports never run."""

from __future__ import annotations

import html
import io
import warnings
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import Features, Places, Polygons, Raster, name_field, polygon_attributes
from .tiles import require_file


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


def read_polygons(path: Path) -> Polygons:
    """All polygons of the first layer of a vector file."""
    import shapely

    geometries, fields, wkt = _read(path)
    parts, owner = shapely.get_parts(geometries, return_index=True)
    rings = [[shapely.get_coordinates(ring) for ring in shapely.get_rings(each)] for each in parts]
    if not any(rings):
        raise SplineDeformError(f"{path.name} has no polygons.")
    columns = {name: each.tolist() for name, each in fields.items()}
    rows = (at for at, each in zip(owner.tolist(), rings) if each)
    attributes = [polygon_attributes({name: each[at] for name, each in columns.items()}, at + 1) for at in rows]
    return Polygons([each for each in rings if each], wkt, path.name, attributes)


def read_places(path: Path, dimension: int) -> Places:
    """The points (dimension 0) or lines (1) of the first layer of a vector file."""
    import shapely

    geometries, fields, wkt = _read(path)
    parts, owner = shapely.get_parts(geometries, return_index=True)
    wanted = (shapely.get_dimensions(parts) == dimension) & ~shapely.is_empty(parts)
    if not wanted.any():
        raise SplineDeformError(f"{path.name} has no {('points', 'lines')[dimension]}.")
    title = name_field(list(fields))
    names = [str(fields[title][at] if title else at + 1) for at in owner[wanted]]
    return Places(names, [shapely.get_coordinates(each, include_z=each.has_z) for each in parts[wanted]], wkt)


def _read(path: Path) -> tuple[Array, dict[str, Array], str]:
    import pyogrio
    import shapely

    require_file(path)
    try:
        meta, _, geometries, columns = pyogrio.raw.read(path, layer=0)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise SplineDeformError(
            f"{path.name} cannot be read as a vector layer. Use GeoPackage, GeoJSON or Shapefile."
        ) from error
    return (
        shapely.from_wkb([] if geometries is None else geometries),
        dict(zip(meta["fields"], columns)),
        meta["crs"] or "",
    )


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
