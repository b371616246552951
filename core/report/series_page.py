"""The summary and the report of a series."""

from __future__ import annotations

from datetime import datetime, timedelta

import numpy as np

from ..monitoring.course import SECONDS_A_YEAR, Area, Pair, years
from ..monitoring.record import date_label
from ..products.comparison import MOVED
from ..products.series import Series
from .figures import chart, finished, map_figure, noise_figure, plot_history
from .overview import overview_figure
from .pages import LISTED_SHEETS, MAPPED_SHEETS, render
from .palette import LINES, change_limit
from .summaries import Summary, epoch_notes, epoch_summary, records, sheet_summary, summarize, summary_of

RATE_LABEL = "Mean rate (mm a year)"
_PAIR_FIGURES = (
    *(
        "verdict",
        "moved",
        "alignment",
        "p_value",
        "peak_deformation_m",
        "median_deformation_m",
        "median_lod95_m",
        "significant_share",
    ),
    *(
        "measured_area_m2",
        "net_volume_m3",
        "net_volume_lod95_m3",
        "measured_share",
        "limit_reached",
        "datum",
        "objects",
    ),
)


@summary_of.register(Series)
def _series(series: Series) -> Summary:
    rate, last = summarize(series.rate), series.baseline[-1].summary

    def figures(pair: Pair) -> Summary:
        return {name: pair.summary[name] for name in _PAIR_FIGURES}

    epochs = [{"date": date_label(date), **epoch_summary(each)} for date, each in zip(series.dates, series.surfaces)]
    for epoch, baseline, previous in zip(epochs[1:], series.baseline, series.previous):
        epoch |= {"against_baseline": figures(baseline), "against_previous": previous and figures(previous)}
    return {
        **summarize(series.site),
        "verdict": series.verdict,
        "moved": MOVED[series.verdict],
        "p_value": min(
            1.0, (len(series.baseline) + 1) * min(series.rate.p_value, *(each.p_value for each in series.baseline))
        ),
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
        **{name: rate[name] for name in ("significant_share", "measured_area_m2", "cell_size_m")},
        **{name: last[name] for name in ("limit_reached", "limits", "datum", "registration_error_m")},
        "measured_share": rate["measured_share"],
        "sheets": [_sheet(series, each) for each in rate["sheets"]],
        "areas": [_area(series, number, each) for number, each in enumerate(series.areas, 1)],
        "epochs": epochs,
        "notes": [note for each in series.surfaces for note in epoch_notes(each)],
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


def _area(series: Series, number: int, area: Area) -> Summary:
    times, rate = years(series.dates), series.rate.sheets.get(area.sheet)
    fastest = np.nan_to_num(np.abs(rate.deformation.take(area.cells))).argmax() if rate else 0
    place = series.surfaces[0].sheets[area.sheet].place_of(area.cells[fastest : fastest + 1])[:, 0]
    step, seen = area.timeline.model.step, np.flatnonzero(np.isfinite(area.history))
    after = 0 if step is None else int(np.searchsorted(times[seen], step))
    return {
        "area": number,
        "sheet": area.sheet,
        "area_m2": area.area,
        **dict(zip("xyzuv", (place / [*series.site.reference.units, 1, 1]).tolist())),
        "behaviour": area.timeline.behaviour,
        "step_between": None
        if step is None
        else [date_label(series.dates[each]) for each in seen[after - 1 : after + 1]],
        "models": [{"model": label, "weight": weight} for label, weight in area.timeline.rivals],
        "history": records({"mean_m": area.history, "lod95_m": area.lod95}),
    }


def series_page(series: Series) -> str:
    """The sheets with a moving area are mapped, or else the largest. The evidence is that of the first."""
    summary, rate, maps = summarize(series), series.rate, []
    names = [*dict.fromkeys(each.sheet for each in series.areas if each.sheet in rate.sheets)] or [*rate.sheets][:1]
    bands, limit = rate.bands("rate"), change_limit(rate.values.values())
    rasters = {name: series.map.sheets[name].raster(bands[name]) for name in names[:MAPPED_SHEETS]}
    for name, raster in rasters.items():
        frame, own = series.site.sheets[name], (each for each in summary["areas"] if each["sheet"] == name)
        marks = [(str(each["area"]), *(each[axis] for axis in ("xy" if frame.ground else "uv"))) for each in own]
        maps.append(map_figure(raster, "rate", frame, RATE_LABEL, masked=True, marks=marks, limit=limit))
    main, view, last = rate.sheets[names[0]], series.map.sheets[names[0]], series.baseline[-1].sheets.get(names[0])
    latest = last and view.raster(view.bands("deformation", last.deformation, last.lod95))
    return render(
        "series.html",
        s=summary,
        sheets=summary["sheets"][:LISTED_SHEETS],
        mapped=[next(each for each in summary["sheets"] if each["name"] == name) for name in rasters],
        maps=maps,
        overview=series.site.several and overview_figure(series.surfaces[0], rate.values, limit, RATE_LABEL),
        latest_map=latest
        and map_figure(latest, "deformation", main.frame, "Change since the baseline (mm)", masked=True, tallest=3.6),
        lod_map=map_figure(
            rasters[names[0]],
            "lod95",
            main.frame,
            "Half-width of the 95 % interval (mm a year)",
            signed=False,
            tallest=3.2,
        ),
        histories=[_area_figure(series.dates, each) for each in series.areas],
        noise=noise_figure(main),
    )


def _area_figure(dates: list[datetime], area: Area) -> str:
    figure, axes = chart(2.4)
    times = np.linspace(0, years(dates)[np.isfinite(area.history)][-1], 300)
    dense = [dates[0] + timedelta(seconds=each * SECONDS_A_YEAR) for each in times]
    axes.plot(np.array(dense), 1e3 * area.timeline(times), color=LINES[1], linewidth=1, label=area.timeline.model.label)
    plot_history(axes, dates, area.history, area.lod95)
    return finished(figure, axes, "", "Mean change (mm)")
