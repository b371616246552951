"""Parameters for points in space, from their feet on a Coons patch or on a fitted surface."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..splines.projection import corrected
from ..splines.surface import SplineSurface
from .curves import fit_curve

EDGE_CONTROL_POINTS = 6
#: Points start from the nearest of this many samples a side, and then take this many steps.
SAMPLES, PROJECTION_STEPS = 48, 6
#: Edges that miss each other by more than this share of the patch's size do not meet.
WIDEST_CORNER = 0.2


def coons_patch(edges: Sequence[Array]) -> SplineSurface:
    """The bilinearly blended patch over [0, 1]^2 between curves fitted to four rows of points.

    The edges are those at v = 0 and v = 1, both in order of u, then those at u = 0 and u = 1, both in
    order of v. Blending control points at their Greville abscissae blends the curves exactly.
    """
    size = min(EDGE_CONTROL_POINTS, *(len(edge) for edge in edges))
    if size < 2:
        raise SplineDeformError("Each edge of a surface needs at least 2 points.")
    curves = [fit_curve(edge, size, degree=min(3, size - 1), corrections=0) for edge in edges]
    along_u, along_v = (np.array([each.control_points for each in pair]) for pair in (curves[:2], curves[2:]))
    ends_u, ends_v = along_u[:, [0, -1]].swapaxes(0, 1), along_v[:, [0, -1]]
    extent = np.linalg.norm(np.ptp(np.concatenate(edges), axis=0))
    if np.linalg.norm(ends_u - ends_v, axis=2).max() > WIDEST_CORNER * extent:
        raise SplineDeformError(
            "The edges do not meet at the corners. Give two opposite edges that run the same way, then the edge "
            "that joins their starts and the edge that joins their ends, both running from the first to the second."
        )
    basis = curves[0].basis
    blend = np.column_stack([1 - basis.greville, basis.greville])
    net = np.einsum("jb,bic->ijc", blend, along_u) + np.einsum("ia,ajc->ijc", blend, along_v)
    return SplineSurface((basis, basis), net - np.einsum("ia,jb,abc->ijc", blend, blend, (ends_u + ends_v) / 2))


def coons_parameters(points: Array, edges: Sequence[Array]) -> Array:
    """The (u, v) of each point's foot on the Coons patch, shape (points, 2)."""
    patch, ticks = coons_patch(edges), np.linspace(0, 1, SAMPLES)
    nearest = cKDTree(patch.on_grid(ticks, ticks).reshape(SAMPLES**2, -1)).query(points)[1]
    parameters = ticks[np.column_stack(np.divmod(nearest, SAMPLES))]
    for _ in range(PROJECTION_STEPS):
        parameters = nearer_feet(patch, points, parameters)
    return parameters


def nearer_feet(surface: SplineSurface, points: Array, parameters: Array) -> Array:
    """The (u, v) of the points after one step towards their feet on the surface."""
    tangents = np.stack(surface.derivatives(parameters[:, 0], parameters[:, 1], [(1, 0), (0, 1)]), axis=1)
    return corrected(surface, surface.bases, tangents, points, parameters)
