"""The summary and the page of sections."""

from __future__ import annotations

import numpy as np
from matplotlib import colormaps

from ..base.arrays import Array
from ..products.sections import Profiles, Section
from ..sites.plane import UP, unit
from .figures import WIDTH, chart, finished, plain
from .pages import render
from .palette import LINES
from .summaries import Summary, summarize, summary_of

#: A figure draws no more than this many later epochs.
MOST_CURVES = 8


@summary_of.register(Profiles)
def _profiles(profiles: Profiles) -> Summary:
    sections = [
        {
            "name": each.name,
            "sheet": each.frame.name,
            "length_m": float(each.distance[-1]),
            "control_points": each.control_points,
            "largest_change_m": max(
                each.changes[-1:, 0][np.isfinite(each.changes[-1:, 0])].tolist(), key=abs, default=None
            ),
        }
        for each in profiles.sections
    ]
    return {**summarize(profiles.site), "source": profiles.source, "sections": sections}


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
    frame, first = section.frame, section.offsets[0]
    true_section = section.station and not frame.ground
    figure, axes = chart(4.2 if true_section and frame.domain.periodic else 2.8, WIDTH)
    world = section.world(first)[:, np.isfinite(first)]
    ahead = unit(frame.base.geometry(*section.uv[:, np.isfinite(first)])[1].mean(axis=0))
    sideways = unit(np.cross(ahead, UP if abs(ahead[2]) < 0.9 else np.array([0.0, 1.0, 0.0])))
    plane = np.array([sideways, np.cross(sideways, ahead)])

    def drawn(distance: Array, uv: Array, offset: Array) -> Array:
        u, v = np.nan_to_num(uv)
        xyz = frame.place(u, v, offset)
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
