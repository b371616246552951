"""The frame of a cloud: its base surface, positive side, domain and cells."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Cloud
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..splines.grid import Grid
from .base_fit import mirrored, renumbered
from .choice import choose_base, requested_base
from .curved import CurvedBase
from .frame import Base, Frame
from .plane import UP, PlaneBase, principal_axes
from .sides import open_side
from .survey import FEWEST_POINTS, Survey, View

SAMPLE_POINTS = 150_000
#: The cap on the cells of a frame grows between these two for very large clouds.
MOST_CELLS, MOST_CELLS_WHEN_LARGE, POINTS_A_CELL_WHEN_LARGE = 1_500_000, 4_000_000, 25
#: The steepest surface, in degrees, that is mapped in plan.
GROUND = 60.0


def build_frame(cloud: Cloud, kind: str, viewpoint: Array | None, progress: Progress) -> Frame:
    """Fit a frame of this kind, or choose the kind. `viewpoint` is a world point in metres."""
    progress(0, "Fitting the frame")
    name = cloud.source.name
    drawn = cloud.sample(SAMPLE_POINTS)
    sample = drawn[np.sort(np.unique((drawn - drawn[0]) @ [1.0, np.e, np.pi], return_index=True)[1])]
    if len(sample) < FEWEST_POINTS:
        raise SplineDeformError(f"{name} has too few points: {len(sample)}, and a surface needs {FEWEST_POINTS}.")
    sample = _without_strays(sample)
    origin = sample.mean(axis=0)
    survey = Survey(sample - origin, max(cloud.source.steps), name, progress)
    if np.ptp(survey.points @ principal_axes(survey.points)[1]) <= 2 * max(survey.resolution, 1e-6):
        raise SplineDeformError(f"The points of {name} lie on one line, which spans no surface.")
    kind, view, reason = choose_base(survey) if kind == "auto" else (kind, requested_base(survey, kind), "as requested")
    progress(0.8)

    keep, sign = open_side(*view.spread, None if viewpoint is None else viewpoint - origin)
    if not keep:
        view = View(survey, _reversed(view.base, kind))
    ground = kind == "horizontal" or _is_ground(view.spread[1])
    base, domain = view.base, view.domain
    if cloud.points.count > SAMPLE_POINTS:
        domain = _widened(domain, math.sqrt(view.area / len(sample)) / 2)
    cell = _cell_size(
        domain, view.area, cloud.points.count * view.sample.shape[1] / len(drawn), survey.patches.line_gap
    )
    if kind != "horizontal":
        base, domain, origin = _from_zero(base, domain, origin)
    progress(1)
    return Frame(kind, origin, base, domain, cell, ground, sign, reason, cloud.reference, cloud.source.selection)


def _reversed(base: Base, kind: str) -> Base:
    if isinstance(base, CurvedBase):
        return mirrored(base)
    return PlaneBase(np.diag([1.0, 1.0, -1.0])) if kind == "horizontal" else PlaneBase.facing(-base.axes[2])


def _is_ground(normals: Array) -> bool:
    upward = normals @ UP
    return bool(np.quantile(upward * np.sign(upward.mean()), 0.03) > np.cos(np.radians(GROUND)))


def _without_strays(sample: Array) -> Array:
    """The sample without the few points that lie far from all others."""
    few = len(sample) // 200 + 1
    low, high = np.sort(sample, axis=0)[[few, -1 - few]]
    margin = 0.5 * np.linalg.norm(high - low)
    return sample[np.all((sample >= low - margin) & (sample <= high + margin), axis=1)]


def _widened(domain: Grid, margin: float) -> Grid:
    """With room for the points at the rim that the sample missed."""
    across = 0 if domain.periodic else margin
    origin = domain.origin[0] - margin, domain.origin[1] - across
    return Grid(origin, (domain.extent[0] + 2 * margin, domain.extent[1] + 2 * across), (1, 1), domain.periodic)


def _cell_size(domain: Grid, area: float, points: float, line_gap: float) -> float:
    """Twice the mean point spacing, to two digits, or a whole share of a tube's perimeter.

    Between distant profiles the cells are larger, so that two scans' profiles meet in them.
    """
    length, width = domain.extent
    most = min(max(MOST_CELLS, points / POINTS_A_CELL_WHEN_LARGE), MOST_CELLS_WHEN_LARGE)
    cell = float(f"{max(2 * np.sqrt(area / points), 0.6 * line_gap, np.sqrt(length * width / most)):.2g}")
    return width / max(12, 6 * round(width / cell / 6)) if domain.periodic else cell


def _from_zero(base: Base, domain: Grid, origin: Array) -> tuple[Base, Grid, Array]:
    """The same frame with the domain's corner at (0, 0)."""
    start, moved = np.array(domain.origin), Grid((0.0, 0.0), domain.step, domain.shape, domain.periodic)
    if isinstance(base, CurvedBase):
        return renumbered(base, start), moved, origin
    return base, moved, origin + start @ base.axes[:2]
