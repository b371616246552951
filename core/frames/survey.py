"""A sample of a cloud, and how well a base surface describes it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, first_of_each
from ..base.progress import Progress
from ..clutter.layers import pilot_fit, rough_fit
from ..clutter.one_layer import NotOneSheet, require_one_layer
from ..splines.grid import Grid
from .curved import CurvedBase
from .frame import Base
from .patches import FlatPatches
from .plane import PlaneBase, dot, robust_normal

FEWEST_POINTS = 50
#: A base should account for the first share of the cloud's flat patches, and must for the second.
MOSTLY, ENOUGH = 0.75, 0.6


@dataclass(frozen=True, eq=False)
class Survey:
    """A sample of the cloud, reduced to its mean."""

    points: Array
    resolution: float
    name: str
    progress: Progress

    @cached_property
    def patches(self) -> FlatPatches:
        return FlatPatches.of(self.points)

    @cached_property
    def plane(self) -> View:
        return View(self, PlaneBase.facing(robust_normal(self.points[:30_000])))


@dataclass(frozen=True, eq=False)
class View:
    """The sample as one base surface sees it."""

    survey: Survey
    base: Base

    @cached_property
    def _projected(self) -> Array:
        self.survey.progress()
        return self.base.project(self.survey.points.T)

    @cached_property
    def sample(self) -> Array:
        return self._projected.compress(np.isfinite(self._projected[2]), axis=1)

    @cached_property
    def domain(self) -> Grid:
        low, extent = self.sample[:2].min(axis=1), np.maximum(np.ptp(self.sample[:2], axis=1), 1e-6)
        periodic = isinstance(self.base, CurvedBase) and self.base.surface.bases[1].periodic
        if isinstance(self.base, CurvedBase) and periodic:
            low[1], extent[1] = self.base.surface.bases[1].breaks[0], self.base.surface.bases[1].length
        return Grid((float(low[0]), float(low[1])), (float(extent[0]), float(extent[1])), (1, 1), periodic)

    @cached_property
    def spread(self) -> tuple[Array, Array]:
        """Evenly spread points of the cloud, and the base's normals under them."""
        index = first_of_each(self.domain.about(4000).cell(*np.nan_to_num(self._projected[:2])))
        index = index[np.isfinite(self._projected[2, index])]
        return self.survey.points[index], self.base.geometry(*self._projected[:2, index])[3]

    @cached_property
    def area(self) -> float:
        """The area that holds points, from the distance to each point's twentieth neighbour."""
        places = self.sample[:2, :40_000].T
        each = np.pi * cKDTree(places, balanced_tree=False).query(places[:5000], [21])[0][:, 0] ** 2 / 20
        return float(min(np.mean(np.minimum(each, np.quantile(each, 0.98))) * len(places), np.prod(self.domain.extent)))

    @cached_property
    def bend(self) -> float:
        """The angle in degrees by which the overall form, without its relief, leans from the base."""
        u, v, _ = sample = self.on_sheet
        spans = min(9 * max(self.domain.extent) / min(self.domain.extent), 40, len(u) / 200)
        slopes = rough_fit(self.domain, sample, spans).derivatives(u[:5000], v[:5000], ((1, 0), (0, 1)))
        return float(np.degrees(np.arctan(np.quantile(np.hypot(*slopes), 0.9))))

    @cached_property
    def on_sheet(self) -> Array:
        """Part of the sample, without its clutter."""
        part = self.sample[:, :30_000]
        return part[:, pilot_fit(self.domain, part, self.survey.resolution)[1]]

    @cached_property
    def explained(self) -> float:
        """The share of flat patches that the base sees from the front, with no other patch over them."""
        patches = self.survey.patches
        if len(patches.index) < FEWEST_POINTS:
            return 1.0
        projected = self._projected[:, patches.index]
        found = np.isfinite(projected[2])
        if found.sum() < FEWEST_POINTS:
            return 0.0
        u, v, offset = projected[:, found]
        seen = np.abs(dot(self.base.geometry(u, v)[3], patches.normals[found])) > np.cos(np.radians(70))
        places = np.column_stack([u, v])
        gap, other = cKDTree(places).query(places, 5)
        spacing = np.median(cKDTree(patches.centres).query(patches.centres, [5])[0])
        covered = np.any(np.abs(offset[other] - offset[:, None]) > 3 * gap + 2 * spacing, axis=1)
        return float(np.sum(seen & ~covered) / len(found))

    def checked(self, needed: float = ENOUGH) -> View:
        require_one_layer(self.domain, self.sample, self.survey.resolution, self.survey.name)
        if self.explained < needed:
            raise NotOneSheet(
                self.survey.name, f"{1 - self.explained:.0%} of its surfaces stand edge-on or behind others"
            )
        return self
