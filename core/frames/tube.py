"""First surface coordinates of a tube: chainage along its axis, and the way round it."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..splines.basis import Basis
from ..splines.scattered import fit_points
from ..splines.surface import SplineSurface, surface_design
from .curved import CurvedBase
from .form import Form
from .plane import UP, dot, runs_backwards, unit
from .unroll import Unrolled


def tube_coordinates(sheet: Unrolled) -> tuple[Array, float]:
    """(chainage, perimeter) of each patch, and the mean length of the perimeter.

    Chainage rises towards the east, or upwards in a shaft. The perimeter starts at the invert, or
    on the north side of a shaft.
    """
    axis, tangents = _axis(sheet)
    chainage = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(axis, axis=0), axis=1))])
    start = _seam_directions(tangents)
    station = cKDTree(axis).query(sheet.centres)[1]
    radial = sheet.centres - axis[station]
    u = chainage[station] + dot(radial, tangents[station])
    x, y = dot(radial, start[station]), dot(radial, np.cross(start, tangents)[station])
    angle = np.arctan2(y, x) % (2 * np.pi)
    angles = np.linspace(0, 2 * np.pi, 73)
    sector = np.rint(angle / angles[1]).astype(int) % 72
    seen = np.unique(sector)
    radii = np.interp(angles, angles[seen], [np.median(np.hypot(x, y)[sector == k]) for k in seen], period=2 * np.pi)
    perimeter = np.concatenate([[0], np.cumsum(np.abs(np.diff(radii * np.exp(1j * angles))))])
    return np.column_stack([u, np.interp(angle, angles, perimeter)]), float(perimeter[-1])


def cylinder_base(form: Form, radius: float, start: float, end: float) -> CurvedBase:
    """The outside of a cylinder between two distances along its axis, relative to its centre."""
    axis, start, end = (-form.axis, -end, -start) if runs_backwards(form.axis) else (form.axis, start, end)
    seam, perimeter = _seam_directions(axis[None])[0], 2 * np.pi * radius
    bases = Basis.on(np.array([start, end])), Basis.on(np.linspace(0, perimeter, 13), periodic=True)
    rings = int(np.clip(4 * (end - start) / radius, 4, 200))
    u, v = np.linspace(start, end, rings).repeat(24), np.tile(np.arange(24) * perimeter / 24, rings)
    outwards = np.outer(np.cos(v / radius), seam) + np.outer(np.sin(v / radius), np.cross(seam, axis))
    control = fit_points(bases, surface_design(bases, u, v), np.outer(u, axis) + radius * outwards)[0]
    return CurvedBase(SplineSurface(bases, control), np.column_stack([u, v]))


def _axis(sheet: Unrolled) -> tuple[Array, Array]:
    """Close points on a smooth curve through the centres of slices, and its unit tangents."""
    along = sheet.uv @ sheet.straightest
    direction = np.einsum("k,nki->ni", sheet.straightest, sheet.directions)
    count = int(np.clip(np.ptp(along) / (4 * sheet.spacing), 2, 400))
    slices = np.array_split(np.argsort(along), min(count, max(2, len(along) // 30)))
    stations = np.array([along[each].mean() for each in slices])
    sections = [_section(sheet.centres[each], unit(direction[each].sum(axis=0))) for each in slices]
    centres, radius = np.array([each[0] for each in sections]), np.median([each[1] for each in sections])
    dense = np.linspace(along.min(), along.max(), 4000)
    spans = int(min(np.ptp(along) / (4 * radius), len(slices) / 4))
    if spans < 1:  # too short for its own centres to show a bend, or even a direction
        tangent = unit(direction.sum(axis=0))
        axis, tangents = (
            centres.mean(axis=0) + (dense - stations.mean())[:, None] * tangent,
            np.tile(tangent, (len(dense), 1)),
        )
    else:
        basis = Basis.on(np.quantile(stations, np.linspace(0, 1, spans + 1)))
        control = fit_points((basis,), basis.design(stations), centres, stiffness=1e-3)[0]
        within = np.clip(dense, stations[0], stations[-1])
        tangents = unit(basis.design(within, 1) @ control)
        axis = basis.design(within) @ control + (dense - within)[:, None] * tangents
    return (axis[::-1], -tangents[::-1]) if runs_backwards(axis[-1] - axis[0]) else (axis, tangents)


def _section(points: Array, direction: Array) -> tuple[Array, float]:
    """The centre and radius of the circle that fits a slice; unlike a mean, it is not drawn away from gaps."""
    mean = points.mean(axis=0)
    across = np.linalg.svd(direction[None])[2][1:]
    flat = (points - mean) @ across.T
    centre = np.linalg.lstsq(2 * flat, dot(flat, flat) - np.mean(dot(flat, flat)), rcond=None)[0]
    return mean + centre @ across, float(np.median(np.linalg.norm(flat - centre, axis=1)))


def _seam_directions(tangents: Array) -> Array:
    """Downwards, or northwards in a shaft; carried along without twist where the tube is both."""
    for towards in (-UP, np.array([0.0, 1.0, 0.0])):
        if np.abs(tangents @ towards).max() < 0.9:
            return unit(towards - (tangents @ towards)[:, None] * tangents)
    start = np.empty_like(tangents)
    previous = np.eye(3)[np.abs(tangents[0]).argmin()]
    for at, tangent in enumerate(tangents):
        start[at] = previous = unit(previous - (previous @ tangent) * tangent)
    return start
