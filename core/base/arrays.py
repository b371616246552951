"""The array type used in annotations, and what numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SAMPLED = 10_000


def weighted_quantile(values: Array, weights: Array, share: float) -> float:
    """The value that this share of the weight does not exceed. At a tie it is the mean of the two."""
    limits, below = np.sum(weights, dtype=float) * share * np.array([1 - 1e-9, 1 + 1e-9]), 0.0
    if len(values) > 20 * SAMPLED:  # a sample brackets the answer, so that only the values near it are sorted
        skip = len(values) // SAMPLED
        low, high = (weighted_quantile(values[::skip], weights[::skip], share + each) for each in (-0.03, 0.03))
        near, less = (values >= low) & (values <= high), float(np.sum(weights[values < low], dtype=float))
        if less < limits[0] and limits[1] < less + np.sum(weights[near], dtype=float):
            values, weights, below = values[near], weights[near], less
    order = np.argsort(values)
    middle = np.searchsorted(below + np.cumsum(weights[order], dtype=float), limits)
    return float(values[order[np.minimum(middle, len(order) - 1)]].mean())


def weighted_median(values: Array, weights: Array) -> float:
    return weighted_quantile(values, weights, 0.5)


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


def bounds(points: Array) -> Array:
    """The lowest and the highest of each column, as two rows. Reducing short rows takes numpy ten times as long."""
    return np.array([[each.min(), each.max()] for each in points.T]).T


def in_box(points: Array, low: Array, high: Array) -> Array:
    """Marks the rows of `points` that lie between two corners."""
    inside = np.ones(len(points), dtype=bool)
    for each, least, most in zip(points.T, low, high):
        inside &= (each >= least) & (each <= most)
    return inside


def distinct(values: Array) -> Array:
    """The sorted values without repeats. From numpy 2.3 on, `np.unique` takes fifty times as long for integers."""
    ordered = np.sort(values)
    return ordered[first_of_runs(ordered)]


def first_of_runs(values: Array) -> Array:
    """Marks each value that differs from the one before."""
    first = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def sorted_keys(keys: Array) -> tuple[Array, Array]:
    """Integers from 0 up in order, and the index of each. Equal ones keep their order.

    Where both fit into one integer, they are sorted together, which is several times faster than `np.argsort`.
    """
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys.take(order), order
    packed = keys.astype(np.int64) << bits
    packed |= np.arange(len(keys))
    packed.sort()
    return packed >> bits, packed & (2**bits - 1)


def numbered_keys(keys: Array) -> tuple[Array, Array]:
    """The distinct ones of integers from 0 up, in order, and the place of each key among them."""
    starts = first_of_runs(keys)
    if np.count_nonzero(starts) < len(keys) / 2:  # as for points in the order of a scan
        numbers, place = numbered_keys(keys.take(starts := np.flatnonzero(starts)))
        return numbers, place.repeat(np.diff(starts, append=len(keys)))
    ordered, order = sorted_keys(keys)
    first, place = first_of_runs(ordered), np.empty(len(keys), dtype=np.intp)
    place[order] = np.cumsum(first) - 1
    return ordered[first], place


def first_of_each(keys: Array) -> Array:
    """The index at which each integer from 0 up first occurs, in the order of those integers."""
    ordered, order = sorted_keys(keys)
    return order[first_of_runs(ordered)]
