"""The page of sections."""

from __future__ import annotations

from typing import Any, TypedDict

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from ..base.arrays import Array
from ..frames.chainage import round_values
from ..io.units import unit_name
from ..monitoring.brief import Brief
from ..monitoring.closures import SPANS
from ..monitoring.convergence import section_axes
from ..monitoring.limits import STATES
from ..products.sections import Profiles, Section
from ..schema.annexes import ConvergenceRow, ProfilesSummary, SectionRow
from ..summary.numbers import stated
from ..summary.sections import section_marks
from ..summary.summaries import summarize
from .figures import WIDTH, chart, draw_limits, finished, plain
from .palette import LINES
from .rendering import Issue, render

#: A figure draws no more than this many later epochs.
MOST_CURVES = 8
#: So many sections are drawn on a page of their own, and so many in a report: those that changed most.
DRAWN, DRAWN_IN_REPORT = 30, 3
#: So many get a line in the table.
LISTED = 30


class SectionContent(TypedDict):
    """What a page shows of the sections. One that is `drawn` has a figure of its shape, and one of any change."""

    s: ProfilesSummary
    drawn: list[tuple[SectionRow, str, str | None]]
    listed: list[SectionRow]
    traces: list[tuple[str, Array]]
    limited: bool


def report_sections(profiles: Profiles | None) -> SectionContent | None:
    return section_content(profiles, DRAWN_IN_REPORT) if profiles else None


def section_content(profiles: Profiles, most: int) -> SectionContent:
    """The figures of the `most` sections that matter most. A report draws no regular one that shows nothing."""
    summary = summarize(profiles)
    rows = list(zip(summary["sections"], profiles.sections))

    def gravity(row: SectionRow) -> tuple[int, bool, float]:
        rank = STATES.index(row["limit_reached"]) if row["limit_reached"] in STATES else 0
        return rank, row["against_rest_m"] is not None, abs(row["largest_change_m"] or 0)

    worth = (x for x, _ in rows if most == DRAWN or not x["regular"] or any(gravity(x)[:2]))
    chosen = sorted(worth, key=gravity, reverse=True)[:most]
    # The drawings of one report compare with each other only if they share their exaggeration.
    peaks = [abs(each["largest_change_m"] or 0) for each in chosen]
    noise = (np.nanmedian(each.changes[:, 1]) for _, each in rows if np.isfinite(each.changes).any())
    largest = max(*peaks, 3 * next(noise, 0), 1e-9)
    drawn = [
        (row, _shape_figure(profiles, each, largest), _change_figure(profiles, each) if len(each.changes) else None)
        for row, each in rows
        if any(row is x for x in chosen)
    ]
    listed = sorted(summary["sections"], key=gravity, reverse=True)[:LISTED]
    listed = [row for row, each in rows if len(each.changes) and any(row is x for x in listed)]
    return {
        "s": summary,
        "drawn": drawn,
        "listed": listed,
        "traces": _traces(profiles, rows, chosen),
        "limited": profiles.brief.has_limits,
    }


def _traces(
    profiles: Profiles, rows: list[tuple[SectionRow, Section]], chosen: list[SectionRow]
) -> list[tuple[str, Array]]:
    """The name of each section on ground that is drawn, and its line in plan in the input's coordinates."""
    on_ground = (each for row, each in rows if each.frame.ground and any(row is x for x in chosen))
    unit = profiles.site.reference.horizontal_unit
    return [
        (each.name if each.chainage is None else f"ch. {stated(each.chainage)}", each.world(each.offsets[0])[:2] / unit)
        for each in on_ground
    ]


def convergence_content(rows: list[ConvergenceRow], brief: Brief) -> dict[str, object]:
    """A report counts every movement into the tunnel as positive, as the map does."""
    figure, axes = chart(2.3, WIDTH)
    axes.axhline(0, color="0.3", linewidth=0.7)
    widths = [(row["chainage_m"], row["width_change_m"], row["width_change_lod95_m"]) for row in rows]
    heights = [(row["chainage_m"], row["height_change_m"], row["height_change_lod95_m"]) for row in rows]
    for name, spans, colour in zip(SPANS, (widths, heights), LINES[::2]):
        chainage, change, lod95 = np.array(spans, dtype=float).reshape(-1, 3).T
        style: dict[str, Any] = {"fmt": "o-", "markersize": 3, "linewidth": 0.9, "capsize": 2}
        axes.errorbar(chainage, -1e3 * change, 1e3 * lod95, color=colour, label=name, **style)
    draw_limits(axes, brief.limits, (-1, 1))
    axes.ticklabel_format(useOffset=False)
    picture = finished(figure, axes, "Chainage (m)", "Convergence (mm)")
    return {"rows": rows, "chart": picture, "limited": bool(brief.limits.given)}


