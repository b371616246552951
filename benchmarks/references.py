"""Compare the real mound of 2023 with a raster of 2010, and with the scan of 2010 that the raster was made from.

    python benchmarks/references.py SHARED

The exit status is 1 if the two volumes differ by more than the interval.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import laspy
import numpy as np
import rasterio
from accuracy import table, verdict
from rasterio.transform import Affine
from scipy.interpolate import LinearNDInterpolator

import splinedeform


def gridded(scan: Path, path: Path, pixel: float) -> Path:
    """The scan's triangulation at the centres of square pixels, in the file's own units."""
    cloud = laspy.read(scan)
    low, high = np.floor(cloud.xyz.min(axis=0)), np.ceil(cloud.xyz.max(axis=0))
    x, y = np.meshgrid(
        np.arange(pixel / 2, high[0] - low[0], pixel), high[1] - low[1] - np.arange(pixel / 2, high[1] - low[1], pixel)
    )
    heights = LinearNDInterpolator(cloud.xyz[:, :2] - low[:2], cloud.z)(x, y)
    placed = {"transform": Affine(pixel, 0, low[0], 0, -pixel, high[1]), "crs": cloud.header.parse_crs().to_wkt()}
    with rasterio.open(path, "w", "GTiff", x.shape[1], x.shape[0], 1, dtype="float32", nodata=np.nan, **placed) as file:
        file.write(heights, 1)
    return path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    earlier, later = (parser.parse_args().shared / "data" / "pairs" / f"autzen-bmx-{each}.las" for each in (2010, 2023))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for each in (earlier, *(gridded(earlier, Path(folder) / f"{pixel:g} m.tif", pixel) for pixel in (0.5, 1, 2))):
            summary = splinedeform.summarize(splinedeform.compare(each, later, registration_error=0.02))
            rows.append(
                [each.stem, *(summary[key] for key in ("measured_area_m2", "net_volume_m3", "net_volume_lod95_m3"))]
            )
    table("Earlier epoch | Measured (m2) | Net volume (m3) | Interval (m3)", rows)
    return verdict({each[0]: abs(each[2] - rows[0][2]) <= each[3] for each in rows[1:]})


if __name__ == "__main__":
    sys.exit(main())
