"""Results on ground that really changed, held against the plain difference of its two grids.

No one surveyed the truth. But where the plain difference, averaged over a few pixels, is many times its noise, the
ground has changed by about that much, and a map has to show it.
"""

from __future__ import annotations

from pathlib import Path

import laspy
import numpy as np
import rasterio
from scipy import ndimage
from simulators.clouds import Array

import splinedeform

from .maps import Figures, mapped, share

#: The rows and columns that are averaged; and in metres, the change that is beyond question, and what the plain
#: difference may itself be off by.
KINDS = {"flume": ((7, 1), 0.005, 0.001), "beach": ((3, 3), 0.4, 0.05), "gully": ((3, 3), 0.5, 0.05)}


def surveys_of(data: Path, kind: str) -> list[Path]:
    """The files of one of `KINDS`, in the order of time."""
    return sorted(each for each in (data / "change" / kind).iterdir() if each.suffix in (".laz", ".tif"))


def grid(path: Path) -> tuple[Array, rasterio.Affine]:
    """Heights and their place. A cloud is one of the flume's, whose points lie on a grid of 50 x 5 mm."""
    if path.suffix == ".tif":
        with rasterio.open(path) as file:
            z = file.read(1).astype(float)
            return np.where(z > -9000, z, np.nan), file.transform
    x, y, height = laspy.read(path).xyz.T
    z = np.full((200, 400), np.nan)
    z[np.rint(-y / 0.005).astype(int), np.rint(x / 0.05).astype(int)] = height
    return z, rasterio.Affine(0.05, 0, -0.025, 0, -0.005, 0.0025)


def score_grids(kind: str, earlier: Path, later: Path, result: splinedeform.Comparison) -> Figures:
    """Of the clear change: the share that is flagged, its mapped size over the plain one, and the coverage."""
    (window, clear, slack), (xyz, value, lod95) = KINDS[kind], mapped(result)
    heights = []
    for z, place in map(grid, (earlier, later)):
        column, row = ~place * (xyz[:, 0], xyz[:, 1])
        mean = ndimage.correlate(z, np.full(window, 1 / np.prod(window)), mode="constant", cval=np.nan)
        heights.append(ndimage.map_coordinates(mean, [row - 0.5, column - 0.5], order=1, cval=np.nan))
    plain = heights[1] - heights[0]
    value, lod95, plain = (each[np.abs(plain) > clear] for each in (value, lod95, plain))
    return {
        "flagged": share(np.abs(value) > lod95),
        "size": float(np.median(value / plain)),
        "coverage": share(np.abs(value - plain) <= lod95 + slack),
    }


def plain_volume(earlier: Path, later: Path) -> float:
    """The net volume over the pixels that both grids have."""
    (first, place), (second, other) = grid(earlier), grid(later)
    row, column = np.indices(first.shape) + 0.5
    column, row = ~other * (place * (column, row))
    second = ndimage.map_coordinates(second, [row - 0.5, column - 0.5], order=0, cval=np.nan)
    return float(np.nansum(second - first) * abs(place.a * place.e))
