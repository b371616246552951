"""The report of a tracking."""

from __future__ import annotations

import numpy as np

from ..products.tracking import Tracking
from ..summary.summaries import summarize
from .maps import Arrows, location_plan, map_figure
from .marks import missing_marks
from .overview import overview_figure
from .pages import annex_content, sheets_to_map
from .palette import change_scale
from .rendering import Issue, render
from .section_page import report_sections
from .stable_plan import stable_plan

LENGTH_LABEL = "Length of the displacement (mm)"


def track_page(result: Tracking, issue: Issue | None = None) -> str:
    """The sheets that moved most are mapped, or else the largest."""
    summary, brief, earlier = summarize(result), result.presentation.brief, result.comparison.earlier
    moved = sorted(
        (each for each in summary["sheets"] if each["moved"]),
        key=lambda each: -each["peak_displacement_m"] * each["area_m2"] * each["significant_share"],
    )
    mapped, scale = (
        sheets_to_map(moved, summary["sheets"], summary["missing"]),
        change_scale(result.values, brief),
    )
    marks, bands, maps = (
        [(str(each["body"]), each) for each in summary["bodies"]],
        result.map.bands("length", result.values),
        [],
    )
    for name in (each["name"] for each in mapped):
        view, own = result.map.sheets[name], [mark for mark in marks if mark[1]["sheet"] == name]
        outlines = [result.map.around(name, np.flatnonzero(result.sheets[name].body == int(text))) for text, _ in marks]
        maps.append(
            map_figure(
                view.raster(bands[name]),
                "length",
                view,
                brief,
                LENGTH_LABEL,
                scale=scale,
                signed=False,
                tallest=3.0,
                outlines=outlines,
                marks=own,
                missing=result.map.missing_on(name, result.account),
                arrows=_arrows(result, name),
            )
        )
    worst = summary["worst_place"] if summary["limit_reached"] != "none" else summary["peak"]
    return render(
        "track.html",
        brief,
        issue,
        s=summary,
        mapped=mapped,
        maps=maps,
        exaggeration=float(result.arrow_table["exaggeration"].max(initial=1)),
        plan=location_plan(result.site, brief, [*marks[:6], *missing_marks(summary)], worst),
        overview=overview_figure(earlier, result.values, scale, LENGTH_LABEL, result.account),
        stable_plan=stable_plan(earlier, result.comparison.values, result.comparison.datum),
        **annex_content(result.samples, report_sections(result.profiles), summary, brief),
    )


def _arrows(result: Tracking, name: str) -> Arrows:
    """The significant vectors of a sheet, as its own map shows them."""
    table, frame = result.arrow_table, result.site.sheets[name]
    own = (table["sheet"] == name) & (table["significant"] == 1)
    keys = ("x", "y", "dx_m", "dy_m") if frame.ground else ("u", "v", "along_u_m", "along_v_m")
    x, y, across, up = (table[each][own] for each in keys)
    times = table["exaggeration"][own] / (frame.reference.horizontal_unit if frame.ground else 1)
    return x, y, across * times, up * times
