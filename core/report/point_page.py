"""The page of monitoring points."""

from __future__ import annotations

from datetime import datetime
from typing import TypedDict

import numpy as np

from ..monitoring.points import Samples
from ..schema.annexes import SamplesSummary
from ..summary.rows import records
from ..summary.summaries import summarize
from .figures import chart, draw_limits, finished, plot_history, sides_of
from .palette import LINES
from .rendering import Issue, render

MOST_CHARTS = 24


class ReadingRow(TypedDict):
    """A prism's or a level's reading beside the scans' value."""

    name: str
    epoch: str
    scanned_m: float
    reading_m: float
    difference_m: float
    tolerance_m: float
    agrees: str
    component: str


class PointContent(TypedDict):
    """What a page shows of the monitoring points. Each of the `charts` has the name of its point."""

    s: SamplesSummary
    charts: list[tuple[str, str]]
    agreement: list[ReadingRow]
    limited: bool


def point_content(samples: Samples) -> PointContent:
    record, agreement, charts = samples.record, samples.agreement, []
    for point in np.flatnonzero(np.isfinite(samples.changes[:, 0]).any(axis=0))[:MOST_CHARTS] if record.dates else ():
        figure, axes = chart(2.2)
        value, lod95 = (np.append(0, each) for each in samples.changes[:, :, point].T)
        plot_history(axes, record.dates or [], value, lod95, "scans", "o", LINES[0])
        draw_limits(axes, samples.limits[point], sides_of(value))
        if agreement and (own := agreement["name"] == samples.names[point]).any():
            dates = np.array([datetime.fromisoformat(each) for each in agreement["epoch"][own]])
            axes.plot(dates, 1e3 * agreement["reading_m"][own], "x", color=LINES[1], label="readings")
        charts.append((samples.names[point], finished(figure, axes, "", "Change (mm)")))
    limited = any(each.given for each in samples.limits)
    return {
        "s": summarize(samples),
        "charts": charts,
        "agreement": records(agreement or {}, ReadingRow),
        "limited": limited,
    }


def samples_page(samples: Samples, issue: Issue | None = None) -> str:
    content = point_content(samples)
    return render("samples.html", samples.brief, issue, s=content["s"], points=content)
