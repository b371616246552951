"""Which points lie on the scanned sheet, and which are plants, cables or passers-by in front of it.

In each small block the sheet is the thinnest layer that holds a third of the points. A point is
on it if it lies within the levels of the blocks around, widened by the local noise. So clutter may
be the majority, and both sides of a real step are kept.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, first_of_each
from ..base.progress import Progress
from ..splines.grid import Grid, pooled, ratio
from ..splines.solve import least_squares
from ..splines.sums import CellSums
from ..splines.surface import SplineSurface

POINTS_A_BLOCK = 36
#: Fewer points than this do not show a layer.
LAYER_POINTS = 8
#: Half the thickness of the sheet in standard deviations, in the clear and among clutter.
CLEAR_REACH, CLUTTERED_REACH = 8.0, 3.0
#: No sheet is taken to be thinner than this, in metres.
THINNEST = 1e-4
#: A neighbourhood narrower than this share of its length is a piece of a scan line or a pole, and has no plane.
NARROWNESS = 0.25
_SORTING_RANGE = 1000.0


@dataclass(frozen=True, eq=False)
class PointLayers:
    """For each block: its points, its layer's level and standard deviation, and the points in and far off it."""

    count: Array
    level: Array
    scale: Array
    members: Array
    distant: Array

    @classmethod
    def of(cls, block: Array, residual: Array, blocks: int) -> PointLayers:
        """Find the layers from each point's block number and its height above a rough fit."""
        count = np.bincount(block, minlength=blocks)
        filled = np.flatnonzero(count)
        n = count[filled]
        starts = np.cumsum(n) - n
        # Sorting one number that holds both block and height is far faster than sorting by two.
        keys = block * (4 * _SORTING_RANGE)
        keys += np.clip(residual, -_SORTING_RANGE, _SORTING_RANGE)
        keys.sort()
        height = (keys - (filled * (4 * _SORTING_RANGE)).repeat(n)).astype(np.float32)
        window = np.minimum(np.ceil(0.3 * n).astype(np.intp) + 1, n - 1)
        top = np.arange(len(height)) + window.repeat(n)
        upper = height.take(top, mode="clip")
        # Of two equally thin layers, the one nearer to the surrounding surface is the sheet.
        cost = upper - height + 0.05 * np.abs(upper + height)
        cost[top >= (starts + n).repeat(n)] = np.inf
        best = np.flatnonzero(cost == np.minimum.reduceat(cost, starts).repeat(n))
        best = best[np.searchsorted(best, starts)]
        level = height[best + window // 2]
        # That window is 0.75 standard deviations wide if it holds noise alone.
        gate = 2.5 * (height[best + window] - height[best]) / 0.75
        # By chance a passer-by may outnumber the sheet, but then some points still lie on the rough fit.
        wide = np.maximum(gate, np.median(gate))
        beneath = np.add.reduceat(np.abs(height) <= wide.repeat(n), starts, dtype=np.int32)
        hidden = (np.abs(level) > 4 * wide) & (beneath >= np.maximum(2, 0.1 * n))
        level[hidden], gate[hidden] = 0, wide[hidden]
        deviation = (height - level.repeat(n)) ** 2
        inside = deviation <= (gate**2).repeat(n)
        members = np.add.reduceat(inside, starts, dtype=np.int32)
        scale = np.sqrt(np.add.reduceat(deviation * inside, starts) / members) / 0.9
        scale = np.where(n >= LAYER_POINTS, scale, 1.5 * np.abs(level))
        distant = np.add.reduceat(deviation > (9 * wide**2).repeat(n), starts, dtype=np.int32)
        fields = np.zeros((4, blocks), dtype=np.float32)
        fields[:, filled] = level, scale, members, distant
        return cls(count, *fields)


@dataclass(frozen=True, eq=False)
class Envelope:
    """For each block, the lowest and highest residual on the sheet and the noise of one point."""

    low: Array
    high: Array
    sigma: Array

    @classmethod
    def around(cls, layers: PointLayers, blocks: Grid, resolution: float = 0.0) -> Envelope:
        """`resolution` is the step to which the coordinates were rounded."""
        count, level, scale, distant = (
            each.reshape(blocks.shape) for each in (layers.count, layers.level, layers.scale, layers.distant)
        )
        layered = count >= LAYER_POINTS
        sigma = _neighbourhood_quantile(np.where(count > 0, scale, np.inf), blocks, 0.4)
        if layered.any():
            sigma = np.where(layered, sigma, np.minimum(sigma, 10 * np.median(sigma[layered])))
        sigma = np.maximum(np.where(np.isfinite(sigma), sigma, 0), max(0.4 * resolution, THINNEST / CLEAR_REACH))
        trusted = layered & (scale <= 3 * sigma)
        # Cutting close where there is no clutter would trim joints and pits, and not alike in every epoch.
        clutter = ratio(blocks.window_sum(distant * layered, 3), blocks.window_sum(count, 3))
        reach = np.interp(clutter, (0.01, 0.1), (CLEAR_REACH, CLUTTERED_REACH)).astype(np.float32) * sigma
        level = np.where(trusted, level, 0)
        low, high = (sign * blocks.grown(sign * level, 1, -np.inf) for sign in (-1, 1))
        return cls((low - reach).ravel(), (high + reach).ravel(), sigma.ravel())

    def holds(self, block: Array, residual: Array) -> Array:
        return (residual >= self.low.take(block)) & (residual <= self.high.take(block))

    def pull(self, block: Array, residual: Array) -> Array:
        """For points off the sheet: what the clutter that they imply within the band adds to the sum of the offsets.

        Low plants do not end at the band's edge. A point just beyond it stands for one more inside, half way up.
        """
        low, high = self.low.take(block), self.high.take(block)
        reach, height = np.minimum((high - low) / 2, CLEAR_REACH * self.sigma.take(block)), residual - (low + high) / 2
        return np.sign(height) * reach / 2 * (np.abs(height) < (high - low) / 2 + reach)


def _neighbourhood_quantile(values: Array, blocks: Grid, share: float) -> Array:
    """A quantile of the finite values among the 5 x 5 blocks around each block."""
    padded = (
        np.pad(values, ((0, 0), (2, 2)), "wrap")
        if blocks.periodic
        else np.pad(values, ((0, 0), (2, 2)), constant_values=np.inf)
    )
    padded = np.pad(padded, ((2, 2), (0, 0)), constant_values=np.inf)
    windows = np.sort(np.lib.stride_tricks.sliding_window_view(padded, (5, 5)).reshape(-1, 25), axis=1)
    rank = (share * np.rint(blocks.window_sum(np.isfinite(values), 5)).astype(int).ravel()).astype(np.intp)
    return windows[np.arange(len(rank)), rank].reshape(values.shape)


def occupied_share(domain: Grid, u: Array, v: Array) -> float:
    """Roughly which share of the domain holds points."""
    cells = domain.about(len(u) / 50)
    return np.count_nonzero(np.bincount(cells.cell(u, v))) / cells.size


def resolvable_spans(domain: Grid, u: Array, v: Array, spans: float) -> float:
    """At most `spans`, and so few that they reach across the lines of a scan of distant profiles.

    Knots closer than the profiles would let a spline swing freely between them. Profiles show in that far
    fewer cells hold points than would by chance. So does a narrow strip, such as a road, but that has a width.
    """
    wanted = spans
    while spans > 64:
        grid = domain.about(spans)
        counts = np.bincount(cell := grid.cell(u, v), minlength=grid.size).reshape(grid.shape)
        cells = pooled(np.ones(grid.shape), 4)
        if np.count_nonzero(counts) > 0.7 * np.sum(cells * -np.expm1(-pooled(counts, 4) / cells)):
            break
        if spans == wanted and _share_on_lines(np.column_stack([u, v]), first_of_each(cell)) < 0.25:
            break
        spans /= 2
    return spans if spans == wanted else spans / 4


def _share_on_lines(places: Array, chosen: Array) -> float:
    """The share of the `chosen` places whose nearest neighbours lie on a line.

    A few neighbours show lines that are close together, and many show lines that noise has made thick.
    """
    tree, asked = cKDTree(places, balanced_tree=False), places[chosen[:: len(chosen) // 300 + 1]]
    near, narrow = places[tree.query(asked, min(128, len(places)))[1]], np.zeros(len(asked), dtype=bool)
    for group in (near[:, :16], near):
        centred = group - group.mean(axis=1, keepdims=True)
        across, along = np.linalg.eigvalsh(centred.transpose(0, 2, 1) @ centred).T
        narrow |= across <= NARROWNESS**2 * along
    return float(narrow.mean())


def rough_fit(domain: Grid, sample: Array, spans: float) -> SplineSurface:
    """The least-squares height field through (u, v, offset) rows, on about this many square spans."""
    rows, columns = domain.about(resolvable_spans(domain, sample[0], sample[1], spans)).shape
    grid = domain.divided((rows, max(columns, 4) if domain.periodic else columns))
    sums = CellSums.total(grid, [CellSums.of(grid, *sample)])
    return least_squares(sums.normal_equations(grid.bases(grid.shape)), tolerance=10).surface


def pilot_fit(
    domain: Grid, sample: Array, resolution: float = 0.0, progress: Progress | None = None
) -> tuple[SplineSurface, Array]:
    """A robust fit to a sample of shape (3, n), and which of its points are on the sheet.

    It goes from stiff to flexible, so that where there are two layers it stays on the one that
    continues the surface around.
    """
    u, v, offset = sample
    count = len(u) / occupied_share(domain, u, v)
    blocks = domain.about(count / POINTS_A_BLOCK)
    block = blocks.cell(u, v)
    low, high = np.quantile(offset, [0.02, 0.98])
    kept = np.abs(offset - (low + high) / 2) <= 1.5 * (high - low) + THINNEST
    for done, points_a_span in enumerate((4000, 400, 60), 1):
        surface = rough_fit(domain, sample[:, kept], count / points_a_span)
        residual = offset - surface(u, v)
        kept = Envelope.around(PointLayers.of(block, residual, blocks.size), blocks, resolution).holds(block, residual)
        if progress:
            progress(done / 3)
    return surface, kept