def profiles_page(profiles: Profiles, issue: Issue | None = None) -> str:
    content, brief = section_content(profiles, DRAWN), profiles.brief
    latest = [each for each in content["s"]["convergence"] if each["epoch"] == profiles.labels[-1]]
    convergence = latest and convergence_content(latest, brief)
    return render("profiles.html", brief, issue, s=content["s"], sections=content, convergence=convergence)


def _shown(profiles: Profiles) -> list[tuple[int, object]]:
    """The later epochs to draw, with colours that run from early to late."""
    count = len(profiles.labels) - 1
    epochs = np.unique(np.linspace(1, count, min(count, MOST_CURVES)).round().astype(int)).tolist()
    return [(each, LINES[1] if count == 1 else colormaps["viridis"](0.85 * (1 - each / count))) for each in epochs]


def _shape_figure(profiles: Profiles, section: Section, largest: float) -> str:
    """Levels along a line on ground, the true cross-section at a chainage, and otherwise offsets.

    The change is exaggerated so that the `largest` shows.
    """
    frame, first, seen = section.frame, section.offsets[0], np.isfinite(section.offsets[0])
    true_section, (figure, axes) = section.chainage is not None and not frame.ground, chart(2.8)
    along, middle = profiles.brief.chainage.along(frame), section.world(first)[:, seen].mean(axis=1, keepdims=True)
    plane = section_axes(frame, float(section.uv[0, seen][0]), bool(along and along[1][0] > along[1][-1]))
    level, unit = middle[2, 0] * (abs(plane[2, 2]) < 0.9), frame.reference.vertical_unit

    def drawn(distance: Array, uv: Array, offset: Array) -> Array:
        u, v = np.nan_to_num(uv)
        xyz = frame.place(u, v, offset)
        if true_section:
            return plane[:2] @ (xyz - middle) + [[0], [level]]
        return np.array([distance, xyz[2] if frame.ground else offset])

    outline = drawn(section.distance, section.uv, first)
    size = np.max(np.ptp(outline[:, seen], axis=1)[0 if true_section else 1 :])
    times = max((k * 10**n for n in range(4) for k in (1, 2, 5) if k * 10**n * largest < 0.12 * size), default=1)
    if section.points is not None:
        points = drawn(section.points[0], section.points[1:3], section.points[3])
        axes.plot(*points, ".", markersize=1, color="0.65", label="points")
    axes.plot(*outline, color="black", linewidth=1, label=plain(profiles.labels[0]))
    for epoch, colour in _shown(profiles):
        label = plain(profiles.labels[epoch]) + (f", change × {times}" if times > 1 else "")
        moved = drawn(section.distance, section.uv, first + times * section.changes[epoch - 1, 0])
        axes.plot(*moved, color=colour, linewidth=1, label=label)
    axes.ticklabel_format(useOffset=False)
    title = f"Level ({unit_name(unit)})"
    if unit != 1 and (level if true_section else frame.ground):
        _in_unit(axes, unit)
    if not true_section:
        return finished(figure, axes, "Distance (m)", title if frame.ground else "Relief (m)")
    for name, v in section_marks(profiles, section).items():
        x, y = drawn(np.zeros(1), np.array([section.uv[0, :1], [v]]), np.zeros(1))[:, 0]
        turned = "side" in name or name in ("west", "east")
        axes.text(
            1.2 * x, level + 1.16 * (y - level), name, fontsize=7.5, ha="center", va="center", rotation=90 * turned
        )
    axes.set_aspect("equal", "datalim")
    axes.margins(0.16)
    return finished(
        figure,
        axes,
        "Across, looking up the chainage (m)" if level else "East (m)",
        title if level else "North (m)",
    )


def _in_unit(axes: Axes, unit: float) -> None:
    """Label an axis of levels in metres as the scan counts them."""
    low, high = sorted(np.divide(axes.get_ylim(), unit))
    ticks = round_values(low, high, 6)
    axes.set_yticks(ticks * unit, [stated(each) for each in ticks])


def _change_figure(profiles: Profiles, section: Section) -> str:
    figure, axes = chart(2.8)
    axes.axhline(0, color="0.3", linewidth=0.7)
    for epoch, colour in _shown(profiles):
        value, lod95 = 1e3 * section.changes[epoch - 1]
        axes.fill_between(section.distance, value - lod95, value + lod95, color=colour, alpha=0.25, linewidth=0)
        axes.plot(section.distance, value, color=colour, linewidth=1, label=plain(profiles.labels[epoch]))
    draw_limits(axes, profiles.brief.limits, (-1, 1))
    if marks := section_marks(profiles, section):
        axes.set_xticks(np.subtract(list(marks.values()), section.uv[1, 0]), list(marks))
    return finished(figure, axes, "" if marks else "Distance along the section (m)", "Change and its 95 % band (mm)")
