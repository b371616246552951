"""Poses worth trying for a scan that is level, but has a heading and an origin of its own.

Both scans are drawn in plan. At every heading, the correlation of the two plans over all shifts is one Fourier
transform. Its peaks give the heading and the shift in plan, and the facets above each other then vote for the level.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..base.poses import pose_of, posed
from ..base.progress import Progress
from ..frames.plane import UP, dot
from ..sites.facets import Facets
from ..splines.grid import ratio
from .matching import ALIKE

#: The two plans side by side are so many cells across. Each holds this share of its facets, without the far fringe.
CELLS, BULK = 160, 0.97
#: Each heading offers so many peaks, and no two peaks are within so many cells of each other.
PEAKS_A_HEADING, APART = 4, 3
#: What is the same over so many cells, such as a tilt, is no landmark.
BROAD = 4.0
#: The orders of the bands of a plan: turning it by an angle turns their values by so many times that.
ORDERS = np.array([2, 1, 0])


def proposed_poses(target: Facets, source: Facets, count: int, progress: Progress) -> list[Array]:
    """About so many poses that take the source to the target, to within a few cells of the plans."""
    (middle, radius), (own_middle, own_radius) = _bulk(target), _bulk(source)
    cell = max(2 * (radius + own_radius) / (CELLS - 4), target.spacing)
    places, bands = _plan(target, middle, radius, cell)
    fixed = fft.fft2(_drawn(places, bands))
    fixed /= np.sqrt(ndimage.uniform_filter(np.abs(fixed), (1, 3, 3), mode="wrap")) + 1e-9
    places, bands = _plan(source, own_middle, own_radius, cell)
    headings = np.linspace(0, 2 * np.pi, max(36, math.ceil(4 * own_radius / cell)), endpoint=False)
    peaks: list[list[tuple[float, float, complex]]] = [[] for _ in range(len(ORDERS) + 1)]
    for heading in headings.tolist():
        progress()
        turned = _drawn(places * np.exp(1j * heading), bands * np.exp(1j * heading * ORDERS[:, None]))
        scores = fft.ifft2(fixed * fft.fft2(turned).conj()).real
        scores /= (
            np.sqrt(np.sum(np.abs(fixed) ** 2, axis=(1, 2)) * np.sum(np.abs(bands) ** 2, axis=1))[:, None, None] + 1e-9
        )
        for found, score in zip(peaks, [scores.sum(axis=0), *scores]):
            found += [(height, heading, shift) for height, shift in _peaks(score)]
    chosen: list[tuple[float, complex]] = []
    for found in peaks:
        wanted = len(chosen) + count // len(peaks)
        for _, heading, shift in sorted(found, key=lambda each: -each[0]):
            turns = (abs(np.exp(1j * heading) - np.exp(1j * other)) * own_radius / cell / 2 for other, _ in chosen)
            if all(turn + abs(shift - other) > APART for turn, (_, other) in zip(turns, chosen)):
                chosen.append((heading, shift))
            if len(chosen) == wanted:
                break
    plan, voters = cKDTree(target.centres[:, :2]), source.some(300)
    poses = (
        pose_of(middle - own_middle + cell * np.array([shift.real, shift.imag, 0]), heading * UP, own_middle)
        for heading, shift in chosen
    )
    return [_levelled(each, target, plan, voters, cell) for each in poses]


def _bulk(facets: Facets) -> tuple[Array, float]:
    """The middle of a scan, and the radius in plan that holds most of it."""
    middle = np.quantile(facets.centres, [1 - BULK, BULK], axis=0).mean(axis=0)
    return middle, float(np.quantile(np.linalg.norm((facets.centres - middle)[:, :2], axis=1), BULK))


def _plan(facets: Facets, middle: Array, radius: float, cell: float) -> tuple[Array, Array]:
    """The occupied cells of a plan as complex places, and their three bands.

    These are the direction of the walls, the slope of the ground, and how much surface stands in the cell. Each is
    limited in size, so that faint relief counts nearly as much as bold.
    """
    places = ((facets.centres - middle) @ np.array([1, 1j, 0])) / cell
    facets, places = facets[np.abs(places) <= radius / cell], places[np.abs(places) <= radius / cell]
    across, up, areas = facets.normals @ np.array([1, 1j, 0]), facets.normals[:, 2], facets.areas.astype(float)
    gentle = areas * (np.abs(up) > 0.5)
    rows = np.array([areas * across**2 * (np.abs(up) < 0.7), gentle * across * np.sign(up), gentle, areas, places])
    sums = _drawn(places, np.vstack([rows, np.ones(len(places))]))
    walls, slopes, ground, standing = sums[:4] / cell**2
    count = sums[5].real
    slope = _detail(slopes / np.maximum(ground.real, 1e-9), ground.real > 0)
    bands = [walls / (np.abs(walls) + 1), slope, _detail(np.log(np.maximum(standing.real, 1)), count > 0)]
    return sums[4][count > 0] / count[count > 0], np.array([each[count > 0] for each in bands])


def _detail(values: Array, known: Array) -> Array:
    """What stands out from its surroundings, limited to 1."""
    total, weight = (ndimage.gaussian_filter(each, BROAD, mode="wrap") for each in (values * known, 1.0 * known))
    detail = (values - total * ratio(1.0, weight)) * known
    usual = np.mean(np.abs(detail[known])) if known.any() else 0.0
    return detail / (np.abs(detail) + usual + 1e-9)


def _drawn(places: Array, bands: Array) -> Array:
    """The sums of each band in the cells of a grid that repeats, shape (bands, CELLS, CELLS)."""
    row, column = (np.rint(each).astype(int) % CELLS for each in (places.real, places.imag))
    sums = np.zeros((len(bands), CELLS**2), dtype=np.complex64)
    for total, each in zip(sums, bands):
        total.real, total.imag = (np.bincount(row * CELLS + column, part, CELLS**2) for part in (each.real, each.imag))
    return sums.reshape(-1, CELLS, CELLS)


def _peaks(score: Array) -> list[tuple[float, complex]]:
    """The highest few of a correlation, with their shifts in cells. It is used up."""
    found, near = [], np.arange(-APART, APART + 1)
    for _ in range(PEAKS_A_HEADING):
        row, column = divmod(int(score.argmax()), CELLS)
        shift = complex(*((each + CELLS // 2) % CELLS - CELLS // 2 for each in (row, column)))
        found.append((float(score[row, column]), shift))
        score[(row + near[:, None]) % CELLS, (column + near) % CELLS] = -np.inf
    return found


def _levelled(pose: Array, target: Facets, plan: cKDTree, voters: Facets, cell: float) -> Array:
    """The pose raised by the commonest height between a voter and the like facets above and below it."""
    points, normals = posed(voters.centres, pose), voters.normals @ pose[:3, :3].T
    distance, other = plan.query(points[:, :2], 8)
    alike = (distance < 2 * cell) & (np.abs(dot(target.normals[other], normals[:, None])) > ALIKE)
    rises = np.sort((target.centres[other, 2] - points[:, 2:])[alike])
    if len(rises):
        ends = np.searchsorted(rises, rises + 2 * cell)
        first = int(np.argmax(ends - np.arange(len(rises))))
        pose[2, 3] += np.median(rises[first : ends[first]])
    return pose
