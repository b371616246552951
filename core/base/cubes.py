"""Points gathered in the cubes of a fixed grid."""

from __future__ import annotations

import numpy as np

from .arrays import Array, first_of_runs, numbered_keys, sorted_keys


def cube_means(points: Array, side: float) -> tuple[Array, Array, Array]:
    """The mean and the number of the points in each occupied cube of a fixed grid, and each point's cube."""
    cube = numbered_keys(cube_keys(points, side))[1]
    count = np.bincount(cube)
    return np.column_stack([np.bincount(cube, each, len(count)) / count for each in points.T]), count, cube


def cube_keys(points: Array, side: float) -> Array:
    """A number for each point's cube, which rises with x, then y, then z. The grid repeats after 2^21 cubes."""
    keys = np.zeros(len(points), dtype=np.int64)
    for each in points.T if len(points) else ():
        index = np.floor(each / side).astype(np.int64)
        index &= 2**21 - 1
        index -= index.min()
        if index.max() > 2**20:  # the cloud lies on both sides of an axis, so close the gap between the two
            index = np.cumsum(np.bincount(index) > 0).take(index) - 1
        keys *= index.max() + 1
        keys += index
    return keys


def one_in_each_cube(points: Array, side: float) -> tuple[Array, Array]:
    """The index of the first point in each occupied cube, and the number of points there."""
    ordered, order = sorted_keys(cube_keys(points, side))
    starts = np.flatnonzero(first_of_runs(ordered))
    return order[starts], np.diff(starts, append=len(points))


def cube_names(points: Array, side: float) -> Array:
    """A number for each point's cube that is the same among any other points, and sorts more slowly than its key."""
    x, y, z = (np.floor(each / side).astype(np.int64) & (2**21 - 1) for each in points.T)
    return x << 42 | y << 21 | z
