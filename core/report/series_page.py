"""The summary and the report of a series."""

from __future__ import annotations

from datetime import datetime, timedelta

import numpy as np

from ..monitoring.record import date_label
from ..monitoring.series import SECONDS_A_YEAR, Area, Pair, Series, years
from .figures import chart, finished, map_figure, plot_history, variogram_figure
from .pages import render
from .palette import LINES
from .summaries import Summary, epoch_notes, epoch_summary, records, summarize, summary_of

_PAIR_FIGURES = (
    *("moved", "p_value", "peak_deformation_m", "median_deformation_m", "median_lod95_m", "significant_share"),
    *("measured_area_m2", "net_volume_m3", "net_volume_lod95_m3", "limit_reached", "datum"),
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
        **summarize(series.frame),
        "moved": bool(series.areas),
        "p_value": min(
            1.0, (len(series.baseline) + 1) * min(series.rate.p_value, *(each.p_value for each in series.baseline))
        ),
        "behaviour": series.behaviour,
        "criterion": series.terms.criterion.name,
        "peak_rate_m_per_year": rate["peak_deformation_m"],
        "median_rate_m_per_year": rate["median_deformation_m"],
        "median_lod95_m_per_year": rate["median_lod95_m"],
        "net_volume_rate_m3_per_year": rate["net_volume_m3"],
        "net_volume_rate_lod95_m3_per_year": rate["net_volume_lod95_m3"],
        "smallest_detectable": [
            {"patch_m": each["patch_m"], "rate_m_per_year": each["change_m"]} for each in rate["smallest_detectable"]
        ],
        **{
            name: rate[name]
            for name in ("significant_share", "measured_area_m2", "cell_size_m", "registration_error_m")
        },
        **{name: last[name] for name in ("limit_reached", "limits", "datum")},
        "areas": [_area(series, number, each) for number, each in enumerate(series.areas, 1)],
        "epochs": epochs,
        "notes": [note for each in series.surfaces for note in epoch_notes(each)],
    }


def _area(series: Series, number: int, area: Area) -> Summary:
    frame, grid, times = series.frame, series.frame.grid, years(series.dates)
    middle = area.cells[np.nan_to_num(np.abs(series.rate.deformation.take(area.cells))).argmax()]
    u, v = grid.centres(0)[[middle // grid.shape[1]]], grid.centres(1)[[middle % grid.shape[1]]]
    world = frame.place(u, v, series.surfaces[0].spline(u, v))[:, 0] / frame.reference.units
    step, seen = area.timeline.model.step, np.flatnonzero(np.isfinite(area.history))
    after = 0 if step is None else int(np.searchsorted(times[seen], step))
    return {
        "area": number,
        "area_m2": float(frame.cell_areas.take(area.cells).sum(dtype=float)),
        **dict(zip("xyzuv", [*world.tolist(), float(u[0]), float(v[0])])),
        "behaviour": area.timeline.behaviour,
        "step_between": None
        if step is None
        else [date_label(series.dates[each]) for each in seen[after - 1 : after + 1]],
        "models": [{"model": label, "weight": weight} for label, weight in area.timeline.rivals],
        "history": records({"mean_m": area.history, "lod95_m": area.lod95}),
    }


def series_page(series: Series) -> str:
    summary, frame = summarize(series), series.frame
    marks = [
        (str(each["area"]), *(each[axis] for axis in ("xy" if frame.ground else "uv"))) for each in summary["areas"]
    ]
    latest = series.raster_of(series.baseline[-1])
    return render(
        "series.html",
        s=summary,
        rate_map=map_figure(series.raster, "rate", frame, "Mean rate (mm a year)", masked=True, marks=marks),
        latest_map=map_figure(latest, "deformation", frame, "Change since the baseline (mm)", masked=True, tallest=3.6),
        lod_map=map_figure(
            series.raster, "lod95", frame, "Half-width of the 95 % interval (mm a year)", signed=False, tallest=3.2
        ),
        histories=[_area_figure(series.dates, each) for each in series.areas],
        variogram=variogram_figure(series.rate.field.noise, frame.cell),
    )


def _area_figure(dates: list[datetime], area: Area) -> str:
    figure, axes = chart(2.4)
    times = np.linspace(0, years(dates)[np.isfinite(area.history)][-1], 300)
    dense = [dates[0] + timedelta(seconds=each * SECONDS_A_YEAR) for each in times]
    axes.plot(np.array(dense), 1e3 * area.timeline(times), color=LINES[1], linewidth=1, label=area.timeline.model.label)
    plot_history(axes, dates, area.history, area.lod95)
    return finished(figure, axes, "", "Mean change (mm)")
