"""The comparison of two epochs."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.cloud import ALL_POINTS, GROUND_POINTS
from ..base.errors import SplineDeformError
from ..base.geodata import Features, Points, Raster, multipolygon_wkb
from ..base.progress import Progress
from ..epochs.shape import Surface
from ..monitoring.record import Record
from ..monitoring.zones import Limits, Zone, find_zones, outline
from ..products.maps import Map, map_grid
from ..selection.criteria import Criterion
from ..sites.frame import Frame
from .datum import Datum, DatumRequest
from .field import Field, estimate_field
from .observations import Observations, observe
from .rigid import RigidFit, RigidModel
from .rounding import terrace_variance
from .significance import Z95, congruency, smallest_detectable, states


@dataclass(frozen=True, eq=False)
class Comparison:
    """What moved between two epochs.

    `deformation` and `lod95` are in metres over the cells of `frame.grid`, with NaN where nothing was
    measured. `rigid` is the shift and tilt that best explain the deformation, and `distortion` the rest.
    `datum_variance` is the part of each cell's variance that all cells share.
    """

    earlier: Surface
    later: Surface
    observations: Observations
    field: Field
    deformation: Array
    lod95: Array
    distortion: Array
    rigid: RigidFit
    datum: Datum | None
    registration_error: float
    datum_variance: Array
    p_value: float
    detectable: list[tuple[float, float]]
    limits: Limits
    map: Map

    @property
    def frame(self) -> Frame:
        return self.earlier.frame

    @property
    def moved(self) -> bool:
        """The verdict of the global test, at the 5 % level."""
        return self.p_value < 0.05

    @cached_property
    def significant(self) -> Array:
        return states(self.deformation, self.lod95)

    @cached_property
    def bands(self) -> dict[str, Array]:
        return self.map.bands("deformation", self.deformation, self.lod95)

    @cached_property
    def raster(self) -> Raster:
        return self.map.raster(self.bands)

    @property
    def points(self) -> Points:
        return self.map.points(self.bands)

    @property
    def record(self) -> Record:
        names, splines = zip(*((each.source.name, each.spline) for each in (self.earlier, self.later)))
        return Record(self.frame, list(names), None, list(splines), np.array([[self.deformation, self.lod95]]), None)

    @cached_property
    def zones(self) -> list[Zone]:
        return find_zones(self)

    @cached_property
    def zone_outlines(self) -> list[list[list[Array]]]:
        """For each zone, its polygons in the raster's coordinates."""
        polygons = (outline(zone, self.frame.grid) for zone in self.zones)
        return [[[self.map.coordinates(*ring.T) for ring in rings] for rings in each] for each in polygons]

    @cached_property
    def zone_table(self) -> dict[str, Array]:
        """One row for each zone. x, y and z place its peak, in the input's coordinates."""
        zones, grid = self.zones, self.frame.grid
        row, column = np.divmod(np.array([each.peak_cell for each in zones], dtype=int), grid.shape[1])
        u, v = grid.centres(0)[row], grid.centres(1)[column]
        world = self.frame.place(u, v, self.earlier.spline(u, v)) / self.frame.reference.units[:, None]
        numbers = {"area_m2": "area", "peak_m": "peak", "peak_lod95_m": "peak_lod95", "mean_m": "mean"}
        numbers |= {"volume_m3": "volume", "volume_lod95_m3": "volume_lod95"}
        return {
            "zone": np.arange(1, len(zones) + 1, dtype=np.int32),
            "direction": np.array([each.direction for each in zones], dtype=str),
            **{
                name: np.array([getattr(each, field) for each in zones], dtype=float) for name, field in numbers.items()
            },
            "limit_reached": np.array([self.limits.reached(each.peak) for each in zones], dtype=str),
            **dict(zip("xyzuv", (*world, u, v))),
        }

    @property
    def zone_features(self) -> Features:
        return Features(
            "MultiPolygon", [multipolygon_wkb(each) for each in self.zone_outlines], self.zone_table, self.map.wkt
        )

    def volume(self, cells: Array) -> tuple[float, float]:
        """The net volume over measured cells, given as flat indices, and the half-width of its 95 % interval."""
        if not len(cells):
            return 0.0, 0.0
        areas, weight, value, own, shared = (
            each.take(cells).astype(float)
            for each in (
                self.frame.cell_areas,
                self.observations.weight,
                self.deformation,
                self.field.variance,
                self.datum_variance,
            )
        )
        # A volume counts all cells alike, so it is less precise than their weighted mean.
        even = np.count_nonzero(weight) / np.mean(weight[weight > 0] ** -0.5) ** 2 if weight.any() else np.float64(0)
        variance = min(float(self.field.noise.of_mean(even, len(cells))), float(np.mean(np.sqrt(own)) ** 2))
        return float(areas @ value), float(Z95 * np.sqrt(variance + shared.mean()) * areas.sum())


