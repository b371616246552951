"""The frame of one sheet: its base surface, positive side, domain and cells."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..base.arrays import Array, first_of_runs, in_box
from ..base.cloud import Cloud
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..splines.grid import Grid
from .base_fit import mirrored, renumbered, turned_round
from .choice import choose_base, is_ground, requested_base
from .curved import CurvedBase
from .frame import Base, SheetFrame
from .plane import PlaneBase, principal_axes, runs_backwards
from .sides import is_guess, open_side
from .survey import FEWEST_POINTS, Survey, View

SAMPLE_POINTS = 150_000
#: The cap on the cells of a frame grows between these two for very large clouds.
MOST_CELLS, MOST_CELLS_WHEN_LARGE, POINTS_A_CELL_WHEN_LARGE = 1_500_000, 4_000_000, 25


def build_frame(cloud: Cloud, kind: str, viewpoints: Array, progress: Progress) -> SheetFrame:
    """Fit one frame of this kind to a whole cloud, or choose the kind. `viewpoints` are world points in metres."""
    progress(0)
    drawn = cloud.sample(SAMPLE_POINTS, progress)
    sample = _without_strays(_distinct(drawn))
    origin = sample.mean(axis=0)
    survey = Survey(sample - origin, max(cloud.source.steps), cloud.source.name, progress)
    kind, view, reason = choose_base(survey) if kind == "auto" else (kind, requested_base(survey, kind), "as requested")
    progress(0.8)

    keep, sign = open_side(*view.spread, viewpoints - origin)
    if not keep:
        view = View(survey, reversed_base(view.base, kind))
    if (base := forwards(view.base)) is not view.base:
        view = View(survey, base)
    margin = math.sqrt(view.area / len(sample)) / 2 if cloud.points.count > SAMPLE_POINTS else 0
    points = cloud.points.count * view.sample.shape[1] / len(drawn)
    cell = cell_size(view.domain.widened(margin), math.sqrt(view.area / points), points, survey.patches.line_gap)
    frame = frame_on(view, kind, origin, margin, cell, reason, cloud)
    guessed = not len(viewpoints) and is_guess(*view.spread)
    progress(1)
    return replace(frame, ground=kind == "horizontal" or is_ground(view.spread[1]), sign=sign, guessed=guessed)


def require_spread(sample: Array, cloud: Cloud) -> None:
    """Refuse a sample of too few points, or of points on one line."""
    name, sample = cloud.source.name, _distinct(sample[:SAMPLE_POINTS])
    if len(sample) < FEWEST_POINTS:
        raise SplineDeformError(f"{name} has too few points: {len(sample)}, and a surface needs {FEWEST_POINTS}.")
    sample = _without_strays(sample)
    if np.ptp((sample - sample[0]) @ principal_axes(sample)[1]) <= 2 * max(*cloud.source.steps, 1e-6):
        raise SplineDeformError(f"The points of {name} lie on one line, which spans no surface.")


def frame_on(view: View, kind: str, origin: Array, margin: float, cell: float, reason: str, cloud: Cloud) -> SheetFrame:
    """The frame on a view's base, with a `margin` round its points. Its sign and its kind of map are still open."""
    domain = view.domain.widened(margin)
    frame = SheetFrame(
        kind, origin, view.base, domain, cell, False, "", reason, cloud.reference, cloud.source.selection
    )
    return frame if kind == "horizontal" else moved_to(frame, np.zeros(2))


def moved_to(frame: SheetFrame, corner: Array) -> SheetFrame:
    """The same frame, with (u, v) renumbered so that its domain starts at `corner`."""
    start, domain = frame.domain.origin - corner, replace(frame.domain, origin=(float(corner[0]), float(corner[1])))
    if isinstance(frame.base, CurvedBase):
        return replace(frame, base=renumbered(frame.base, start), domain=domain)
    return replace(frame, origin=frame.origin + start @ frame.base.axes[:2], domain=domain)


def reversed_base(base: Base, kind: str) -> Base:
    """The same surface, facing the other way."""
    if isinstance(base, CurvedBase):
        return mirrored(base)
    return PlaneBase(np.diag([1.0, 1.0, -1.0])) if kind == "horizontal" else PlaneBase.facing(-base.axes[2])


def forwards(base: Base) -> Base:
    """The same surface, with u running as a tube's does unless v runs uphill, which fixes u already."""
    if isinstance(base, PlaneBase) or base.surface.bases[1].periodic:
        return base
    along_u, along_v = (each.mean(axis=0) for each in base.geometry(*base.seeds.T)[1:3])
    return turned_round(base) if along_v[2] < 0.3 and runs_backwards(along_u) else base


def _distinct(sample: Array) -> Array:
    key = (sample - sample[0]) @ [1.0, np.e, np.pi]
    return sample if first_of_runs(np.sort(key)).all() else sample[np.sort(np.unique(key, return_index=True)[1])]


def _without_strays(sample: Array) -> Array:
    """The sample without the few points that lie far from all others."""
    few = len(sample) // 200 + 1
    low, high = np.sort(sample, axis=0)[[few, -1 - few]]
    margin = 0.5 * np.linalg.norm(high - low)
    return sample[in_box(sample, low - margin, high + margin)]


def cell_size(domain: Grid, spacing: float, points: float, line_gap: float, fewest_round: int = 12) -> float:
    """Twice the `spacing` of the points, to two digits, or a whole share of a tube's perimeter.

    Between distant profiles the cells are larger, so that two scans' profiles meet in them.
    """
    length, width = domain.extent
    most = min(max(MOST_CELLS, points / POINTS_A_CELL_WHEN_LARGE), MOST_CELLS_WHEN_LARGE)
    cell = float(f"{max(2 * spacing, 0.6 * line_gap, np.sqrt(length * width / most)):.2g}")
    return width / max(fewest_round, 6 * round(width / cell / 6)) if domain.periodic else cell
