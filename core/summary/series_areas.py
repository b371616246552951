"""The figures of the areas of a series: those that moved, the client's, and those that were not as expected."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, time, timedelta
from functools import partial

import numpy as np

from ..base.arrays import Array
from ..history.areas import Area
from ..history.drivers import date_at
from ..history.forecast import Span
from ..history.time_model import TimeModel
from ..history.timeline import Timeline
from ..monitoring.brief import NamedArea
from ..monitoring.judgement import SHIFTED, judge
from ..monitoring.limits import INCONCLUSIVE, STATES, Limits, gravest
from ..monitoring.record import date_label
from ..products.series import Series
from ..schema.areas import AreaFigures, ComparedArea, DatedArea, DatedPart
from ..schema.courses import (
    CourseFigures,
    CourseStates,
    ExpectedFigures,
    FailureDates,
    FollowedArea,
    HistoryRow,
    MovingArea,
    Outlook,
    RateFigures,
    TermRow,
    UnexpectedPlace,
)
from ..schema.findings import StateFigures
from .areas import area_state, judged_by_surfaces, on_surface
from .findings import place_of
from .limits import state_figures
from .peaks import peak_within
from .rows import known, records
from .series_volumes import volumes_in_datum
from .volumes import means, tonnes


def course_of(series: Series, timeline: Timeline | None, epochs: Array) -> CourseFigures:
    """The behaviour of a timeline that holds these epochs, and the dates round its largest step."""
    steps, between = timeline.chosen.steps if timeline else (), None
    if timeline and steps:
        sizes = np.abs(timeline.coefficients[timeline.model.smooth_terms :][: len(steps)])
        after = int(np.searchsorted(timeline.history.drivers.times, steps[int(sizes.argmax())]))
        between = [date_label(series.dates[each]) for each in epochs[after - 1 : after + 1]]
    return {"behaviour": timeline.behaviour if timeline else "none", "step_between": between, "steps": len(steps)}


def _outlook(series: Series, area: Area | None) -> Outlook:
    """An area's course, its forecast, and its last epoch against what was expected."""
    failure, alarm = (area.failure, series.assessment.alarm_span(area)) if area else (Span(), Span())
    (likeliest, earliest, latest), swing = _dates(series, alarm), 0.0
    course = course_of(series, area.timeline, area.epochs) if area else course_of(series, None, np.zeros(0))
    if area and area.timeline.chosen.is_reversible:
        drivers = area.timeline.history.drivers
        swing = float(np.ptp(area.timeline(drivers) - area.timeline.irreversible(drivers.times)))
    return {
        **course,
        "reversible_range_m": swing,
        "forecast": {
            **failure_dates(series, failure),
            "alarm": likeliest,
            "alarm_earliest": earliest,
            "alarm_latest": latest,
        },
        "last_epoch": _expected(series, area) if area else None,
    }


def failure_dates(series: Series, span: Span) -> FailureDates:
    likeliest, earliest, latest = _dates(series, span)
    return {"failure": likeliest, "earliest": earliest, "latest": latest}


def _dates(series: Series, span: Span) -> list[str | None]:
    """If the epochs have no time of day, these are days too, and the interval is rounded outwards."""
    daily = all(each.time() == time() for each in series.dates)

    def label(years: float, hours: float) -> str:
        date = date_at(series.dates[0], years)
        return date_label(datetime.combine(date + timedelta(hours=hours), time()) if daily else date)

    times = zip((span.likeliest, span.earliest, span.latest), (12, 0, 23.99))
    return [None if years is None else label(years, hours) for years, hours in times]


def _expected(series: Series, area: Area) -> ExpectedFigures | None:
    found = None if series.is_load_test else area.expectation
    return {"observed_m": found.observed, "expected_m": found.expected, "lod95_m": found.lod95} if found else None


