"""The course in time of the areas of a series, and of its offsets."""

from __future__ import annotations

from typing import TypedDict, final

from .areas import DatedArea
from .findings import Peaked, Place


class CourseFigures(TypedDict):
    """`step_between` holds the dates round the largest step."""

    behaviour: str
    step_between: list[str] | None
    steps: int


class FailureDates(TypedDict):
    failure: str | None
    earliest: str | None
    latest: str | None


class ForecastDates(FailureDates):
    alarm: str | None
    alarm_earliest: str | None
    alarm_latest: str | None


class ExpectedFigures(TypedDict):
    observed_m: float
    expected_m: float
    lod95_m: float


class Outlook(CourseFigures):
    reversible_range_m: float
    forecast: ForecastDates
    last_epoch: ExpectedFigures | None


class RateFigures(TypedDict):
    """A load test has no rates."""

    peak_rate_m_per_year: float | None
    peak_rate_lod95_m_per_year: float | None
    latest_rate_m_per_year: float | None
    latest_rate_lod95_m_per_year: float | None
    rate_limit_reached: str
    rate_inconclusive: str


class _Ever(TypedDict):
    present_state: str
    largest_m: float | None
    largest_lod95_m: float | None


class CourseStates(_Ever):
    limit_reached: str
    offset_decides: int


class ModelRow(TypedDict):
    model: str
    weight: float


class TermRow(TypedDict):
    term: str
    chosen: bool
    weight: float


class HistoryRow(TypedDict):
    """The figures are None for an epoch that does not show the area."""

    mean_m: float | None
    lod95_m: float | None
    peak_m: float | None
    peak_lod95_m: float | None
    limit_reached: str
    fitted_m: float | None
    irreversible_m: float | None
    reversible_m: float | None


@final
class MovingArea(Peaked, Outlook, RateFigures, CourseStates):
    area: int
    scar: bool
    date: str
    against_rest_m: float | None
    mean_rate_m_per_year: float | None
    mean_rate_lod95_m_per_year: float | None
    warning_m: float | None
    alarm_m: float | None
    dismissed: str
    model: str
    models: list[ModelRow]
    terms: list[TermRow]
    history: list[HistoryRow]


@final
class FollowedArea(DatedArea, Outlook, RateFigures, _Ever):
    """One of the client's areas, with the figures of its last measured epoch."""

    history: list[DatedArea]


class UnexpectedPlace(Place, ExpectedFigures):
    area_m2: float


@final
class OffsetCourse(CourseFigures):
    """It is `in_values` if it is too large for a registration."""

    largest_m: float
    size_m: float
    rate_m_per_year: float
    rate_lod95_m_per_year: float
    forecast: FailureDates
    in_values: bool
