"""The charts of a series against time."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..base.arrays import Array
from ..history.areas import Area
from ..history.drivers import date_at
from ..history.forecast import inverse_velocities
from ..monitoring.limits import Limits
from ..schema.courses import ExpectedFigures, FollowedArea, MovingArea
from ..schema.series import SeriesSummary
from .figures import chart, date_axis, draw_limits, finished, plot_history, sides_of
from .palette import LIMIT_COLOURS, LINES

HEIGHT = 2.4
#: Of more epochs than this, the peaks are drawn as a plain line.
CROWDED = 24


def _dates(start: datetime, times: Array) -> Array:
    return np.array([date_at(start, each) for each in times])


def history_figure(dates: list[datetime], summary: MovingArea | FollowedArea, area: Area | None = None) -> str:
    """An area's peak and mean with its limits. One that was found in the scans also has its fitted course."""
    figure, axes = chart(HEIGHT)
    if "name" in summary:  # the history of one of the client's areas lacks the baseline
        rows = [(x["mean_m"], x["mean_lod95_m"], x["peak_m"], x["peak_lod95_m"]) for x in summary["history"]]
        rows.insert(0, (0, 0, 0, 0))
    else:
        rows = [(x["mean_m"], x["lod95_m"], x["peak_m"], x["peak_lod95_m"]) for x in summary["history"]]
    mean, mean_bars, peak, peak_bars = np.array(rows, dtype=float).T
    peak[1:][~(np.abs(peak[1:]) > peak_bars[1:])] = np.nan  # no peak was confirmed
    if area and area.timeline.behaviour != "irregular":
        drivers = area.timeline.history.drivers
        times = np.union1d(drivers.times, np.linspace(drivers.times[0], drivers.times[-1], 300))
        fitted = 1e3 * area.timeline(drivers.at(times))
        axes.plot(_dates(dates[0], times), fitted, color=LINES[0], linewidth=0.8, label="fitted mean")
    if len(dates) > CROWDED:
        axes.plot(np.array(dates), 1e3 * peak, color="0.45", linewidth=0.6, label="peak")
    else:
        plot_history(axes, dates, peak, peak_bars, "peak", "^-", "black")
    plot_history(axes, dates, mean, mean_bars, "mean", "o" if area else "o-", LINES[0])
    if area:
        _draw_expected(axes, dates, summary["last_epoch"])
    draw_limits(axes, Limits(summary["warning_m"], summary["alarm_m"]), sides_of(peak))
    return finished(figure, axes, "", "Change (mm)", key_below=True)


def _draw_expected(axes: Axes, dates: Sequence[datetime], last: ExpectedFigures | None) -> None:
    if last:
        value, bar = np.array([[last["expected_m"]], [last["lod95_m"]]])
        plot_history(axes, dates[-1:], value, bar, "expected", "D", LINES[1])


def parts_figure(dates: list[datetime], area: Area) -> str:
    """The reversible part, and the irreversible one through the epochs with the reversible part taken out."""
    (figure, axes), timeline = chart(HEIGHT), area.timeline
    drivers = timeline.history.drivers
    reversible, own = timeline(drivers) - timeline.irreversible(drivers.times), _dates(dates[0], drivers.times)
    axes.plot(own, 1e3 * reversible, color=LINES[2], linewidth=0.8, label="reversible")
    times = np.linspace(drivers.times[0], drivers.times[-1], 300)
    axes.plot(_dates(dates[0], times), 1e3 * timeline.irreversible(times), color=LINES[1], label="irreversible")
    left, bars = timeline.history.values - reversible, area.lod95[area.epochs]
    plot_history(axes, list(own), left, bars, "mean less reversible", "o", LINES[0])
    return finished(figure, axes, "", "Change (mm)", key_below=True)


def inverse_velocity_figure(dates: list[datetime], area: Area) -> str | None:
    """Those of the stretches that show a clear movement, and the straight line from the last to the failure."""
    (times, inverses, bars), failure = inverse_velocities(area.timeline), area.failure
    if len(times) < 2 and failure.likeliest is None:
        return None
    (figure, axes), days = chart(HEIGHT), 365.25e-3  # from years a metre to days a millimetre
    style: dict[str, Any] = {"markersize": 3, "capsize": 2, "linewidth": 0.8, "color": LINES[0]}
    axes.errorbar(_dates(dates[0], times), days * inverses, days * bars, fmt="o", label="observed", **style)
    seen = area.timeline.history.drivers.times
    fine = np.linspace(seen[0], seen[-1], 200)
    speeds = np.sign(area.timeline.rate[0]) * np.gradient(area.timeline.irreversible(fine), fine)
    fitted = days / np.where(speeds > 0, speeds, np.nan)
    axes.plot(_dates(dates[0], fine), fitted, color=LINES[0], linewidth=0.8, label="fitted")
    if failure.likeliest is not None:
        ends = _dates(dates[0], np.array([seen[-1], failure.likeliest, failure.earliest, failure.latest]))
        axes.plot(ends[:2], [fitted[-1], 0], "--", color=LIMIT_COLOURS["alarm"], linewidth=1, label="extrapolated")
        axes.axvspan(ends[2], ends[3], color=LIMIT_COLOURS["alarm"], alpha=0.15, linewidth=0, label="95 % interval")
    axes.set_ylim(0, 1.15 * max(days * (inverses + bars).max(initial=0), np.nanmedian(fitted)))
    date_axis(axes)
    return finished(figure, axes, "", "Inverse velocity (days a mm)", key_below=True)


def offsets_figure(dates: list[datetime], summary: SeriesSummary) -> str | None:
    if not summary["series_datum"]["offsets"]:
        return None
    figure, axes = chart(HEIGHT)
    sizes = np.array([each["offset_m"] for each in summary["epochs"]])
    flagged = np.array([each["flagged"] for each in summary["epochs"]])
    for chosen, form, colour, label in ((~flagged, "o", LINES[0], None), (flagged, "x", LINES[1], "flagged")):
        if chosen.any():
            axes.plot(np.array(dates)[chosen], 1e3 * sizes[chosen], form, markersize=4, color=colour, label=label)
    date_axis(axes)
    return finished(figure, axes, "", "Offset from the baseline (mm)")
