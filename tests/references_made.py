"""DEMs and designs as files, and the ground that they show."""

import numpy as np
import pyogrio
import rasterio
import shapely
from rasterio.transform import Affine
from simulated import CRS, SITE, correlated_noise, write_las

ROUGHNESS = correlated_noise((60, 60), (0.8, 0.8), np.random.default_rng(5))


def ground(x, y, slope=0.0):
    """Heights above the site's, for places from 0 to 60 m east and north of it."""
    return 0.5 * np.sin(x / 5) * np.cos(y / 7) + 0.04 * ROUGHNESS(x, y) + np.tan(np.radians(slope)) * x


def write_dem(path, heights=ground, pixel=0.25, size=60, crs=CRS, store=lambda z: z, tags=None, **profile):
    """Each pixel holds the mean of the ground within it."""
    count, fine = round(size / pixel), (np.arange(round(size / pixel) * 3) + 0.5) * pixel / 3
    x, y = np.meshgrid(fine, fine[::-1])
    values = SITE[2] + heights(x.ravel(), y.ravel()).reshape(count, 3, count, 3).mean(axis=(1, 3))
    placed = {"transform": Affine(pixel, 0, SITE[0], 0, -pixel, SITE[1] + size), "crs": crs}
    profile = {"driver": "GTiff", "dtype": "float32", "count": 1, "width": count, "height": count} | placed | profile
    with rasterio.open(path, "w", **profile) as file:
        file.update_tags(**tags or {})
        file.write(store(values).astype(profile["dtype"]), 1)
    return path


def write_rasters(path, levels):
    """A GeoPackage with a level raster of each name."""
    for name, level in levels.items():
        options = {"driver": "GPKG", "raster_table": name, "append_subdataset": True}
        write_dem(path, pixel=2, store=lambda z, level=level: 0 * z + level, **options)
    return path


def write_layers(path, **geometries):
    """A GeoPackage with a layer of one feature for each name."""
    for name, each in geometries.items():
        pyogrio.raw.write(path, shapely.to_wkb([each]), [], [], layer=name, geometry_type=each.geom_type, crs=CRS)
    return path


def write_ground_scan(path, heights=ground, count=60_000, seed=0, low=15, high=45):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(low, high, (2, count))
    return write_las(path, SITE + np.column_stack([x, y, heights(x, y) + rng.normal(0, 0.003, count)]))


def triangles(nodes):
    """The corners of two triangles for each mesh of a net of nodes, with every third wound the other way."""
    a, b, c, d = (each.reshape(-1, 3) for each in (nodes[:-1, :-1], nodes[1:, :-1], nodes[1:, 1:], nodes[:-1, 1:]))
    corners = np.concatenate([np.stack([a, b, c], axis=1), np.stack([a, c, d], axis=1)])
    corners[::3] = corners[::3, ::-1]
    return corners


def write_obj(path, corners):
    vertices = "".join(f"v {x:.6f} {y:.6f} {z:.6f}\n" for x, y, z in corners.reshape(-1, 3))
    path.write_text(vertices + "".join(f"f {k + 1} {k + 2} {k + 3}\n" for k in range(0, 3 * len(corners), 3)))
    return path


def write_landxml(path, corners, unit="meter", metres=1.0, system='<CoordinateSystem epsgCode="25832"/>', copies=1):
    points = "".join(
        f'<P id="{k + 1}">{y:.6f} {x:.6f} {z:.6f}</P>' for k, (x, y, z) in enumerate(corners.reshape(-1, 3) / metres)
    )
    faces = "".join(f"<F>{k + 1} {k + 2} {k + 3}</F>" for k in range(0, 3 * len(corners), 3)) + '<F i="1">1 2 5</F>'
    surface = f'<Surface name="Grade"><Definition><Pnts>{points}</Pnts><Faces>{faces}</Faces></Definition></Surface>'
    units = f'<Units><{"Metric" if unit == "meter" else "Imperial"} linearUnit="{unit}"/></Units>'
    head = '<?xml version="1.0"?><LandXML xmlns="http://www.landxml.org/schema/LandXML-1.2">'
    path.write_text(f"{head}{units}{system}<Surfaces>{surface * copies}</Surfaces></LandXML>")
    return path
