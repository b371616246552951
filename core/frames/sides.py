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
#: Those that average to less than this go nearly all the way round.
CLOSED = 0.1
#: A tube with a smaller radius in metres may as well be a pipe, seen from outside.
NARROW = 1.25
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def open_side(points: Array, normals: Array, viewpoints: Array) -> tuple[bool, str]:
    """Whether `normals` at evenly spread `points` already point to the open side, and that side in words."""
    mean = normals.mean(axis=0)
    if len(viewpoints):
        keep = _faces(points, normals, viewpoints)
    elif np.linalg.norm(mean) < ENCLOSING:
        keep = points_inwards(points, normals)
    elif tilt(unit(mean)) < WALL_TILT:
        keep = mean[2] > 0
    else:
        keep = mean[0] * np.sin(np.radians(WALL_BEARING)) + mean[1] * np.cos(np.radians(WALL_BEARING)) > 0
    return bool(keep), side_in_words(points, normals if keep else -normals, bool(len(viewpoints)))


def is_guess(points: Array, normals: Array) -> bool:
    """Whether the form alone leaves the open side unknown: a wall, a shaft or tower, and a narrow lining or pipe."""
    radius = abs(np.mean(dot(normals, points - points.mean(axis=0))))
    narrow = np.linalg.norm(normals.mean(axis=0)) < ENCLOSING and radius < NARROW
    return bool(narrow or np.median(np.abs(normals[:, 2])) < np.cos(np.radians(WALL_TILT)))


def side_in_words(points: Array, normals: Array, viewed: bool = False) -> str:
    """The sentence that names the side to which `normals` point. `viewed` says that a viewpoint chose it."""
    mean = normals.mean(axis=0)
    if np.linalg.norm(mean) < ENCLOSING:
        words = "inwards, into the void" if points_inwards(points, normals) else "outwards, away from the void"
    else:
        words = _direction(unit(mean))
    return f"Positive is {words}{', towards the viewpoint' if viewed else ''}."


def points_inwards(points: Array, normals: Array) -> bool:
    """Whether normals converge. The surface integral of normal . position is negative just then."""
    return bool(np.mean(dot(normals, points - points.mean(axis=0))) < 0)


def _faces(points: Array, normals: Array, viewpoints: Array) -> bool:
    """Only the part nearest to each viewpoint counts, since the far side of a tower faces away."""
    sines = []
    for rays in (each - points for each in viewpoints):
        nearest = np.argsort(dot(rays, rays))[: max(len(rays) // 100, 5)]
        sines.append(np.median(dot(unit(rays[nearest]), normals[nearest])))
    sine = float(np.mean(sines))
    if abs(sine) < 0.005:
        raise SplineDeformError(
            "The viewpoint lies in the plane of the surface, so it marks neither side. "
            "Give a point in front of the surface, in the cloud's own coordinates."
        )
    return sine > 0


def bearing(normal: Array) -> float:
    return float(np.degrees(np.arctan2(normal[0], normal[1])) % 360)


def compass_point(normal: Array) -> str:
    return _COMPASS[round(bearing(normal) / 45) % 8]


def _direction(normal: Array) -> str:
    steepness, vertical = tilt(normal), "upwards" if normal[2] > 0 else "downwards"
    if steepness <= 5:
        return vertical
    facing = f"to the {compass_point(normal)} (bearing {round(bearing(normal)) % 360}°)"
    return f"out of the surface {facing}" if steepness >= WALL_TILT else f"out of the surface, {vertical} and {facing}"
