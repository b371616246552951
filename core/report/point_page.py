"""The page of monitoring points."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import numpy as np

from ..monitoring.points import Samples
from ..summary.summaries import records, summarize
from .figures import chart, draw_limits, finished, plot_history, sides_of
from .palette import LINES
from .rendering import Issue, render

MOST_CHARTS = 24


def point_content(samples: Samples) -> dict[str, Any]:
    """What a page shows of the monitoring points."""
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
    return {"s": summarize(samples), "charts": charts, "agreement": records(agreement or {}), "limited": limited}


def samples_page(samples: Samples, issue: Issue | None = None) -> str:
    content = point_content(samples)
    return render("samples.html", samples.brief, issue, s=content["s"], points=content)
