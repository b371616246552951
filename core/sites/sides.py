"""Which side of a sheet is positive, and how to say so."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from .plane import dot, tilt, unit

#: Steeper than this, in degrees, "up" names no side reliably.
WALL_TILT = 80.0
#: A wall's positive side faces within 90 degrees of this bearing. It is not a round number, so that
#: walls built to the compass or to a site grid are not on the border between the two sides.
WALL_BEARING = 167.0
#: Normals that average to less than this turn through more than about 150 degrees.
ENCLOSING = 0.75
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def open_side(points: Array, normals: Array, viewpoint: Array | None) -> tuple[bool, str]:
    """Whether `normals` at evenly spread `points` already point to the open side, and that side in words."""
    mean = normals.mean(axis=0)
    enclosing = np.linalg.norm(mean) < ENCLOSING
    hollow = _points_inwards(points, normals) if enclosing else False
    if viewpoint is not None:
        keep = _faces(points, normals, viewpoint)
    elif enclosing:
        keep = hollow
    elif tilt(unit(mean)) < WALL_TILT:
        keep = mean[2] > 0
    else:
        keep = mean[0] * np.sin(np.radians(WALL_BEARING)) + mean[1] * np.cos(np.radians(WALL_BEARING)) > 0
    if enclosing:
        words = "inwards, into the void" if keep == hollow else "outwards, away from the void"
    else:
        words = _direction(unit(mean if keep else -mean))
    return bool(keep), f"Positive is {words}{'' if viewpoint is None else ', towards the viewpoint'}."


def _points_inwards(points: Array, normals: Array) -> bool:
    """Whether normals converge. The surface integral of normal . position is negative just then."""
    return bool(np.mean(dot(normals, points - points.mean(axis=0))) < 0)


def _faces(points: Array, normals: Array, viewpoint: Array) -> bool:
    """Only the nearest part counts, since the far side of a tower faces away."""
    rays = viewpoint - points
    nearest = np.argsort(dot(rays, rays))[: max(len(rays) // 100, 5)]
    sine = float(np.median(dot(unit(rays[nearest]), normals[nearest])))
    if abs(sine) < 0.005:
        raise SplineDeformError(
            "The viewpoint lies in the plane of the surface, so it marks neither side. "
            "Give a point in front of the surface, in the cloud's own coordinates."
        )
    return sine > 0


def _direction(normal: Array) -> str:
    steepness, vertical = tilt(normal), "upwards" if normal[2] > 0 else "downwards"
    if steepness <= 5:
        return vertical
    bearing = np.degrees(np.arctan2(normal[0], normal[1])) % 360
    facing = f"to the {_COMPASS[round(bearing / 45) % 8]} (bearing {round(bearing) % 360}°)"
    return f"out of the surface {facing}" if steepness >= WALL_TILT else f"out of the surface, {vertical} and {facing}"
