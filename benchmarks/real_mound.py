"""Compare the real mound of 2023 with a raster of 2010, and with the scan of 2010 that the raster was made from.

    python benchmarks/real_mound.py DATA

The target is that the volumes differ by no more than the interval.
"""

import sys
from pathlib import Path

import laspy
import numpy as np
import rasterio
from common import parser_for, scratch, table, verdict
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


def between_triangulations(earlier: Path, later: Path, pixel: float = 0.1) -> tuple[float, float]:
    """The area that the two scans' triangulations share, and the net volume between them, in metres."""
    clouds = [laspy.read(each) for each in (earlier, later)]
    xyz = [each.xyz * [axis.unit_conversion_factor for axis in each.header.parse_crs().axis_info] for each in clouds]
    low, size = xyz[0][:, :2].min(axis=0), np.ptp(xyz[0][:, :2], axis=0)
    places = tuple(np.meshgrid(*(np.arange(pixel / 2, each, pixel) for each in size)))
    before, after = (LinearNDInterpolator(each[:, :2] - low, each[:, 2])(places) for each in xyz)
    return np.isfinite(after - before).sum() * pixel**2, np.nansum(after - before) * pixel**2


def row(title: str, summary: dict) -> list[str]:
    forms = "{measured_area_m2:,.0f}", "{net_volume_m3:.0f} ± {net_volume_lod95_m3:.0f}"
    return [title, *(each.format(**summary) for each in forms)]


def main() -> int:
    data = parser_for(__doc__, data=True).parse_args().data
    earlier, later = (data / "pairs" / f"autzen-bmx-{each}.las" for each in (2010, 2023))

    def summary(first: Path, **options: object) -> dict:
        return splinedeform.summarize(splinedeform.compare(first, later, **options))

    with scratch() as folder:
        epochs = {"The scan": earlier}
        epochs |= {f"Pixels of {size:g} m": gridded(earlier, folder / f"{size:g} m.tif", size) for size in (0.5, 1, 2)}
        runs = {title: summary(each, registration_error=0.02) for title, each in epochs.items()}
    upright = summary(earlier, direction="vertical", registration_error=0.03)
    rows = [row(*each) for each in (*runs.items(), ("The scan, vertically, with 3 cm", upright))]
    table("Earlier epoch | Measured (m²) | Net volume (m³)", rows)
    area, volume = between_triangulations(earlier, later)
    print(f"\nTwo TINs give {volume:.0f} m³ over {area:,.0f} m².")
    net = runs.pop("The scan")["net_volume_m3"]
    return verdict(
        {title: abs(each["net_volume_m3"] - net) <= each["net_volume_lod95_m3"] for title, each in runs.items()}
    )


if __name__ == "__main__":
    sys.exit(main())
