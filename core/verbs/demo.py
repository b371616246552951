"""A simulated pair of scans, so that a newcomer has something to compare."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.geodata import Points
from ..base.progress import Callback, Progress
from ..deformation.comparison import Comparison
from ..io.crs import reference_from_text
from ..io.las import write_las
from ..io.staging import deliver, require_writable
from .compare import compare
from .requests import PathLike

SCAN_NAMES = ("demo-earlier.laz", "demo-later.laz")
POINTS = 200_000
SITE = np.array([500_000.0, 5_400_000.0, 300.0])


def demo_change(along: Array, up: Array) -> Array:
    """The true movement in metres: the face bulges by 6 mm, and one paving slab has sunk by 12 mm."""
    distance = np.hypot((along - 16) / 6, (up - 5) / 4)
    slab = (np.abs(along - 5) < 0.75) & (np.abs(up - 7.5) < 0.5)
    return 0.006 * np.clip(1 - distance**2, 0, None) ** 3 - 0.012 * slab


def demo_scan(epoch: int) -> Points:
    """The paved face of an embankment, 24 m by 12 m at 30 degrees, with 2 mm of noise, weeds and a shadow."""
    rng = np.random.default_rng(epoch)
    along, up = rng.uniform(0, [[24], [12]], (2, POINTS))
    seen = np.hypot(along - 9, up - 2.5) > 0.9
    along, up = along[seen], up[seen]
    offset = (
        0.02 * np.sin(along / 1.5) * np.sin(up / 1.1) + epoch * demo_change(along, up) + rng.normal(0, 0.002, len(up))
    )
    weeds = (np.hypot(along - 3 - 17 * epoch, up - 10.5) < 0.8) & (rng.uniform(size=len(up)) < 0.4)
    offset[weeds] += rng.uniform(0.02, 0.4, weeds.sum())
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    xyz = SITE + np.column_stack([along, up * cos - offset * sin, up * sin + offset * cos])
    return Points(xyz, {}, reference_from_text("EPSG:25832", "demo"))


def write_demo_scans(paths: list[Path], progress: Progress) -> None:
    require_writable(paths, [])
    earlier, later = paths
    deliver(
        {earlier: lambda path: write_las(demo_scan(0), path), later: lambda path: write_las(demo_scan(1), path)},
        progress,
    )


def demo(out: PathLike, *, progress: Callback | None = None) -> Comparison:
    """Write two simulated scans to the folder `out`, and compare them there."""
    making, comparing = Progress(progress).split(1, 9)
    earlier, later = paths = [Path(out) / name for name in SCAN_NAMES]
    write_demo_scans(paths, making)
    return compare(earlier, later, out, progress=comparing)
