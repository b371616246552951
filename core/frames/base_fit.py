"""The smooth surface in space through patches with first surface coordinates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from ..splines.basis import Basis
from ..splines.projection import step_to_feet
from ..splines.scattered import fit_points
from ..splines.surface import SplineSurface, surface_design
from .curved import CurvedBase
from .plane import dot

#: The base need not come nearer to the points than this share of the sheet's width.
NEAR_ENOUGH = 0.002
#: Twice the spans must bring the offsets down to this share, or what is left is relief.
WORTHWHILE = 0.7
MOST_CORRECTIONS = 8
#: The weight of the base's bending, in units of one patch's weight.
STIFFNESS = 0.01


@dataclass(frozen=True, eq=False)
class _Attempt:
    base: CurvedBase
    offsets: Array
    shift: float

    @property
    def error(self) -> float:
        """An offset that only corners and clutter exceed."""
        return float(np.quantile(np.abs(self.offsets), 0.9))


def smooth_base(points: Array, uv: Array, perimeter: float | None = None) -> CurvedBase:
    """The coarsest bicubic surface that follows the form, with parameters corrected until they settle.

    With a `perimeter`, the surface closes along v after that length.
    """
    extent = np.array([np.ptp(uv[:, 0]), perimeter or np.ptp(uv[:, 1])])
    width = perimeter or extent.min()
    shortest = max(width / (32 if perimeter else 12), np.sqrt(12 * extent.prod() / len(points)))
    spans = np.maximum(np.rint(extent / (2 * width)), [1, 8 if perimeter else 1]).astype(int)
    best = _attempt(points, uv, spans, perimeter, np.zeros(len(points)))
    while best.error > NEAR_ENOUGH * width:
        finer = [spans * factor for factor in ((2, 1), (1, 2), (2, 2), (3, 1), (1, 3))]
        finer = [each for each in finer if np.all((extent / each >= shortest) | (each == spans))]
        attempts = [_attempt(points, uv, each, perimeter, best.offsets) for each in finer]
        # Prefer few spans: a lattice with twice as many must be clearly better.
        costs = [each.error * np.prod(more / spans) ** 0.25 for each, more in zip(attempts, finer)]
        if not costs or attempts[np.argmin(costs)].error > WORTHWHILE * best.error:
            break
        spans, best = finer[np.argmin(costs)], attempts[np.argmin(costs)]
    for _ in range(MOST_CORRECTIONS):
        best = _attempt(points, best.base.seeds, spans, perimeter, best.offsets)
        if best.shift < 1e-4 * width:
            break
    return best.base


def _attempt(points: Array, uv: Array, spans: Array, perimeter: float | None, offsets: Array) -> _Attempt:
    """Fit with less weight on large `offsets`, then move each parameter to its point's foot."""
    low, high = uv.min(axis=0), uv.max(axis=0)
    low, high = low - 0.01 * (high - low), high + 0.01 * (high - low)
    if perimeter:
        low[1], high[1] = 0, perimeter
    bases = (
        Basis.on(np.linspace(low[0], high[0], spans[0] + 1)),
        Basis.on(np.linspace(low[1], high[1], spans[1] + 1), periodic=bool(perimeter)),
    )
    roots = sparse.diags(1 / np.hypot(1, offsets / (3 * np.quantile(np.abs(offsets), 0.9) + 1e-9)))
    surface = SplineSurface(bases, fit_points(bases, surface_design(bases, *uv.T), points, roots.dot, STIFFNESS)[0])
    foot, along_u, along_v, normals = CurvedBase(surface, uv).geometry(*uv.T)
    step = step_to_feet(np.stack([along_u, along_v], axis=1), points - foot)
    step = np.clip(step, -0.25 * min(surface.knot_spacing), 0.25 * min(surface.knot_spacing))
    return _Attempt(CurvedBase(surface, uv + step), dot(points - foot, normals), float(np.sqrt(np.mean(step**2))))


def mirrored(base: CurvedBase) -> CurvedBase:
    """The same surface with its normal reversed: u runs backwards on a sheet, v on a tube."""
    return _reversed_along(base, int(base.surface.bases[1].periodic))


def turned_round(base: CurvedBase) -> CurvedBase:
    """The same open surface with both u and v running backwards, and so with the same normal."""
    return _reversed_along(_reversed_along(base, 0), 1)


def _reversed_along(base: CurvedBase, axis: int) -> CurvedBase:
    basis = base.surface.bases[axis]
    control = np.flip(base.surface.control_points, axis)
    seeds = base.seeds.copy()
    seeds[:, axis] = basis.breaks[0] + basis.breaks[-1] - seeds[:, axis]
    return CurvedBase(SplineSurface(base.surface.bases, np.roll(control, 3 * basis.periodic, axis)), seeds)


def renumbered(base: CurvedBase, start: Array) -> CurvedBase:
    """The same surface with the parameters `start` renamed to (0, 0)."""
    along_u, along_v = (Basis(each.knots - at, 3, each.periodic) for each, at in zip(base.surface.bases, start))
    return CurvedBase(SplineSurface((along_u, along_v), base.surface.control_points), base.seeds - start)
