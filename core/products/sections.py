"""Sections through fitted epochs, and through a raw cloud."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..base.cloud import Cloud
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..epochs.shape import SheetSurface
from ..frames.frame import SheetFrame
from ..monitoring.brief import Brief
from ..monitoring.judgement import Judgement, judge_path
from ..monitoring.record import SheetRecord, interpolated
from ..selection.criteria import Criterion, Evidence, criterion_named
from ..selection.ranker import Ranker
from ..sites.site import Site
from ..splines.basis import Basis
from ..splines.scattered import fit_points

FEWEST_POINTS, MOST_POINTS = 12, 50_000


@dataclass(frozen=True, eq=False)
class Section:
    """A path over one sheet, sampled at `distance` metres. It runs across the surface if it has a `chainage`.

    `offsets` is indexed [epoch, sample] and `changes` [later epoch, deformation or lod95, sample]; both are NaN where
    not measured. `layers` has the four of `Counted` in the last epoch, from the cell of each sample, so that a report
    reads the same figures here as on its map. A `regular` section was cut only because its chainage is a multiple of
    the interval. Cut from a raw cloud, it has the `points` as rows of distance, u, v and offset, and the number of its
    curve's `control_points`.
    """

    name: str
    frame: SheetFrame
    chainage: float | None
    distance: Array
    uv: Array
    offsets: Array
    changes: Array
    layers: Array
    regular: bool = False
    points: Array | None = None
    control_points: int | None = None

    def judged(self, brief: Brief) -> Judgement:
        """How its last epoch stands. The cell of a reading is the number of its sample."""
        if not len(self.changes):
            return Judgement()
        share = np.isfinite(self.layers[0]).sum() / np.isfinite(self.offsets[0]).sum()
        return replace(judge_path(self.frame, self.uv, self.layers, brief), share=float(share))

    def world(self, offset: Array) -> Array:
        """Shape (3, samples), in metres."""
        u, v = np.nan_to_num(self.uv)
        return self.frame.place(u, v, offset)


@dataclass(frozen=True, eq=False)
class Profiles:
    """Sections through the epochs that have these `labels`. `convergence` is empty unless they cross a tunnel."""

    site: Site
    source: str
    labels: list[str]
    sections: list[Section]
    brief: Brief
    convergence: dict[str, Array]

    @property
    def lines(self) -> Iterator[tuple[str, str, Array]]:
        """For CAD: the layer, the label and the vertices of each epoch of each section, in the input's coordinates."""
        for section in self.sections:
            for epoch, (label, offset) in enumerate(zip(self.labels, section.offsets)):
                yield label, "" if epoch else section.name, section.world(offset).T / self.site.reference.units

    @property
    def table(self) -> dict[str, Array]:
        """One row for each sample and epoch. x, y and z are in the input's coordinates."""
        parts = []
        for section in self.sections:
            changes = np.concatenate([np.full((1, 2, len(section.distance)), np.nan), section.changes])
            for label, offset, (value, lod95) in zip(self.labels, section.offsets, changes):
                world = section.world(offset) / self.site.reference.units[:, None]
                names = (np.full(len(offset), each) for each in (section.name, label))
                chainage = self.brief.chainage.at(section.frame, section.world(offset)[:2], section.uv[0])
                parts.append((*names, section.distance, *world, *section.uv, offset, value, lod95, chainage))
        titles = "section", "epoch", "distance_m", *"xyzuv", "offset_m", "deformation_m", "lod95_m", "chainage_m"
        return {title: np.concatenate(columns) for title, columns in zip(titles, zip(*parts))}


