"""The report of a series."""

from __future__ import annotations

from datetime import datetime, timedelta

import numpy as np

from ..monitoring.course import SECONDS_A_YEAR, Area, years
from ..monitoring.limits import STATES, Limits
from ..products.series import Series
from ..summary.summaries import Summary, summarize
from .figures import chart, draw_limits, finished, noise_figure, plot_history
from .maps import location_plan, map_figure
from .overview import overview_figure
from .pages import annex_content, missing_marks, sheets_to_map
from .palette import LINES, scale_for
from .rendering import render
from .stable_plan import stable_plan

RATE_LABEL, CHANGE_LABEL = "Mean rate (mm a year)", "Change since the baseline (mm)"
MOST_CHARTS = 24


def series_page(series: Series) -> str:
    """The sheets with a moving area are mapped, or else the largest. The evidence is that of the first."""
    summary, rate, brief = summarize(series), series.rate, series.presentation.brief
    sheets = {each["name"]: each for each in summary["sheets"]}
    mapped = sheets_to_map(
        [sheets[x] for x in dict.fromkeys(each.sheet for each in series.areas) if x in sheets], summary
    )
    names = [each["name"] for each in mapped]
    bands, latest, maps = rate.bands("rate"), series.baseline[-1].values, []
    changes, on_rate = series.map.bands("change", latest), scale_for(rate.values, [brief.rate_limits])
    on_change = scale_for(latest, brief.all_limits, brief.colour_range)
    for name in names:
        view, marks = (
            series.map.sheets[name],
            [(str(each["area"]), each) for each in summary["areas"] if each["sheet"] == name],
        )
        change = map_figure(
            view.raster(changes[name]),
            "change",
            view,
            brief,
            CHANGE_LABEL,
            scale=on_change,
            marks=marks,
            missing=series.map.missing_on(name, series.account),
            tallest=2.4,
        )
        maps.append((change, map_figure(view.raster(bands[name]), "rate", view, brief, RATE_LABEL, scale=on_rate)))
    view, lead = series.map.sheets[names[0]], leading_area(summary)
    worst = summary["worst_place"] if summary["limit_reached"] != "none" else lead
    return render(
        "series.html",
        brief,
        s=summary,
        lead=lead,
        mapped=mapped,
        maps=maps,
        plan=location_plan(
            series.site,
            brief,
            [(str(each["area"]), each) for each in summary["areas"][:6]] + missing_marks(summary),
            worst,
        ),
        stable_plan=stable_plan(series.surfaces[0], latest, series.baseline[-1].datum),
        overview=overview_figure(series.surfaces[0], rate.values, on_rate, RATE_LABEL, series.account),
        lod_map=map_figure(
            view.raster(bands[names[0]]),
            "lod95",
            view,
            brief,
            "Half-width of the 95 % interval (mm a year)",
            signed=False,
        ),
        histories=[_history_figure(series.dates, *each) for each in zip(summary["areas"], series.areas)],
        named_histories=[(each, _history_figure(series.dates, each)) for each in summary["named_areas"][:MOST_CHARTS]],
        noise=noise_figure(rate.sheets[names[0]]),
        **annex_content(series.samples, series.profiles),
    )


def leading_area(summary: Summary) -> Summary | None:
    """The area that the headline is about: the worst, under the client's name for it if it has one."""
    if not summary["areas"]:
        return None
    first = summary["areas"][0]
    named = next((each for each in summary["named_areas"] if each["name"] == first["named_area"]), None)
    as_bad = (
        named
        and named["behaviour"] != "none"
        and STATES.index(named["limit_reached"]) >= STATES.index(first["limit_reached"])
    )
    return named if as_bad else first


def _history_figure(dates: list[datetime], summary: Summary, area: Area | None = None) -> str:
    """An area's peak and mean with its limits. One that was found in the scans also has its fitted course."""
    figure, axes = chart(2.4)
    rows = summary["history"] if area else [dict.fromkeys(summary["history"][0], 0), *summary["history"]]
    keys = "mean_m", "lod95_m" if area else "mean_lod95_m", "peak_m", "peak_lod95_m"
    mean, mean_bars, peak, peak_bars = (np.array([row[key] for row in rows], dtype=float) for key in keys)
    if area:
        times = np.linspace(0, years(dates)[np.isfinite(area.history)][-1], 300)
        dense = [dates[0] + timedelta(seconds=each * SECONDS_A_YEAR) for each in times]
        axes.plot(np.array(dense), 1e3 * area.timeline(times), color=LINES[0], linewidth=0.8)
    plot_history(axes, dates, peak, peak_bars, "peak", "^-", "black")
    plot_history(axes, dates, mean, mean_bars, "mean", "o" if area else "o-", LINES[0])
    draw_limits(axes, Limits(summary["warning_m"], summary["alarm_m"]), [1 if (summary["peak_m"] or 0) >= 0 else -1])
    return finished(figure, axes, "", "Change (mm)")
