"""How well the stations or flight strips of one epoch fit each other.

Where several see the same block of cells, their mean residuals from the common shape should agree. The mean
of station s in block b is modelled as c_b + a_b . m_s, with the station's rigid motion m_s and the block's
responses a_b. The c_b are eliminated, and the motions follow from weighted least squares. What they leave in
the overlaps shows how far the scans are distorted, by the scanner's own errors and by the weather.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from ..base.cloud import Cloud
from ..base.progress import Progress, in_threads
from ..sites.ownership import Ownership
from ..splines.grid import pooled, ratio, spread
from .motion import motion_responses
from .shape import Cells, SheetSurface

#: So many points of all stations together are looked at, in blocks of so many cells a side.
SAMPLED, BLOCK = 1_000_000, 3
#: A residual of more than so many times the block's root mean square is clutter.
CLUTTER = 5.0
#: Before the data are seen, a station is taken to be off by about so many times the noise of a point.
EXPECTED = 10.0
#: A distortion is what stays when the overlaps are averaged in about so many tiles.
TILES = 100


@dataclass(frozen=True, eq=False)
class Stations:
    """The `count` of the stations, and the standard deviation of their `misfit` where they overlap, in metres.

    `offsets` holds, for each sheet, what their misfit adds to the mean offset of each cell. `distortion` is the
    standard deviation of the smooth error that no rigid motion of a station explains, and `overlap` the share of the
    scanned area on which that could be seen.
    """

    count: int
    misfit: float
    offsets: dict[str, Array]
    distortion: float = 0.0
    overlap: float = 0.0


ONE_STATION = Stations(1, 0.0, {})


def adjust_stations(
    cloud: Cloud, ownership: Ownership, sheets: Mapping[str, SheetSurface], progress: Progress
) -> Stations:
    """Estimate each station's motion against the others. Nothing is moved."""
    clouds = [each for each in map(cloud.station, range(len(cloud.stations))) if each.points.count]
    if len(clouds) < 2:
        return ONE_STATION
    centres = ownership.facets.centres
    centre, levers = centres.mean(axis=0), np.repeat([1, np.linalg.norm(centres.std(axis=0))], 3)
    responses = {
        name: motion_responses(each.frame, [each.spline], centre, np.eye(3), levers) for name, each in sheets.items()
    }
    sizes = {name: pooled(np.ones(each.frame.grid.shape, dtype=np.float32), BLOCK) for name, each in sheets.items()}
    starts = dict(zip(sheets, np.cumsum([0, *(each.size for each in sizes.values())]).tolist()))
    design = np.concatenate(
        [
            np.column_stack([(pooled(each[..., k], BLOCK) / sizes[name]).ravel() for k in range(6)])
            for name, each in responses.items()
        ]
    )
    noise = np.concatenate([_block_noise(each.cells).ravel() for each in sheets.values()])
    rows = in_threads(
        lambda each: _block_means(each, SAMPLED // len(clouds), ownership, sheets, starts, noise),
        clouds,
        progress,
        "Checking the stations",
    )
    tables = list(rows)
    station = np.repeat(np.arange(len(tables)), [len(each[0]) for each in tables])
    block, count, mean, points = (np.concatenate(each) for each in zip(*tables))
    shared = np.bincount(block, minlength=len(design))[block] > 1
    if not shared.any():
        return ONE_STATION
    # A block of many points is limited by correlated noise, not by their number.
    weight = (1 / (1 / count + 0.1) / noise[block] ** 2)[shared]
    motions, left, robust = _motions(
        station[shared], block[shared], design, mean[shared], weight, len(tables), EXPECTED * np.median(noise[block])
    )
    effect = np.sum(design[block] * motions[station], axis=1)
    seen = np.bincount(block[shared])
    scatter = effect[shared] - ratio(np.bincount(block[shared], effect[shared]), seen)[block[shared]]
    total, mixed = (np.bincount(block, each, len(design)) for each in (points, points * effect))
    offsets = {}
    for name, sheet in sheets.items():
        own, shape = slice(starts[name], starts[name] + sizes[name].size), sizes[name].shape
        offsets[name] = _in_cells(mixed[own].reshape(shape), total[own].reshape(shape), sheet)
    freedom, overlapping = np.maximum(seen - 1, 0).sum(), np.count_nonzero(seen)
    tile, half = _tiles([each.shape for each in sizes.values()], math.sqrt(overlapping / TILES))
    smooth = _smooth_variance(tile[block[shared]] * len(tables) + station[shared], half[block[shared]], left, robust)
    misfit, distortion = (math.sqrt(each / freedom) for each in (scatter @ scatter, smooth * len(left)))
    return Stations(len(clouds), misfit, offsets, distortion, overlapping / np.count_nonzero(total))


def _block_noise(cells: Cells) -> Array:
    """The root mean square residual in each block, or that of the median block if it is more.

    One figure for a sheet would be that of its few edges, and would leave the rest of it without a say.
    """
    count = pooled(cells.count, BLOCK)
    noise = np.sqrt(ratio(pooled(cells.scatter + cells.count * cells.residual**2, BLOCK), count))
    return np.maximum(noise, max(float(np.median(noise[count > 0])), 1e-6))


def _tiles(shapes: list[tuple[int, ...]], side: float) -> tuple[Array, Array]:
    """For the blocks of all sheets, the number of the tile that each lies in, and its colour on a chessboard."""
    tiles, halves, start, size = [], [], 0, max(round(side), 2)
    for shape in shapes:
        row, column = np.indices(shape).reshape(2, -1)
        tiles.append(start + row // size * math.ceil(shape[1] / size) + column // size)
        halves.append((row + column) % 2)
        start = tiles[-1][-1] + 1
    return np.concatenate(tiles), np.concatenate(halves)


def _smooth_variance(group: Array, half: Array, value: Array, weight: Array) -> float:
    """The variance of what the values of a group share.

    The two halves of a group have noise of their own, so the product of their means has none on average.
    """
    total, summed = (
        np.bincount(2 * group + half, each, 2 * group.max() + 2).reshape(-1, 2) for each in (weight, weight * value)
    )
    both = total.all(axis=1)
    if not both.any():
        return 0.0
    noise = np.sum(1 / total[both], axis=1)
    products = np.prod(summed[both] / total[both], axis=1)
    return max(float(np.average(products, weights=(noise + np.median(noise)) ** -2)), 0)


def _block_means(
    cloud: Cloud,
    sampled: int,
    ownership: Ownership,
    sheets: Mapping[str, SheetSurface],
    starts: Mapping[str, int],
    noise: Array,
) -> tuple[Array, Array, Array, Array]:
    """The blocks that one station sees; its sampled points and their mean residual there; and all its points there."""
    xyz = cloud.sample(sampled).T
    owner, blocks, residuals = ownership(xyz), [], []
    for k, frame in enumerate(ownership.frames):
        if frame.name in sheets:
            sheet, grid, points = sheets[frame.name], frame.grid, frame.project(xyz[:, owner == k])
            u, v, offset = points[:, grid.contains(*points[:2])]
            residual = offset - sheet.spline(u, v)
            block = grid.locate(u, 0)[0] // BLOCK * math.ceil(grid.shape[1] / BLOCK) + grid.locate(v, 1)[0] // BLOCK
            kept = np.abs(residual) <= CLUTTER * noise[starts[frame.name] + block]
            blocks.append(starts[frame.name] + block[kept])
            residuals.append(residual[kept])
    block, index, count = np.unique(np.concatenate(blocks), return_inverse=True, return_counts=True)
    return (
        block,
        count,
        np.bincount(index, np.concatenate(residuals)) / count,
        count * cloud.points.count / xyz.shape[1],
    )


def _motions(
    station: Array, block: Array, design: Array, mean: Array, weight: Array, count: int, expected: float
) -> tuple[Array, Array, Array]:
    """Each station's six motions, shape (count, 6); what they leave; and Cauchy's weights against what is no misfit."""
    columns, rows = (6 * station[:, None] + np.arange(6)).ravel(), np.arange(len(block))
    terms = sparse.csr_matrix((design[block].ravel().astype(float), (rows.repeat(6), columns)), (len(block), 6 * count))
    blocks, robust = sparse.csr_matrix((np.ones(len(block)), (block, rows))), weight
    for _ in range(3):
        weighted, share = sparse.diags(robust) @ terms, ratio(1.0, blocks @ robust)
        common, centred = blocks @ weighted, mean - (share * (blocks @ (robust * mean)))[block]
        normal = (terms.T @ weighted - common.T @ sparse.diags(share) @ common).toarray()
        motions = np.linalg.solve(normal + np.eye(6 * count) / expected**2, weighted.T @ centred)
        left = mean - terms @ motions
        left -= (share * (blocks @ (robust * left)))[block]
        robust = weight / (1 + weight * left**2 / 9)
    return motions.reshape(count, 6), left, robust


def _in_cells(mixed: Array, total: Array, sheet: SheetSurface) -> Array:
    """The mean effect in each cell. A block that the sample missed takes that of the blocks around."""
    grid = sheet.frame.grid
    around, weight = (grid.window_sum(each, 5) for each in (mixed, total))
    effect = np.where(total > 0, ratio(mixed, total), ratio(around, np.where(weight > 0.5, weight, 0)))
    return spread(effect.astype(np.float32), BLOCK, grid.shape)
