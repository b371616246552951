"""The summary of a series: its epochs, and its areas with the worst one first."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..monitoring.course import Area, Pair, years
from ..monitoring.limits import STATES, Limits, worst
from ..monitoring.record import date_label
from ..products.comparison import MOVED
from ..products.series import Series
from .account import ACCOUNT
from .limits import limit_figures, peak_within, place_of, worst_of
from .summaries import (
    Summary,
    annex_figures,
    brief_figures,
    epoch_summary,
    records,
    sheet_summary,
    summarize,
    summary_of,
)

#: What a series keeps of the summary of each pair.
_PAIR_FIGURES = (
    *("verdict", "moved", "alignment", "p_value", "peak_deformation_m", "median_deformation_m", "median_lod95_m"),
    *("significant_share", "measured_area_m2", "net_volume_m3", "net_volume_lod95_m3", "measured_share"),
    *("cut_volume_m3", "cut_volume_lod95_m3", "fill_volume_m3", "fill_volume_lod95_m3"),
    *("limit_reached", "worst_place", "datum", "difference", *ACCOUNT),
)


@summary_of.register(Series)
def _series(series: Series) -> Summary:
    rate, last, brief = summarize(series.rate), series.baseline[-1].summary, series.presentation.brief

    def figures(pair: Pair) -> Summary:
        return {name: pair.summary[name] for name in _PAIR_FIGURES}

    epochs = [{"date": date_label(date), **epoch_summary(each)} for date, each in zip(series.dates, series.surfaces)]
    for epoch, baseline, previous in zip(epochs[1:], series.baseline, series.previous):
        epoch |= {"against_baseline": figures(baseline), "against_previous": previous and figures(previous)}
    tests = series.rate.p_value, *(each.p_value for each in series.baseline)
    return {
        **summarize(series.site),
        "verdict": series.verdict,
        "moved": MOVED[series.verdict],
        "p_value": min(1.0, len(tests) * min(tests)),
        "behaviour": series.behaviour,
        "criterion": series.campaign.terms.criterion.name,
        "peak_rate_m_per_year": rate["peak_deformation_m"],
        "median_rate_m_per_year": rate["median_deformation_m"],
        "median_lod95_m_per_year": rate["median_lod95_m"],
        "net_volume_rate_m3_per_year": rate["net_volume_m3"],
        "net_volume_rate_lod95_m3_per_year": rate["net_volume_lod95_m3"],
        "smallest_detectable": [
            {"patch_m": each["patch_m"], "rate_m_per_year": each["change_m"]} for each in rate["smallest_detectable"]
        ],
        **{name: rate[name] for name in ("significant_share", "measured_area_m2", "cell_size_m", "measured_share")},
        **{name: last[name] for name in ("datum", "budget", "registration_error_m", "reference", *ACCOUNT)},
        "difference": max((each.summary["difference"] for each in series.baseline), key=_extent),
        **_limits(series),
        **brief_figures(series.site, brief),
        "sheets": [_sheet(series, each) for each in rate["sheets"]],
        "areas": [_area(series, number, each) for number, each in enumerate(series.areas, 1)],
        "named_areas": [_named_area(series, number) for number in range(len(brief.areas))],
        **annex_figures(series.samples, series.profiles),
        "epochs": epochs,
        "notes": list(dict.fromkeys(note for each in series.baseline for note in each.summary["notes"])),
    }


def _extent(difference: Summary | None) -> tuple[bool, float]:
    removed = bool(difference and difference["removed_too_much"])
    return removed, difference["removed_m" if removed else "size_m"] if difference else 0.0


def _limits(series: Series) -> Summary:
    """The limits over all epochs, and those on the latest rate. Each limit has the areas of its worst epoch."""
    dated = [(date_label(date), each.summary) for date, each in zip(series.dates[1:], series.baseline)]
    limits, brief = {}, series.presentation.brief
    for name in dated[-1][1]["limits"]:
        rows = [(date, each["limits"][name]) for date, each in dated]
        first = next((date for date, row in rows if row["reached"]), None)
        widest = max((row for _, row in reversed(rows)), key=lambda row: (row["reached"], row["area_m2"]))
        limits[name] = widest | {"first_reached": first, "reached_in_last_epoch": rows[-1][1]["reached"]}
    on_rate = replace(
        brief, limits=brief.rate_limits, areas=tuple(replace(each, limits=brief.rate_limits) for each in brief.areas)
    )
    rate = limit_figures(series.surfaces[0], series.latest_rate, on_rate, "rate")
    change = worst_of([each["worst_place"] and each["worst_place"] | {"date": date} for date, each in reversed(dated)])
    fastest = rate["worst_place"] and rate["worst_place"] | {"date": dated[-1][0]}
    # Of the same state, the change itself leads, since the rate only foretells it.
    place = max(filter(None, (change, fastest)), key=lambda each: STATES.index(each["limit_reached"]), default=None)
    return {
        "limit_reached": place["limit_reached"] if place else "none",
        "limits": limits,
        "rate_limit_reached": rate["limit_reached"],
        "rate_limits": rate["limits"],
        "worst_place": place,
        "fastest_place": fastest,
    }


def _sheet(series: Series, rate: Summary) -> Summary:
    """One sheet's figures, from those of its rate."""
    behaviour = next((each.timeline.behaviour for each in series.areas if each.sheet == rate["name"]), "none")
    return sheet_summary(series.site, rate["name"]) | {
        "area_m2": rate["area_m2"],
        "moved": behaviour != "none",
        "behaviour": behaviour,
        "peak_rate_m_per_year": rate["peak_deformation_m"],
        "median_rate_m_per_year": rate["median_deformation_m"],
        "median_lod95_m_per_year": rate["median_lod95_m"],
    }


