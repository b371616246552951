"""The page of sections."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import colormaps

from ..base.arrays import Array
from ..monitoring.convergence import section_axes
from ..products.sections import Profiles, Section
from ..summary.sections import section_marks
from ..summary.summaries import summarize
from .figures import WIDTH, chart, draw_limits, finished, plain
from .palette import LINES
from .rendering import render

#: A figure draws no more than this many later epochs.
MOST_CURVES = 8
#: So many sections are drawn on a page of their own, and so many in a report: those that changed most.
DRAWN, DRAWN_IN_REPORT = 30, 3


def section_content(profiles: Profiles, most: int) -> dict[str, Any]:
    """What a page shows of the sections: the figures of the `most` that changed most, and the convergence."""
    summary = summarize(profiles)
    sizes = [abs(each["largest_change_m"] or 0) for each in summary["sections"]]
    drawn = [
        (
            summary["sections"][k],
            _shape_figure(profiles, each),
            _change_figure(profiles, each) if len(each.changes) else None,
        )
        for k, each in enumerate(profiles.sections)
        if k in np.argsort(sizes)[::-1][:most]
    ]
    latest = [each for each in summary["convergence"] if each["epoch"] == profiles.labels[-1]]
    return {
        "s": summary,
        "drawn": drawn,
        "latest": latest,
        "limited": bool(profiles.brief.limits.given),
        "chart": latest and _convergence_figure(profiles),
    }


def profiles_page(profiles: Profiles) -> str:
    content = section_content(profiles, DRAWN)
    return render("profiles.html", profiles.brief, s=content["s"], sections=content)


def _convergence_figure(profiles: Profiles) -> str:
    (figure, axes), table = chart(2.5, WIDTH), profiles.convergence
    last = table["epoch"] == profiles.labels[-1]
    axes.axhline(0, color="0.3", linewidth=0.7)
    for name, colour in zip(("width", "height"), LINES[::2]):
        value, lod95 = (1e3 * table[f"{name}_change{part}_m"][last] for part in ("", "_lod95"))
        style: dict[str, Any] = {"fmt": "o-", "markersize": 3, "linewidth": 0.9, "capsize": 2}
        axes.errorbar(table["chainage_m"][last], value, lod95, color=colour, label=name, **style)
    draw_limits(axes, profiles.brief.limits, (-1, 1))
    axes.ticklabel_format(useOffset=False)
    return finished(figure, axes, "Chainage (m)", "Change; closure is negative (mm)")


def _shown(profiles: Profiles) -> list[tuple[int, object]]:
    """The later epochs to draw, with colours that run from early to late."""
    count = len(profiles.labels) - 1
    epochs = np.unique(np.linspace(1, count, min(count, MOST_CURVES)).round().astype(int)).tolist()
    return [(each, LINES[1] if count == 1 else colormaps["viridis"](0.85 * (1 - each / count))) for each in epochs]


def _shape_figure(profiles: Profiles, section: Section) -> str:
    """Levels along a line on ground, the true cross-section at a chainage, and otherwise offsets."""
    frame, first, seen = section.frame, section.offsets[0], np.isfinite(section.offsets[0])
    true_section, (figure, axes) = section.chainage is not None and not frame.ground, chart(2.8)
    along, middle = profiles.brief.chainage.along(frame), section.world(first)[:, seen].mean(axis=1, keepdims=True)
    plane = section_axes(frame, float(section.uv[0, seen][0]), bool(along and along[1][0] > along[1][-1]))
    level = middle[2, 0] * (abs(plane[2, 2]) < 0.9)

    def drawn(distance: Array, uv: Array, offset: Array) -> Array:
        u, v = np.nan_to_num(uv)
        xyz = frame.place(u, v, offset)
        if true_section:
            return plane[:2] @ (xyz - middle) + [[0], [level]]
        return np.array([distance, xyz[2] if frame.ground else offset])

    outline = drawn(section.distance, section.uv, first)
    size = np.max(np.ptp(outline[:, seen], axis=1)[0 if true_section else 1 :])
    largest = np.nanmax(np.abs(section.changes[:, 0]) + section.changes[:, 1], initial=1e-9)
    times = int(10 ** np.floor(np.log10(max(0.2 * size / largest, 1))))
    if section.points is not None:
        points = drawn(section.points[0], section.points[1:3], section.points[3])
        axes.plot(*points, ".", markersize=1, color="0.65", label="points")
    axes.plot(*outline, color="black", linewidth=1, label=plain(profiles.labels[0]))
    for epoch, colour in _shown(profiles):
        label = plain(profiles.labels[epoch]) + (f", change × {times}" if times > 1 else "")
        moved = drawn(section.distance, section.uv, first + times * section.changes[epoch - 1, 0])
        axes.plot(*moved, color=colour, linewidth=1, label=label)
    axes.ticklabel_format(useOffset=False)
    if not true_section:
        return finished(figure, axes, "Distance (m)", "Level (m)" if frame.ground else "Offset from the frame (m)")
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
        "Level (m)" if level else "North (m)",
    )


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
