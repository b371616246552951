"""Simulated scans with known movement: one embankment, and a whole site."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..base.geodata import Points
from ..io.labels import reference_from_text

POINTS = 200_000
SITE = np.array([500_000.0, 5_400_000.0, 300.0])
#: The corners of the site's ground, long wall, short wall and lamp post, and those of the van.
BOXES = (
    ((0, -8, -1), (14, 0, 0)),
    ((0, 0, 0), (14, 0.4, 4)),
    ((-0.4, -6, 0), (0, 0.4, 4)),
    ((7, -3, 0), (7.1, -2.9, 4)),
)
VAN = (2, -2.4, 0.25), (5.5, -0.7, 2.1)
STATIONS, RAYS = np.array([[4, -5.5, 1.6], [10.5, -5, 1.6]]), 220_000


def embankment_change(along: Array, up: Array) -> Array:
    """The true movement in metres: the face bulges by 6 mm, and one paving slab has sunk by 12 mm."""
    slab = (np.abs(along - 5) < 0.75) & (np.abs(up - 7.5) < 0.5)
    return 0.006 * _dome((along - 16) / 6, (up - 5) / 4) - 0.012 * slab


def embankment_scan(epoch: int) -> Points:
    """The paved face of an embankment, 24 m by 12 m at 30 degrees, with 2 mm of noise, weeds and a shadow."""
    rng = np.random.default_rng(epoch)
    along, up = rng.uniform(0, [[24], [12]], (2, POINTS))
    seen = np.hypot(along - 9, up - 2.5) > 0.9
    along, up = along[seen], up[seen]
    offset = (
        0.02 * np.sin(along / 1.5) * np.sin(up / 1.1)
        + epoch * embankment_change(along, up)
        + rng.normal(0, 0.002, len(up))
    )
    weeds = (np.hypot(along - 3 - 17 * epoch, up - 10.5) < 0.8) & (rng.uniform(size=len(up)) < 0.4)
    offset[weeds] += rng.uniform(0.02, 0.4, weeds.sum())
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    xyz = SITE + np.column_stack([along, up * cos - offset * sin, up * sin + offset * cos])
    return Points(xyz, {}, reference_from_text("EPSG:25832", "demo"))


def site_scan(epoch: int) -> Points:
    """A yard with a long wall, a short one and a lamp post, scanned from two stations with 1.5 mm of noise.

    Later the long wall bulges by 8 mm, the ground before it has sunk by 10 mm, and a van has parked.
    """
    rng, parts = np.random.default_rng(epoch), []
    for station in STATIONS + rng.uniform(-0.3, 0.3, (2, 3)):
        turn, rise = rng.uniform([[0], [-1]], [[2 * np.pi], [0.7]], (2, RAYS))
        rays = np.column_stack([np.cos(rise) * np.sin(turn), np.cos(rise) * np.cos(turn), np.sin(rise)])
        # A ray enters a box when it has passed the nearer of each two opposite faces.
        crossings = (np.array([*BOXES, *[VAN] * epoch])[:, :, None] - station) / rays
        enters, leaves = crossings.min(axis=1).max(axis=2), crossings.max(axis=1).min(axis=2)
        reach = np.where((enters > 0) & (enters < leaves), enters, np.inf)
        hit = np.isfinite(reach.min(axis=0))
        box, reach = reach.argmin(axis=0)[hit], reach.min(axis=0)[hit] + rng.normal(0, 0.0015, hit.sum())
        x, y, z = (station + reach[:, None] * rays[hit]).T
        y -= epoch * (box == 1) * 0.008 * _dome((x - 10) / 3, (z - 2) / 1.8)
        z -= epoch * (box == 0) * 0.010 * _dome((x - 10) / 2.5, (y + 1.8) / 1.6)
        parts.append(np.column_stack([x, y, z]))
    return Points(SITE + np.concatenate(parts), {}, reference_from_text("EPSG:25832", "demo"))


def _dome(along: Array, across: Array) -> Array:
    return np.clip(1 - along**2 - across**2, 0, None) ** 3


def demo_scan(epoch: int, site: bool) -> Points:
    return site_scan(epoch) if site else embankment_scan(epoch)