def _course(series: Series, area: Area | None) -> Summary:
    steps = area.timeline.model.steps if area else ()
    seen = np.flatnonzero(np.isfinite(area.history)) if area else np.zeros(0, dtype=int)
    after = int(np.searchsorted(years(series.dates)[seen], steps[0])) if steps else 0
    return {
        "behaviour": area.timeline.behaviour if area else "none",
        "step_between": [date_label(series.dates[each]) for each in seen[after - 1 : after + 1]] if steps else None,
    }


def _rates(series: Series, cells: Mapping[str, Array]) -> Summary:
    """The peak of the mean rate among some cells, and that of the latest rate with its limit state."""
    limits = series.presentation.brief.rate_limits
    mean, latest = peak_within(series.rate.values, cells, Limits()), peak_within(series.latest_rate, cells, limits)
    return {
        "peak_rate_m_per_year": mean and mean[2],
        "peak_rate_lod95_m_per_year": mean and mean[3],
        "latest_rate_m_per_year": latest and latest[2],
        "latest_rate_lod95_m_per_year": latest and latest[3],
        "rate_limit_reached": limits.reached(latest[2] if latest else 0),
    }


def _area(series: Series, number: int, area: Area) -> Summary:
    """Its place is that of its latest peak."""
    brief, cells, (peaks, bars, places) = series.presentation.brief, {area.sheet: area.cells}, series.peaks(area)
    latest = np.flatnonzero(np.isfinite(peaks))[-1]
    limits = brief.limits_at(series.site.sheets[area.sheet], int(places[latest]))
    return {
        "area": number,
        "area_m2": area.area,
        **place_of(series.surfaces[0], brief, area.sheet, int(places[latest])),
        **_course(series, area),
        "peak_m": float(peaks[latest]),
        "peak_lod95_m": float(bars[latest]),
        **_rates(series, cells),
        "warning_m": limits.warning,
        "alarm_m": limits.alarm,
        "limit_reached": series.state_of(area),
        "models": [{"model": label, "weight": weight} for label, weight in area.timeline.rivals],
        "history": records({"mean_m": area.history, "lod95_m": area.lod95, "peak_m": peaks, "peak_lod95_m": bars}),
    }


def _named_area(series: Series, number: int) -> Summary:
    """The figures of its last measured epoch, its worst state in any epoch or in its rate, and its history."""
    area, parts = series.presentation.brief.areas[number], series.ranked(series.course.named[number])
    history = [
        {"date": date_label(date), **each.summary["named_areas"][number]}
        for date, each in zip(series.dates[1:], series.baseline)
    ]
    measured = [each for each in history if each["peak_m"] is not None]
    rates = _rates(series, {name: area.mostly_inside(name) for name in area.cells})
    state = worst([*(each["limit_reached"] for each in measured), rates["rate_limit_reached"]])
    latest = (measured or history)[-1] | ({"limit_reached": state} if measured else {})
    return latest | _course(series, parts[0] if parts else None) | rates | {"history": history}


def area_rows(summary: Summary) -> list[Summary]:
    """The rows of areas.csv: one for each of the client's areas and, in a series, for each later epoch."""
    rows = []
    for area in summary["named_areas"]:
        whole = {key: each for key, each in area.items() if "rate" in key or key == "behaviour"}
        for epoch in area.get("history", [area]):
            rows.append(
                {"name": area["name"]}
                | epoch
                | (whole if epoch.get("date") == area.get("date") else dict.fromkeys(whole))
            )
    return rows
