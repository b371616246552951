"""The kinds of summary, and of row, that are read alike."""

from __future__ import annotations

from typing import Union

from .account import DisplacedRow, PatchRow
from .annexes import ProfilesSummary, SamplesSummary
from .areas import AreaVolumes, ComparedArea, TrackedArea, Volumes
from .comparison import ComparedSheet, ComparisonSummary
from .courses import FollowedArea
from .findings import Place
from .series import EpochRow, FollowedSheet, SeriesSummary
from .site import ExportSummary, FittedSheet, RecordSummary, SiteSheet, SiteSummary, SurfaceSummary
from .tracking import TrackedSheet, TrackingSummary

#: The summary of a result with a verdict.
Judged = Union[ComparisonSummary, TrackingSummary, SeriesSummary]
#: That of any result. mypy narrows it by a key only if it lists the kinds one by one.
Summary = Union[
    ComparisonSummary,
    TrackingSummary,
    SeriesSummary,
    SamplesSummary,
    ProfilesSummary,
    SiteSummary,
    SurfaceSummary,
    ExportSummary,
    RecordSummary,
]

AnySheet = Union[SiteSheet, FittedSheet, ComparedSheet, TrackedSheet, FollowedSheet]
AnyArea = Union[ComparedArea, TrackedArea, FollowedArea]
#: A row that has a place.
Somewhere = Union[Place, PatchRow, DisplacedRow, FollowedArea]
#: A row that has a fill, a cut and a net volume.
WithVolumes = Union[Volumes, AreaVolumes, EpochRow]
