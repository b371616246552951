"""The report of a series."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..history.areas import Area
from ..history.datum import Values
from ..monitoring.limits import PERIODS
from ..products.series import Series
from ..schema.courses import MovingArea
from ..schema.series import SeriesSummary
from ..summary.headline import leading_area
from ..summary.limit_words import present_place
from ..summary.summaries import summarize
from .event_charts import event_timeline, frequency_figure
from .figures import noise_figure
from .history_charts import history_figure, inverse_velocity_figure, offsets_figure, parts_figure
from .maps import location_plan, map_figure
from .marks import OnSheet, missing_marks
from .overview import overview_figure
from .pages import annex_content, sheets_to_map
from .palette import Scale, change_scale, scale_for
from .rendering import Issue, render
from .section_page import report_sections
from .stable_plan import stable_plan

CHANGE_LABEL = "Change since the baseline (mm)"
MOST_CHARTS = 24


def series_page(series: Series, issue: Issue | None = None) -> str:
    """The sheets with a moving area are mapped, or else the largest. The evidence is that of the first."""
    summary, rate, brief = summarize(series), series.rate, series.presentation.brief
    sheets, first, staged = {x["name"]: x for x in summary["sheets"]}, series.campaign.first, summary["load_test"]
    moved = dict.fromkeys([*(each.sheet for each in series.areas), *series.events["sheet"]])
    mapped = sheets_to_map([sheets[each] for each in moved if each in sheets], summary["sheets"], summary["missing"])
    names, shown = [each["name"] for each in mapped], series.fullest if staged else len(series.baseline)
    latest, marks = series.course.changes[shown - 1], [(str(each["area"]), each) for each in summary["areas"]]
    period, times = summary["rate_period"], PERIODS[summary["rate_period"]]
    rates = {name: (value / times, lod95 / times) for name, (value, lod95) in rate.values.items()}
    on_rate, on_change = (
        scale_for(series.movement(rates)),
        change_scale(series.movement(latest), brief),
    )
    lead, view = leading_area(summary), series.map.sheets[names[0]]
    worst = present_place(summary) or lead
    second: tuple[Values, Scale, str] = (
        (series.course.changes[-1], on_change, CHANGE_LABEL)
        if staged
        else (rates, on_rate, f"Mean rate (mm a {period})")
    )
    whole = (latest, on_change, CHANGE_LABEL) if staged else second
    bars = view.raster(view.bands("value", *(latest if staged else rates)[names[0]]))
    return render(
        "series.html",
        brief,
        issue,
        s=summary,
        mapped=mapped,
        shown=summary["epochs"][shown],
        maps=[
            (_map(series, x, latest, on_change, CHANGE_LABEL, marks, missing=True), _map(series, x, *second, []))
            for x in names
        ],
        plan=location_plan(series.site, brief, [*marks[:6], *missing_marks(summary)], worst),
        stable_plan=stable_plan(first, series.baseline[-1].values, series.baseline[-1].datum),
        overview=overview_figure(first, *whole, series.account),
        lod_map=map_figure(
            bars,
            "lod95",
            view,
            brief,
            f"Half-width of the 95 % interval (mm{f' a {period}' * (not staged)})",
            signed=False,
        ),
        histories=[_charts(series, *each) for each in zip(summary["areas"], series.areas)],
        named_histories=[(each, history_figure(series.dates, each)) for each in summary["named_areas"][:MOST_CHARTS]],
        departures=_departures(series, summary),
        inventory=_inventory(series, summary),
        offsets=offsets_figure(series.dates, summary),
        noise=None if staged else noise_figure(rate.sheets[names[0]]),
        **annex_content(series.samples, report_sections(series.profiles), summary, brief),
    )


def _map(
    series: Series,
    name: str,
    values: Values,
    scale: Scale,
    label: str,
    marks: Sequence[tuple[str, OnSheet]],
    missing: bool = False,
) -> str:
    view = series.map.sheets[name]
    return map_figure(
        view.raster(view.bands("value", *values.get(name, np.full((2, *view.surface.frame.grid.shape), np.nan)))),
        "value",
        view,
        series.presentation.brief,
        label,
        scale=scale,
        marks=[each for each in marks if each[1]["sheet"] == name],
        missing=series.map.missing_on(name, series.account) if missing else (),
        points=summarize(series.samples)["points"] if series.samples and missing else (),
        tallest=2.4,
    )


def _charts(series: Series, summary: MovingArea, area: Area) -> dict[str, str | None]:
    splits = area.timeline.chosen.is_reversible
    return {
        "history": history_figure(series.dates, summary, area),
        "parts": parts_figure(series.dates, area) if splits else None,
        "inverse": inverse_velocity_figure(series.dates, area) if summary["behaviour"] == "accelerating" else None,
    }


def _departures(series: Series, summary: SeriesSummary) -> list[tuple[str, str]]:
    """The map of each sheet that has an unexpected place."""
    departure, marks = series.course.departure, [(f"U{k}", x) for k, x in enumerate(summary["unexpected_places"], 1)]
    values = {name: (x.deformation, x.lod95) for name, x in departure.sheets.items()} if departure else {}
    names = [x for x in dict.fromkeys(each["sheet"] for _, each in marks) if x in values and x in series.map.sheets]
    return [(x, _map(series, x, values, scale_for(values), "Departure (mm)", marks)) for x in names[:3]]


def _inventory(series: Series, summary: SeriesSummary) -> dict[str, object] | None:
    """The maps show what all events together have taken from each cell or added to it."""
    if not (events := series.course.events):
        return None
    depths = {name: np.where(np.isfinite(x.deformation), 0.0, np.nan) for name, x in series.rate.sheets.items()}
    for each in (each for each in events if each.sheet in depths):
        depths[each.sheet].flat[each.cells] += each.depths
    values, largest = {name: (each, 0 * each) for name, each in depths.items()}, summary["events"]["largest"]
    marks, label = [(f"E{each['event']}", each) for each in largest], "Depth of the events (mm)"
    names = [x for x in dict.fromkeys(each["sheet"] for each in largest) if x in values]
    return {
        "maps": [(x, _map(series, x, values, scale_for(values), label, marks)) for x in names[:3]],
        "timeline": event_timeline(series.dates, events),
        "frequency": frequency_figure(series.events["volume_m3"], summary["events"]["power_law"]),
    }
