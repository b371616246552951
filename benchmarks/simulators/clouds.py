"""Where the simulated scans stand, and how they are written."""

from __future__ import annotations

from pathlib import Path

import laspy
import numpy as np
import pyproj

Array = np.ndarray
ORIGIN = np.array([602_300.0, 5_339_800.0, 410.0])
EPSG = 25833


def write_cloud(path: Path, xyz: Array, stations: Array | None = None) -> Path:
    """Write world coordinates to a tenth of a millimetre. `stations` has the number of each point's station."""
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.offsets = [1e-4] * 3, ORIGIN
    header.add_crs(pyproj.CRS.from_epsg(EPSG))
    cloud = laspy.LasData(header)
    cloud.xyz = xyz
    if stations is not None:
        cloud.point_source_id = stations
    cloud.write(path)
    return path
