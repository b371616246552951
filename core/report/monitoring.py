"""Summaries, figures and pages of series, monitoring points, sections and exports."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from importlib.util import find_spec

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ..arrays import Array
from ..deformation.export import Export
from ..deformation.marks import Samples
from ..deformation.record import date_label
from ..deformation.sections import Profiles, Section
from ..deformation.series import SECONDS_A_YEAR, Area, Pair, Series, years
from ..frames.plane import UP, unit
from .figures import WIDTH, chart, finished, map_figure, plain, variogram_figure
from .pages import render
from .palette import LINES
from .summaries import Summary, epoch_notes, epoch_summary, records, summarize, summary_of

#: A page draws no more than this many histories, and a figure no more than this many epochs.
MOST_CHARTS, MOST_CURVES = 24, 8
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
        epoch |= {"against_baseline": figures(baseline), "against_previous": figures(previous)}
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
    _history(axes, dates, area.history, area.lod95)
    return finished(figure, axes, "", "Mean change (mm)")


def _history(axes: Axes, dates: Sequence[datetime], value: Array, lod95: Array) -> None:
    axes.errorbar(
        np.array(dates),
        1e3 * value,
        1e3 * lod95,
        fmt="o",
        markersize=3,
        color=LINES[0],
        capsize=2,
        linewidth=0.8,
        label="scans",
    )
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=6))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


@summary_of.register(Samples)
def _samples(samples: Samples) -> Summary:
    summary = {**summarize(samples.record.frame), "epochs": samples.record.names, "points": records(samples.table)}
    measured = np.isfinite(samples.table["deformation_m"])
    summary |= {
        "measured_points": int(measured.sum()),
        "largest_change_m": max(samples.table["deformation_m"][measured].tolist(), key=abs, default=0.0),
    }
    if samples.agreement and samples.readings:
        difference = samples.agreement["difference_m"]
        summary["agreement"] = {
            "readings": len(samples.readings.names),
            "compared": len(difference),
            "agreeing": int(np.sum(samples.agreement["agrees"] == "yes")),
            "mean_difference_m": float(difference.mean()),
            "rms_difference_m": float(np.sqrt(np.mean(difference**2))),
        }
    return summary


def samples_page(samples: Samples) -> str:
    record, agreement, charts = samples.record, samples.agreement, []
    for point in np.flatnonzero(np.isfinite(samples.changes[:, 0]).any(axis=0))[:MOST_CHARTS] if record.dates else ():
        figure, axes = chart(2.2)
        _history(axes, record.dates or [], *(np.append(0, each) for each in samples.changes[:, :, point].T))
        if agreement and (own := agreement["name"] == samples.names[point]).any():
            dates = np.array([datetime.fromisoformat(each) for each in agreement["epoch"][own]])
            axes.plot(dates, 1e3 * agreement["reading_m"][own], "x", color=LINES[1], label="readings")
        charts.append((samples.names[point], finished(figure, axes, "", "Change (mm)")))
    return render(
        "samples.html", s=summarize(samples), labels=record.labels, charts=charts, agreement=records(agreement or {})
    )


@summary_of.register(Profiles)
def _profiles(profiles: Profiles) -> Summary:
    sections = [
        {
            "name": each.name,
            "length_m": float(each.distance[-1]),
            "control_points": each.control_points,
            "largest_change_m": max(
                each.changes[-1:, 0][np.isfinite(each.changes[-1:, 0])].tolist(), key=abs, default=None
            ),
        }
        for each in profiles.sections
    ]
    return {**summarize(profiles.frame), "source": profiles.source, "sections": sections}


def profiles_page(profiles: Profiles) -> str:
    charts = [
        (_shape_figure(profiles, each), _change_figure(profiles, each) if len(each.changes) else None)
        for each in profiles.sections
    ]
    return render("profiles.html", s=summarize(profiles), charts=charts)


def _shown(profiles: Profiles) -> list[tuple[int, object]]:
    """The later epochs to draw, with colours that run from early to late."""
    count = len(profiles.labels) - 1
    epochs = np.unique(np.linspace(1, count, min(count, MOST_CURVES)).round().astype(int)).tolist()
    return [(each, LINES[1] if count == 1 else colormaps["viridis"](0.85 * (1 - each / count))) for each in epochs]


def _shape_figure(profiles: Profiles, section: Section) -> str:
    """Heights along a line on ground, the true cross-section at a station, and otherwise offsets."""
    frame, first = profiles.frame, section.offsets[0]
    true_section = section.station and not frame.ground
    figure, axes = chart(4.2 if true_section and frame.domain.periodic else 2.8, WIDTH)
    world = profiles.world(section, first)[:, np.isfinite(first)]
    ahead = unit(frame.base.geometry(*section.uv[:, np.isfinite(first)])[1].mean(axis=0))
    sideways = unit(np.cross(ahead, UP if abs(ahead[2]) < 0.9 else np.array([0.0, 1.0, 0.0])))
    plane = np.array([sideways, np.cross(sideways, ahead)])

    def drawn(distance: Array, uv: Array, offset: Array) -> Array:
        xyz = frame.place(*np.nan_to_num(uv), offset)
        if true_section:
            return plane @ (xyz - world.mean(axis=1, keepdims=True))
        return np.array([distance, xyz[2] if frame.ground else offset])

    size = np.nanmax(
        np.ptp(drawn(section.distance, section.uv, first)[:, np.isfinite(first)], axis=1)[0 if true_section else 1 :]
    )
    largest = (
        np.nanmax(np.abs(section.changes[:, 0]) + section.changes[:, 1], initial=1e-9)
        if len(section.changes)
        else np.inf
    )
    times = int(10 ** np.floor(np.log10(max(0.2 * size / largest, 1))))
    if section.points is not None:
        axes.plot(
            *drawn(section.points[0], section.points[1:3], section.points[3]),
            ".",
            markersize=1,
            color="0.65",
            label="points",
        )
    axes.plot(*drawn(section.distance, section.uv, first), color="black", linewidth=1, label=plain(profiles.labels[0]))
    for epoch, colour in _shown(profiles):
        label = plain(profiles.labels[epoch]) + (f", change × {times}" if times > 1 else "")
        axes.plot(
            *drawn(section.distance, section.uv, first + times * section.changes[epoch - 1, 0]),
            color=colour,
            linewidth=1,
            label=label,
        )
    axes.ticklabel_format(useOffset=False)
    if true_section:
        axes.set_aspect("equal", "datalim")
        return finished(figure, axes, "Across the section, looking along u (m)", "Up the section (m)")
    return finished(figure, axes, "Distance (m)", "Height (m)" if frame.ground else "Offset from the frame (m)")


def _change_figure(profiles: Profiles, section: Section) -> str:
    figure, axes = chart(2.3, WIDTH)
    axes.axhline(0, color="0.3", linewidth=0.7)
    for epoch, colour in _shown(profiles):
        value, lod95 = 1e3 * section.changes[epoch - 1]
        axes.fill_between(section.distance, value - lod95, value + lod95, color=colour, alpha=0.25, linewidth=0)
        axes.plot(section.distance, value, color=colour, linewidth=1, label=plain(profiles.labels[epoch]))
    return finished(figure, axes, "v (m)" if section.station else "Distance (m)", "Deformation ± lod95 (mm)")


@summary_of.register(Export)
def _export(export: Export) -> Summary:
    spline, error = export.spline
    notes = [] if find_spec("rhino3dm") else ["For a B-spline that CAD reads, add the Python package rhino3dm."]
    cad = {"cad_control_points": list(spline.control_points.shape[:2]), "cad_error_m": error}
    return {**summarize(export.surface.frame), "cell_size_m": export.map.grid.step[0], **cad, "notes": notes}