def cut(
    record: SheetRecord, covered: Array, name: str, chainage: float | None, distance: Array, uv: Array
) -> Section | None:
    """The epochs of a sheet along a path, or None if it misses the cells `covered` in the first epoch."""
    grid = record.frame.grid
    seen = np.isfinite(interpolated(np.where(covered, 0.0, np.nan), grid, *uv))
    if not seen.any():
        return None
    first = np.where(seen, record.splines[0](*np.where(seen, uv, 0)), np.nan)
    changes, layers = interpolated(record.changes, grid, *uv), np.full((4, len(distance)), np.nan)
    if len(changes):
        cells = grid.cell(*uv[:, seen])
        layers[:, seen] = [each.take(cells) for each in (*record.changes[-1], *record.counted[-1])]
    # A later epoch is the first plus its deformation: its own spline would differ by roughness and noise too.
    return Section(
        name, record.frame, chainage, distance, uv, np.vstack([first, first + changes[:, 0]]), changes, layers
    )


def through_cloud(
    section: Section, cloud: Cloud, surface: SheetSurface, width: float, criterion: str, progress: Progress
) -> Section:
    """The section as a B-spline curve through the points within `width` / 2 of it, apart from clutter."""
    seen = np.flatnonzero(np.isfinite(section.offsets[0]))
    path, frame, parts = section.uv[:, seen].T, surface.frame, []
    tree = cKDTree(path)
    for chunk in cloud.points.chunks:
        progress()
        points = frame.project(cloud.points[chunk])
        points = points[
            :, np.all((path.min(axis=0) - width <= points[:2].T) & (path.max(axis=0) + width >= points[:2].T), axis=1)
        ]
        gap, nearest = tree.query(points[:2].T, distance_upper_bound=width / 2)
        parts.append(np.vstack([seen[nearest[np.isfinite(gap)]], points[:, np.isfinite(gap)]]))
    index, u, v, offset = np.concatenate(parts, axis=1)[:, : MOST_POINTS * 20]
    if len(u) < FEWEST_POINTS:
        raise SplineDeformError(f"The section '{section.name}' meets only {len(u)} points. Give it a larger width.")
    index, residual = index.astype(int), offset - surface.spline(u, v)
    tangent = np.nan_to_num(np.gradient(section.uv, section.distance, axis=1))[:, index]
    distance = section.distance[index] + np.sum(
        (np.array([u, v]) - section.uv[:, index]) * tangent, axis=0
    ) / np.maximum(np.sum(tangent**2, axis=0), 1e-9)
    # Each point is carried sideways to the line along the surface, so that a cross-fall adds no scatter.
    points = np.array(
        [
            distance,
            *section.uv[:, index],
            np.interp(distance, section.distance[seen], section.offsets[0, seen]) + residual,
        ]
    )
    points = points[:, np.abs(residual) <= 6 * surface.residual_rms + 1e-6]
    points = points[:, np.argsort(points[0])][:, :: max(1, points.shape[1] // MOST_POINTS)]
    counts = np.unique(np.geomspace(4, max(min(points.shape[1] // 6, 400), 4), 40).astype(int)).tolist()
    basis, control = _selected_curve(points[0], points[3], counts, criterion_named(criterion))
    within = np.isfinite(section.offsets[0]) & (section.distance >= points[0, 0]) & (section.distance <= points[0, -1])
    fitted = np.where(within, basis.design(np.clip(section.distance, points[0, 0], points[0, -1])) @ control, np.nan)
    progress(1)
    return replace(section, offsets=fitted[None], points=points, control_points=basis.size)


def _selected_curve(distance: Array, offset: Array, counts: list[int], criterion: Criterion) -> tuple[Basis, Array]:
    """The basis and the control points of the best cubic with one of these numbers of control points."""
    sigma = max(float(np.std(np.diff(offset))) / np.sqrt(2), 1e-9)

    def fitted(count: int) -> tuple[tuple[Basis, Array], Evidence]:
        basis = Basis.on(np.linspace(distance[0], distance[-1], count - 2))
        design = basis.design(distance)
        control, residual_sum, supported = fit_points((basis,), design, offset)
        return (basis, control), Evidence(residual_sum, len(offset), supported, 1, lambda: [design], sigma)

    return Ranker(criterion, fitted).choose(counts)