def unexpected_place(series: Series, area: Area) -> UnexpectedPlace:
    """The figures are means over the place, which is given by the middle of its strongest part."""
    first, strongest = series.campaign.first, area.cells[area.pattern >= np.quantile(area.pattern, 0.75)]
    points = first.sheets[area.sheet].place_of(strongest)[:3]
    cell = int(strongest[np.linalg.norm(points - points.mean(axis=1, keepdims=True), axis=0).argmin()])
    place = place_of(first, series.presentation.brief, area.sheet, cell)
    return {"area_m2": area.area, **place, **known(_expected(series, area))}


def _rates(series: Series, cells: Mapping[str, Array], share: float = 1.0) -> RateFigures:
    """The peak of the mean rate among some cells, and that of the latest rate with its limit state.

    If nothing counts of the latest rate, it is read at the peak of the mean rate.
    """
    assessment, frames, limits = series.assessment, series.site.sheets, series.presentation.brief.rate_limits
    judged = judge(assessment.rate_counts, frames, cells, limits, share)
    mean = judge(series.rate.counts, frames, cells, Limits()).peak
    top = (mean.sheet, mean.cell, mean.value, mean.lod95) if mean else peak_within(series.rate.values, cells)
    latest: tuple[float | None, float | None] = None, None
    if judged.peak and not judged.unseen:
        latest = judged.peak.value, judged.peak.lod95
    elif top and not judged.unseen and (there := peak_within(assessment.latest_rate, {top[0]: np.array(top[1:2])})):
        latest = there[2:]
    shifted = judged.state == "none" and assessment.shift_rate >= limits.lowest
    return {
        "peak_rate_m_per_year": top[2] if top else None,
        "peak_rate_lod95_m_per_year": top[3] if top else None,
        "latest_rate_m_per_year": latest[0],
        "latest_rate_lod95_m_per_year": latest[1],
        "rate_limit_reached": INCONCLUSIVE if shifted else judged.state if judged.limited else "none",
        "rate_inconclusive": SHIFTED if shifted else judged.doubt or "",
    }


def _states(history: Sequence[StateFigures], rates: RateFigures, staged: bool) -> CourseStates:
    """The `present_state`, and as `limit_reached` the same or any higher limit that was reached before."""
    now = gravest([history[-1]["limit_reached"], *{rates["rate_limit_reached"]} - {"none"}])
    ever = gravest([now, *(each["limit_reached"] for each in history if each["limit_reached"] in STATES[1:])])
    largest = max(history, key=lambda each: abs(each["peak_m"] or 0))
    decides = history[-1]["offset_decides"] and now == history[-1]["limit_reached"] and not staged
    return {
        "limit_reached": ever,
        "present_state": ever if staged else now,
        "offset_decides": int(decides),
        "largest_m": largest["peak_m"],
        "largest_lod95_m": largest["peak_lod95_m"],
    }


def area_summary(series: Series, number: int, area: Area) -> MovingArea:
    """Its place is that of its latest peak."""
    brief, cells = series.presentation.brief, {area.sheet: area.cells}
    peaks, bars, places = series.assessment.peaks(area)
    latest, timeline = np.flatnonzero(np.isfinite(peaks))[-1], area.timeline
    limits, drivers = brief.limits_at(series.site.sheets[area.sheet], int(places[latest])), timeline.history.drivers
    fitted, lasting, (rate, rate_bar) = timeline(drivers), timeline.irreversible(drivers.times), timeline.rate
    history = {"mean_m": area.history, "lod95_m": area.lod95, "peak_m": peaks, "peak_lod95_m": bars}
    states = [state_figures(each, series.campaign.first, brief) for each in series.assessment.judged(area)]
    history["limit_reached"] = np.array(["none", *(each["limit_reached"] for each in states)])
    parts = {"fitted_m": fitted, "irreversible_m": lasting, "reversible_m": fitted - lasting}
    return {
        "area": number,
        "area_m2": area.area,
        **place_of(series.campaign.first, brief, area.sheet, int(places[latest])),
        **_outlook(series, area),
        "scar": area.scar,
        "date": date_label(series.dates[latest]),
        "peak_m": float(peaks[latest]),
        "peak_lod95_m": float(bars[latest]),
        "against_rest_m": states[-1]["against_rest_m"],
        **(rates := _rates(series, cells, series.assessment.judged(area)[-1].share)),
        "mean_rate_m_per_year": rate,
        "mean_rate_lod95_m_per_year": rate_bar + abs(rate) * ("time" in drivers.left_out.values()),
        "warning_m": limits.warning,
        "alarm_m": limits.alarm,
        **_states(states, rates, series.is_load_test),
        "dismissed": series.assessment.dismissal(area),
        "model": timeline.chosen.label,
        "models": [{"model": label, "weight": weight} for label, weight in timeline.rivals],
        "terms": _terms(timeline),
        "history": records(history | {name: area.by_epoch(each) for name, each in parts.items()}, HistoryRow),
    }


