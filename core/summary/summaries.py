"""The numbers of any result as plain data: the content of summary.json. Lengths are in metres."""

from __future__ import annotations

from typing import Union, overload

from ..base.progress import Progress
from ..epochs.surface import Surface
from ..monitoring.points import Samples
from ..monitoring.record import Record
from ..products.comparison import Comparison
from ..products.exports import Export
from ..products.sections import Profiles
from ..products.series import Series
from ..products.tracking import Tracking
from ..schema.annexes import ProfilesSummary, SamplesSummary
from ..schema.comparison import ComparisonSummary
from ..schema.series import SeriesSummary
from ..schema.site import ExportSummary, RecordSummary, SiteSummary, SurfaceSummary
from ..schema.tracking import TrackingSummary
from ..schema.unions import Summary
from ..sites.site import Site
from .comparison import comparison_summary
from .points import samples_summary
from .record import record_summary
from .sections import profiles_summary
from .series import series_summary
from .site import site_summary
from .surface import export_summary, surface_summary
from .tracking import tracking_summary

Summarized = Union[Comparison, Tracking, Series, Samples, Profiles, Site, Surface, Export, Record]


@overload
def summarize(result: Comparison) -> ComparisonSummary: ...
@overload
def summarize(result: Tracking) -> TrackingSummary: ...
@overload
def summarize(result: Series) -> SeriesSummary: ...
@overload
def summarize(result: Samples) -> SamplesSummary: ...
@overload
def summarize(result: Profiles) -> ProfilesSummary: ...
@overload
def summarize(result: Site) -> SiteSummary: ...
@overload
def summarize(result: Surface) -> SurfaceSummary: ...
@overload
def summarize(result: Export) -> ExportSummary: ...
@overload
def summarize(result: Record) -> RecordSummary: ...
@overload
def summarize(result: Summarized, progress: Progress) -> Summary: ...
def summarize(result: Summarized, progress: Progress | None = None) -> Summary:
    """The figures of any result, also of one that was loaded from a file, as JSON-ready data.

    `progress` is only given chances to cancel.
    """
    if isinstance(result, Comparison):
        return comparison_summary(result, progress)
    if isinstance(result, Tracking):
        return tracking_summary(result)
    if isinstance(result, Series):
        return series_summary(result)
    if isinstance(result, Samples):
        return samples_summary(result)
    if isinstance(result, Profiles):
        return profiles_summary(result)
    if isinstance(result, Site):
        return site_summary(result)
    if isinstance(result, Surface):
        return surface_summary(result)
    if isinstance(result, Export):
        return export_summary(result)
    if isinstance(result, Record):
        return record_summary(result)
    raise TypeError(f"There is no summary of a {type(result).__name__}.")
