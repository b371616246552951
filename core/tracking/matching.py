"""A first slide of a sheet along itself, from the correlation of the two epochs' relief in windows.

Least squares finds a slide only from within a cell or two, and cannot see that another match is as good. So every
shift within reach is tried here, on cells that are pooled more and more to reach further.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from ..base.arrays import Array
from ..base.progress import Progress
from ..splines.filters import smoothed
from ..splines.grid import Grid, pooled, ratio

#: In cells: the distance between windows, which overlap by half, and the largest shift that is tried.
STRIDE, REACH = 12, 18
MOST_WINDOWS = 2500
#: The relief that is matched lies between Gaussian means with these standard deviations, in cells.
BAND = 0.7, 3.0
#: In that band, so many cells make one independent sample.
CELLS_A_SAMPLE = 16
#: A correlation is a match from this z-score on. A rival is as good unless it is lower by so much, and by chance.
SURE, MARGIN = 5.0, 0.15


@dataclass(frozen=True, eq=False)
class Match:
    """For each cell, along u and along v, in cells: the `shift`, and the distance to the furthest `rival` as good."""

    shift: Array
    rival: Array


def match_relief(heights: tuple[Array, Array], known: tuple[Array, Array], grid: Grid, progress: Progress) -> Match:
    """Where the relief of the first image is found in the second. It is 0 where nothing is found."""
    sides = [side for side in (1, 2, 4, 8, 16, 32) if grid.size <= MOST_WINDOWS * (side * STRIDE) ** 2]
    sides = sides[:1] + [side for side in sides[1:] if min(grid.shape) >= side * 3 * STRIDE]
    shift, rival = np.zeros((2, 2, *grid.shape), dtype=np.float32)
    leeway = np.full(grid.shape, np.inf, dtype=np.float32)
    for side in reversed(sides):
        progress()
        first, second = [_relief(each, own, side, grid) for each, own in zip(heights, known)]
        sums = _window_sums(first, second, grid.periodic)
        centres = np.ix_(
            *(np.minimum(np.arange(n) * STRIDE * side, cells - 1) for n, cells in zip(sums.shape[1:3], grid.shape))
        )
        found, own, rivals = _best_shifts(sums, shift[:, centres[0], centres[1]] / side, leeway[centres] / side)
        if not found.any():
            continue
        nearest = tuple(ndimage.distance_transform_edt(~found, return_distances=False, return_indices=True))
        own = np.array([ndimage.median_filter(each[nearest], 3, mode="nearest") for each in own])
        places = np.meshgrid(*(np.arange(cells) / (STRIDE * side) for cells in grid.shape), indexing="ij")
        new, *dense = (
            ndimage.map_coordinates(each.astype(np.float32), places, order=1, mode="nearest")
            for each in (found, *own, *rivals)
        )
        here = new > 0.01 if np.isfinite(leeway).any() else np.ones(grid.shape, dtype=bool)
        shift[:, here], rival[:, here] = side * np.array(dense[:2])[:, here], side * np.array(dense[2:])[:, here]
        leeway[new > 0.01] = (2 * side + rival.max(axis=0))[new > 0.01]
    return Match(shift, rival)


def _relief(height: Array, known: Array, side: int, grid: Grid) -> tuple[Array, Array]:
    """The band of relief on pooled cells, and where it is known. No single step may outweigh all the rest."""
    count = pooled(known.astype(np.float32), side)
    mask, mean = (count >= side**2 / 2).astype(np.float32), ratio(pooled(np.where(known, height, 0), side), count)
    # Twice, so that a slope leaves nothing along the rim of a gap.
    for _ in range(2):
        mean = mean - ratio(smoothed(mask * mean, BAND[1], grid.modes), smoothed(mask, BAND[1], grid.modes))
    band = mask * ratio(smoothed(mask * mean, BAND[0], grid.modes), smoothed(mask, BAND[0], grid.modes))
    mask *= grid.window_sum(mask, 3) > 7.5
    scale = 3 * np.median(np.abs(band[mask > 0])) + 1e-7 if mask.any() else 1
    return (mask * np.tanh(band / scale)).astype(np.float32), mask


def _window_sums(first: tuple[Array, Array], second: tuple[Array, Array], periodic: bool) -> Array:
    """Indexed [sum, window along u, along v, shift along u, along v]: the products, both squares and the overlap."""

    def spectra(image: Array, margin: int) -> Array:
        wide = STRIDE + margin
        padded = np.pad(image, ((wide, wide + STRIDE), (0, 0)))
        padded = np.pad(padded, ((0, 0), (wide, wide + STRIDE)), "wrap" if periodic else "constant")
        return fft.rfft2(sliding_window_view(padded, (2 * wide, 2 * wide))[::STRIDE, ::STRIDE], size)

    size, shifts = (2 * (STRIDE + REACH),) * 2, slice(2 * REACH + 1)
    ours, theirs = (
        [spectra(each, margin) for each in (a, a**2, mask)] for (a, mask), margin in ((first, 0), (second, REACH))
    )
    pairs = (0, 0), (1, 2), (2, 1), (2, 2)
    return np.array([fft.irfft2(ours[i].conj() * theirs[j], size)[..., shifts, shifts] for i, j in pairs])


def _best_shifts(sums: Array, expected: Array, leeway: Array) -> tuple[Array, Array, Array]:
    """For each window: whether it has a match, its shift, and how far off its rivals lie.

    A window that cannot decide alone is joined with its neighbours. Of matches that are as good as each other, one
    within the `leeway` of the `expected` shift is taken, or else the shortest.
    """
    found, shift, rivals = _peaks(sums, expected, leeway)
    if (open_ := ~found | rivals.any(axis=0)).any():
        # Windows overlap by half, so each cell is counted four times.
        joined = ndimage.uniform_filter(sums, (1, 5, 5, 1, 1), mode="constant")[:, open_] * np.float32(25 / 4)
        sure, theirs, their_rivals = _peaks(joined, expected[:, open_], leeway[open_])
        better = np.zeros_like(open_)
        better[open_] = taken = sure & (~found[open_] | ~their_rivals.any(axis=0))
        found[better], shift[:, better], rivals[:, better] = True, theirs[:, taken], their_rivals[:, taken]
    found &= np.all(np.abs(expected) < REACH - 1, axis=0) | np.isinf(leeway)
    return found, shift, rivals * found


def _peaks(sums: Array, expected: Array, leeway: Array) -> tuple[Array, Array, Array]:
    products, ours, theirs, overlap = sums.reshape(4, -1, *sums.shape[-2:])
    enough = overlap > np.maximum(overlap.max(axis=(1, 2), keepdims=True) / 2, STRIDE**2)
    correlation = np.where(enough, 2 * products / np.maximum(ours + theirs, 1e-3), -1)
    window, i, j = np.nonzero(
        ((correlation == ndimage.maximum_filter(correlation, (1, 3, 3))) & (correlation > 0.1))[:, 1:-1, 1:-1]
    )
    i, j, count = i + 1, j + 1, len(correlation)
    top, places = correlation[window, i, j].astype(float), np.array([i, j], dtype=float) - REACH
    # A parabola along each axis gives the place and the height of a peak between the cells.
    for axis, (di, dj) in enumerate(np.eye(2, dtype=int)):
        before, middle, after = (correlation[window, i + k * di, j + k * dj] for k in (-1, 0, 1))
        step = ratio(after - before, 2 * (2 * middle - before - after)) * (np.minimum(before, after) > -1)
        places[axis] += step
        top += step * (after - before) / 4
    top, root = np.minimum(top, 0.999), np.sqrt(overlap[window, i, j] / CELLS_A_SAMPLE)
    best, sure = np.zeros(count), np.zeros(count, dtype=bool)
    np.maximum.at(best, window, top)
    sure[window[np.arctanh(top) * root > SURE]] = True
    good = sure[window] & (best[window] - top <= np.maximum(2 * (1 - top**2) / root, MARGIN))
    distance = np.abs(places - expected.reshape(2, -1)[:, window]).max(axis=0)
    foreseen = good & (distance <= leeway.ravel()[window])
    good &= foreseen | (np.bincount(window[foreseen], minlength=count) == 0)[window]
    order = np.flatnonzero(good)[np.argsort(-distance[good])]
    shift, rivals = np.zeros((2, 2, count))
    shift[:, window[order]] = places[:, order]  # the nearest comes last
    apart = np.abs(places - shift[:, window]) * good
    for axis in (0, 1):
        np.maximum.at(rivals[axis], window, np.where(apart.max(axis=0, initial=0) > 2.5, apart[axis], 0))
    return sure.reshape(leeway.shape), shift.reshape(expected.shape), rivals.reshape(expected.shape)
