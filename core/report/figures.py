"""The reports' figures, as PNG data URLs. The colours stay distinct for colour-blind readers."""

from __future__ import annotations

import base64
import io
import itertools
import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from ..base.arrays import Array
from ..deformation.change import SheetChange
from ..epochs.shape import SheetSurface
from ..monitoring.limits import Limits
from ..selection.criteria import CRITERIA
from ..selection.search import Selection
from ..splines.levels import FINEST, KNOT_ENERGY
from .palette import LIMIT_COLOURS, LINES, NO_CHANGE, Scale

WIDTH, DPI = 8.0, 130


def chart(height: float = 2.9, width: float = WIDTH / 2) -> tuple[Figure, Axes]:
    """A figure with one set of axes and fixed margins."""
    figure = Figure((width, height), DPI)
    axes = figure.add_axes((0.75 / width, 0.55 / height, 1 - 0.9 / width, 1 - 0.8 / height))
    axes.tick_params(labelsize=8)
    axes.grid(color="0.9", linewidth=0.6)
    axes.set_axisbelow(True)
    return figure, axes


def finished(figure: Figure, axes: Axes, x_label: str, y_label: str, key_below: bool = False) -> str:
    """The legend stands above the axes if it fits there. With `key_below`, it takes the place of the x label."""
    axes.set_xlabel(x_label, fontsize=9)
    axes.set_ylabel(y_label, fontsize=9)
    labels = axes.get_legend_handles_labels()[1]
    if labels and (key_below or sum(len(each) + 6 for each in labels) < 19 * figure.get_figwidth()):
        spacing: dict[str, Any] = {"columnspacing": 0.8, "handlelength": 1.2, "handletextpad": 0.3, "borderaxespad": 0}
        figure.legend(
            loc="lower center" if key_below else "upper center", fontsize=6.5, ncol=8, frameon=False, **spacing
        )
    elif labels:
        axes.legend(fontsize=7, framealpha=0.8)
    stream = io.BytesIO()
    FigureCanvasAgg(figure).print_png(stream, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()


def plain(text: str) -> str:
    """A user's label, kept from being read as a formula."""
    return text.replace("$", r"\$")


class Key(NamedTuple):
    """What grey and white mean on a map. Its colour bar is in millimetres, unless it is `in_metres`."""

    grey: str = "no detectable change"
    white: str = "not measured"
    in_metres: bool = False


def add_key(figure: Figure, colouring: ScalarMappable, label: str, scale: Scale | None, key: Key | None = None) -> None:
    """A map's colour bar and legend, along the foot of its figure. That of a change has a `scale`."""
    height, key = figure.get_figheight(), key or Key()
    bar = figure.add_axes((0.12, 0.45 / height, 0.55, 0.13 / height))
    figure.colorbar(colouring, bar, orientation="horizontal", extend="both").set_label(label, fontsize=9)
    bar.tick_params(labelsize=8)
    if key.in_metres:
        bar.xaxis.set_major_formatter(lambda value, _: f"{value / 1e3:g}")
    for (name, size), sign in itertools.product(
        scale.marks.items() if scale else (), (-1e3, 1e3) if colouring.get_clim()[0] < 0 else (1e3,)
    ):
        bar.axvline(sign * size, color="black", linewidth=1.2)
        side = "left" if (sign > 0) == (name == "alarm") else "right"
        bar.text(sign * size, 1.2, f" {name} ", fontsize=7, ha=side, transform=bar.get_xaxis_transform())
    keys = [*([(key.grey, NO_CHANGE)] if scale else []), (key.white, "white")]
    handles = [Patch(facecolor=colour, edgecolor="0.4", linewidth=0.5, label=text) for text, colour in keys]
    figure.legend(handles=handles, loc="lower right", fontsize=8, frameon=False, borderaxespad=1.5)


def draw_limits(axes: Axes, limits: Limits, signs: Sequence[int]) -> None:
    """The limits as level lines, in millimetres, on the sides of zero that have these signs."""
    for (name, size), sign in itertools.product(limits.given.items(), signs):
        label = name if sign == signs[0] else None
        axes.axhline(1e3 * sign * size, color=LIMIT_COLOURS[name], linewidth=0.9, linestyle="--", label=label)


def sides_of(values: Array) -> list[int]:
    """The sides of zero on which a history lies, apart from a slight crossing."""
    known = np.nan_to_num(values)
    return [sign for sign in (1, -1) if np.max(sign * known) >= np.max(np.abs(known)) / 3]


def selection_figure(selection: Selection) -> str:
    """Each candidate's score above the best one."""
    figure, axes = chart()
    finite = [each for each in selection.candidates if math.isfinite(each.score)] or [selection.best]
    best = selection.best
    excess = [each.score - best.score if math.isfinite(each.score) else 0 for each in finite]
    axes.plot(
        [max(each.supported, 1) for each in finite], excess, "o", markersize=3.5, color=LINES[0], label="candidates"
    )
    axes.plot(
        max(best.supported, 1),
        0,
        "*",
        markersize=12,
        color=LINES[1],
        label="selected: {} × {}".format(*best.control_points),
    )
    axes.set_xscale("log")
    axes.set_yscale("function", functions=(np.arcsinh, np.sinh))
    top = max(*excess, 10)
    powers = range(1, int(math.log10(top)) + 1)
    axes.set_yticks([0, *(10.0**power for power in powers)], ["0", *(f"1e{power}" for power in powers)])
    axes.set_ylim(-0.7, 2 * top)
    plain_log_axes(axes.xaxis)
    return finished(
        figure, axes, "Spline control points with data", f"{CRITERIA[selection.criterion].label} above the best"
    )


def residual_figure(surfaces: Sequence[SheetSurface]) -> str:
    """The distribution of the cells' mean residuals."""
    figure, axes = chart()
    residuals = [1e3 * each.cells.residual[each.cells.count > 0] for each in surfaces]
    reach = max(float(np.quantile(np.abs(residuals[0]), 0.998)), 1e-3)
    for values, name, colour in zip(residuals, ("earlier", "later") if len(surfaces) > 1 else (None,), LINES):
        counts, edges = np.histogram(values, 60, (-reach, reach))
        axes.stairs(100 * counts / len(values), edges, color=colour, label=name)
    return finished(figure, axes, "Mean residual of a cell (mm)", "Share of cells (%)")


def noise_figure(change: SheetChange) -> str:
    """What the difference holds in each level, and how much of that is taken to be noise."""
    (figure, axes), noise, weight = chart(), change.field.noise, change.observations.weight
    spacing = FINEST * 2.0 ** np.arange(max(len(noise.observed), 2) + 3)
    correlated = [noise.spectrum.passed(each) for each in noise.spectrum.bands(spacing[::-1].tolist())[-2:2:-1]]
    lengths, spacing = spacing[:-3] * change.frame.cell, spacing[:-3]
    white = KNOT_ENERGY * noise.nugget / (float(weight[change.observations.measured].mean()) * spacing**2)
    own, whole, observed = (1e3 * np.sqrt(each) for each in (white, white + correlated, np.add(noise.observed, 1e-18)))
    axes.plot(lengths, whole, color=LINES[0], linewidth=1.2, label="all noise")
    axes.plot(lengths, own, "--", color="0.4", linewidth=0.8, label="uncorrelated noise")
    axes.plot(lengths[: len(observed)], observed, "o", markersize=4, color=LINES[1], label="the difference")
    axes.set(xscale="log", yscale="log")
    plain_log_axes(axes.xaxis, axes.yaxis)
    return finished(figure, axes, "Knot spacing of the level (m)", "Standard deviation (mm)")


def plain_log_axes(*each: Axis) -> None:
    """Ordinary numbers in place of typeset powers, which are slow to draw."""
    for axis in each:
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(NullLocator())
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))


def plot_history(
    axes: Axes, dates: Sequence[datetime], value: Array, lod95: Array, label: str, form: str, colour: str
) -> None:
    """Changes in metres with their error bars, over a date axis."""
    style: dict[str, Any] = {"markersize": 3, "capsize": 2, "linewidth": 0.8}
    axes.errorbar(np.array(dates), 1e3 * value, 1e3 * lod95, fmt=form, color=colour, label=label, **style)
    date_axis(axes)


def date_axis(axes: Axes) -> None:
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=6))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.xaxis.get_offset_text().set_fontsize(7)