def require_comparable(earlier: Surface, later: Surface) -> None:
    names = f"{earlier.source.name} and {later.source.name}"
    if earlier.frame.identity != later.frame.identity:
        raise SplineDeformError(
            f"{names} were fitted on different frames. Fit the later cloud again, with the earlier surface's "
            "file as its frame (--frame EARLIER.npz)."
        )
    if {earlier.source.selection, later.source.selection} == {ALL_POINTS, GROUND_POINTS}:
        raise SplineDeformError(
            f"Of {names}, one was fitted to its classified ground and the other to all points, which would show "
            "plants as change. Fit both with the same classes (--classes all)."
        )


@dataclass(frozen=True, eq=False)
class Terms:
    """How surfaces are compared. `registration_error` is a standard deviation in metres."""

    criterion: Criterion
    cell_size: float | None
    registration_error: float
    datum: DatumRequest | None
    limits: Limits


def compare_surfaces(earlier: Surface, later: Surface, terms: Terms, progress: Progress) -> Comparison:
    """Difference two surfaces on one frame."""
    require_comparable(earlier, later)
    pairing, judging = progress.split(1, 7)
    pairing(0, "Differencing the cells")
    return judge(earlier, later, observe(earlier, later, pairing), terms, judging)


def judge(
    earlier: Surface,
    later: Surface,
    observations: Observations,
    terms: Terms,
    progress: Progress,
    shared: Array | None = None,
) -> Comparison:
    """Estimate and test the observed change. `shared`, if known, is the variance that no averaging lowers."""
    view, request = Map(earlier, map_grid(earlier.frame, terms.cell_size)), terms.datum
    estimating, judging = progress.split(6, 1)
    measured = observations.measured
    with ThreadPoolExecutor(1) as aside:  # geometry, while the estimation keeps only one core busy
        modelled = aside.submit(RigidModel.of, earlier, later, measured)
        aside.submit(lambda: (view.world, earlier.frame.cell_areas))
        stable = alignment = None
        if request:
            stable, alignment = request.applied(observations, modelled.result())
        if alignment:
            observations = observations.minus(modelled.result().effect(alignment))
        field = estimate_field(observations, terms.criterion, estimating)
        judging(0, "Testing")
        model = modelled.result()
        rigid = aside.submit(model.fit, observations, measured)
        if shared is None:
            shared = np.float32(terms.registration_error**2) + terrace_variance(earlier, later, model)
        if alignment:
            shared += model.variance(alignment)
        datum = None
        if request and stable is not None:
            datum = Datum.of(request.origin, stable, measured, field.value, field.variance + shared, alignment)
            shared += np.float32(datum.error**2)
        typical = float(shared[measured].mean(dtype=float))
        p_value = congruency(observations, field.noise, typical)
        detectable = smallest_detectable(observations, field.noise, typical)
    deformation = np.where(measured, field.value, np.nan).astype(np.float32)
    judging(1)
    return Comparison(
        earlier,
        later,
        observations,
        field,
        deformation,
        np.where(measured, Z95 * np.sqrt(field.variance + shared), np.nan).astype(np.float32),
        deformation - model.effect(rigid.result()),
        rigid.result(),
        datum,
        terms.registration_error,
        shared,
        p_value,
        detectable,
        terms.limits,
        view,
    )
