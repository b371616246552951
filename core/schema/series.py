"""The summary of a series."""

from __future__ import annotations

from typing import TypedDict, final

from .account import AccountFigures
from .annexes import ClosureFigures
from .areas import Tonnes
from .comparison import ResultFigures
from .courses import FollowedArea, MovingArea, OffsetCourse, UnexpectedPlace
from .findings import DatedFinding, Doubt, Finding, LimitExtent, Located, Place, Quantified
from .registration import DatumFigures, DifferenceFigures
from .site import EpochFigures, SheetFigures


class _PairChange(TypedDict):
    verdict: str
    moved: bool | None
    alignment: list[list[float]] | None
    p_value: float
    peak_deformation_m: float
    median_deformation_m: float
    median_lod95_m: float
    significant_share: float
    measured_area_m2: float
    net_volume_m3: float
    net_volume_lod95_m3: float
    measured_share: float
    cut_volume_m3: float
    cut_volume_lod95_m3: float
    fill_volume_m3: float
    fill_volume_lod95_m3: float
    limit_reached: str
    worst_place: Finding | None
    datum: DatumFigures
    difference: DifferenceFigures | None


class PairRow(_PairChange, AccountFigures):
    """What an epoch shows of its comparison with another."""


class LaterFigures(Tonnes, total=False):
    """The baseline has none of these. The figures of the two pairs are as compared, and the others are in the datum."""

    peak_m: float | None
    peak_lod95_m: float | None
    fill_volume_m3: float
    fill_volume_lod95_m3: float
    cut_volume_m3: float
    cut_volume_lod95_m3: float
    net_volume_m3: float
    net_volume_lod95_m3: float
    limit_reached: str
    state: str
    events: int
    event_volume_m3: float
    event_volume_lod95_m3: float
    against_baseline: PairRow
    against_previous: PairRow | None


class EpochRow(EpochFigures, LaterFigures):
    date: str
    loads: dict[str, float]
    offset_m: float | None
    flagged: bool


class SeriesDatumFigures(TypedDict):
    kind: str
    stable_share: float
    offsets: OffsetCourse | None


class LoadFigures(TypedDict):
    names: list[str]
    left_out: dict[str, str]
    widening: float


class StageRow(TypedDict):
    stage: int
    date: str
    loads: dict[str, float]
    deflection_m: float | None
    deflection_lod95_m: float | None
    largest_m: float | None
    largest_lod95_m: float | None


class LoadTestFigures(Place):
    fullest_stage: int
    largest_m: float
    largest_lod95_m: float
    recovery: float | None
    recovery_lod95: float | None
    stages: list[StageRow]


class PowerLaw(TypedDict):
    from_m3: float
    count: int
    exponent: float
    exponent_lod95: float


class EventRow(Located):
    event: int
    date_from: str
    date_to: str
    volume_m3: float
    volume_lod95_m3: float
    length_m: float
    width_m: float
    depth_m: float
    moved_before_m: float | None
    moved_before_lod95_m: float | None
    sheet: str


class EventFigures(TypedDict):
    losses: int
    gains: int
    lost_m3: float
    gained_m3: float
    power_law: PowerLaw | None
    largest: list[EventRow]


@final
class SeriesLimit(LimitExtent):
    """`reached` is for any epoch, and the areas are those of the present."""

    first_reached: str | None
    last_reached: str | None
    reached_in_last_epoch: bool
    reached_now: bool


@final
class RateLimit(LimitExtent):
    period: str


class PastExceedance(TypedDict):
    limit: str
    first: str
    last: str
    surveys: int
    worst_place: DatedFinding


class SeriesStanding(TypedDict):
    """`limit_reached` and `worst_place` are those of all epochs and of the latest rate.

    The `present_state` and the `present_place` are those of the last epoch and of that rate, and so are the areas of
    each limit. In a load test they are those of its worst stage.
    """

    limit_reached: str
    present_state: str
    limits: dict[str, SeriesLimit]
    rate_limit_reached: str
    rate_limits: dict[str, RateLimit]
    worst_place: DatedFinding | None
    present_place: DatedFinding | None
    fastest_place: DatedFinding | None
    past_exceedances: list[PastExceedance]
    inconclusive: list[Doubt]


class DismissedArea(Quantified):
    reason: str


class DetectableRate(TypedDict):
    patch_m: float
    rate_m_per_year: float


class MapRates(TypedDict):
    """A load test has no rates."""

    peak_rate_m_per_year: float | None
    median_rate_m_per_year: float | None
    median_lod95_m_per_year: float | None


@final
class FollowedSheet(SheetFigures, MapRates):
    moved: bool
    behaviour: str


@final
class SeriesSummary(ResultFigures, SeriesStanding, MapRates):
    closure: ClosureFigures | None
    dismissed: list[DismissedArea]
    p_value: float
    behaviour: str
    criterion: str
    net_volume_rate_m3_per_year: float | None
    net_volume_rate_lod95_m3_per_year: float | None
    smallest_detectable: list[DetectableRate]
    significant_share: float
    measured_area_m2: float
    series_datum: SeriesDatumFigures
    loads: LoadFigures | None
    load_test: LoadTestFigures | None
    unexpected: bool | None
    unexpected_places: list[UnexpectedPlace]
    events: EventFigures
    sheets: list[FollowedSheet]
    areas: list[MovingArea]
    named_areas: list[FollowedArea]
    epochs: list[EpochRow]
    failure_date: str | None
