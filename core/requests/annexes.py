"""Monitoring points and sections, as parts of a result and of its one report."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar, Union, cast

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import Places
from ..io.drawings import read_places
from ..io.readings import TABLE_SUFFIXES, read_marks, read_readings
from ..monitoring.brief import Brief
from ..monitoring.points import Readings, Samples
from ..monitoring.record import Record
from ..products.comparison import Comparison
from ..products.series import Series
from ..products.tracking import Tracking
from ..sites.site import Site
from .cutting import Cutting
from .kinds import PathLike
from .places import on_sheets
from .settings import Settings

Result = TypeVar("Result", bound=Union[Comparison, Series, Tracking])


@dataclass(frozen=True, eq=False)
class Annexes:
    """What the user asked to have read from a result, with its files read before the long part of the work."""

    points: Places | None
    readings: Readings | None
    cutting: Cutting

    @classmethod
    def of(cls, settings: Settings, site: Site) -> Annexes:
        if settings.readings and not settings.points:
            raise SplineDeformError("Readings need the monitoring points that they belong to (--points).")
        points = monitoring_points(settings.points, site) if settings.points else None
        return cls(points, readings_for(settings.readings, site), Cutting.of(settings))

    def joined(self, result: Result) -> Result:
        """The result with its points and its sections."""
        if not (self.points or self.cutting.wanted):
            return result
        record, brief = result.record, result.presentation.brief
        samples = sampled(record, self.points, self.readings, brief) if self.points else None
        if samples and isinstance(result, Series):
            samples = replace(samples, besides=result.point_states(samples.sheets, samples.uv))
        profiles = self.cutting(record, brief, _covered(result)) if self.cutting.wanted else None
        return cast(Result, replace(result, samples=samples, profiles=profiles))


def _covered(result: Result) -> dict[str, Array]:
    """A section also runs over surface that has since gone missing, which counts against its measured share."""
    pair = result.comparison if isinstance(result, Tracking) else result
    first, left_out = (
        pair.campaign.first if isinstance(pair, Series) else pair.earlier,
        result.presentation.left_out or {},
    )
    return {
        name: each.measured | (first.sheets[name].cells.covered & ~np.asarray(left_out.get(name, False)))
        for name, each in result.record.sheets.items()
    }


def monitoring_points(points: PathLike | Places, site: Site) -> Places:
    if not isinstance(points, Places):
        path = Path(points)
        is_table = path.suffix.lower() in TABLE_SUFFIXES
        points = read_marks(path, site.reference.units) if is_table else read_places(path, 0)
    for name, place in zip(points.names, points.coordinates):
        if not np.isfinite(place).all():
            raise SplineDeformError(f"The monitoring point {name} has a coordinate that is not a number.")
    return points


def readings_for(readings: PathLike | None, site: Site) -> Readings | None:
    return read_readings(Path(readings), site.reference.units) if readings else None


def sampled(record: Record, points: Places, readings: Readings | None, brief: Brief) -> Samples:
    axes = min(each.shape[1] for each in points.coordinates)
    found = on_sheets(np.array([each[0, :axes] for each in points.coordinates]), points.wkt, record)
    samples = Samples(record, points.names, *found, readings, brief)
    _ = samples.agreement  # refuses readings that match nothing
    return samples