def _terms(timeline: Timeline) -> list[TermRow]:
    """Each kind of term that was tried, whether it was chosen, and the weight of all models that have it."""
    tests: list[tuple[str, Callable[[TimeModel], object]]] = [
        ("a trend", lambda model: model.smooth_terms > 1),
        ("a changing rate", lambda model: model.smooth_terms > 2 or model.failure),
        ("a step", lambda model: model.steps),
        ("a yearly cycle", lambda model: model.cycle),
    ]
    tests += [(name, partial(_has_load, name)) for name in timeline.history.drivers.loads]
    return [
        {"term": name, "chosen": bool(has(timeline.chosen)), "weight": min(sum(weights), 1.0)}
        for name, has in tests
        if (weights := [weight for model, weight in timeline.weights.items() if has(model)])
    ]


def _has_load(name: str, model: TimeModel) -> bool:
    return name in dict(model.loads)


def _in_datum(series: Series, at: int, area: NamedArea, given: AreaFigures) -> AreaFigures:
    """The figures of one of the client's areas at one epoch, in the datum. The pair's own are `given`."""
    row = given.copy()
    if given["net_volume_m3"] is not None:
        volumes = volumes_in_datum(series, at, given, area)
        row = {**row, **volumes, **tonnes(volumes, area.density)}
        row["mean_m"], row["mean_lod95_m"] = means(volumes, row["measured_area_m2"])
    first, brief = series.campaign.first, series.presentation.brief
    row = {**row, **area_state(series.assessment.counts[at - 1], area, given["measured_share"], first, brief)}
    if row["limit_reached"] == "none" and series.assessment.shift_taken_out(at) >= area.limits.lowest:
        row |= {"limit_reached": INCONCLUSIVE, "inconclusive": SHIFTED}
    return row


def _dated(series: Series, at: int, area: NamedArea, given: ComparedArea) -> DatedArea:
    date = date_label(series.dates[at])
    parts: list[DatedPart] = [
        {"date": date, **x, **_in_datum(series, at, on_surface(area, x["surface"]), x)} for x in given["surfaces"]
    ]
    whole: DatedArea = {"date": date, **_in_datum(series, at, area, given), "surfaces": parts}
    return judged_by_surfaces(whole)


def named_area_summary(series: Series, number: int) -> FollowedArea:
    """The figures of its last measured epoch, its states now and in any epoch, and its history."""
    area, parts = series.presentation.brief.areas[number], series.assessment.ranked(series.course.named[number])
    history = [_dated(series, k, area, x.summary["named_areas"][number]) for k, x in enumerate(series.baseline, 1)]
    latest = ([each for each in history if each["peak_m"] is not None] or history)[-1]
    rates = _rates(series, {name: area.mostly_inside(name) for name in area.cells}, history[-1]["measured_share"])
    outlook = _outlook(series, parts[0] if parts else None)
    return {**latest, **outlook, **rates, **_states(history, rates, series.is_load_test), "history": history}
