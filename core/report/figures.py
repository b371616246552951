"""The reports' figures, as PNG data URLs. The colours stay distinct for colour-blind readers."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from matplotlib import colormaps, colors
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from ..base.arrays import Array
from ..base.geodata import Raster
from ..deformation.change import SheetChange
from ..epochs.shape import SheetSurface
from ..selection.criteria import CRITERIA
from ..selection.search import Selection
from ..sites.frame import SheetFrame
from ..splines.levels import FINEST, KNOT_ENERGY
from .palette import LINES, NO_CHANGE, RAMP, colour_limit

WIDTH, DPI = 8.0, 130
#: A larger raster is thinned to about the pixels that the page can show.
MOST_PIXELS = 1100


def chart(height: float = 2.9, width: float = WIDTH / 2) -> tuple[Figure, Axes]:
    """A figure with one set of axes and fixed margins."""
    figure = Figure((width, height), DPI)
    axes = figure.add_axes((0.75 / width, 0.55 / height, 1 - 0.9 / width, 1 - 0.7 / height))
    axes.tick_params(labelsize=8)
    axes.grid(color="0.9", linewidth=0.6)
    axes.set_axisbelow(True)
    return figure, axes


def finished(figure: Figure, axes: Axes, x_label: str, y_label: str) -> str:
    axes.set_xlabel(x_label, fontsize=9)
    axes.set_ylabel(y_label, fontsize=9)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=7, framealpha=0.8)
    stream = io.BytesIO()
    FigureCanvasAgg(figure).print_png(stream, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()


def plain(text: str) -> str:
    """A user's label, kept from being read as a formula."""
    return text.replace("$", r"\$")


def map_figure(
    raster: Raster,
    band: str,
    frame: SheetFrame,
    label: str,
    *,
    signed: bool = True,
    masked: bool = False,
    outlines: Sequence[list[list[Array]]] = (),
    marks: Sequence[tuple[str, float, float]] = (),
    tallest: float = 5.2,
    limit: float | None = None,
) -> str:
    """One band in millimetres. If `masked`, cells that are not significant are grey.

    `limit` is the end of the scale in metres.
    """
    skip = math.ceil(max(raster.shape) / MOST_PIXELS)
    values, (left, right, bottom, top) = 1e3 * raster.bands[band][::skip, ::skip], raster.bounds
    proportion = (top - bottom) / (right - left)
    inner = float(np.clip(6.9 * proportion, 1.0, tallest))
    figure = Figure((WIDTH, inner + 1.35), DPI)
    axes = figure.add_axes(
        (0.95 / WIDTH, 1.25 / (inner + 1.35), 6.9 / WIDTH, inner / (inner + 1.35)), facecolor="white"
    )
    still = raster.bands["significant"][::skip, ::skip] == 0 if masked else np.zeros(values.shape, dtype=bool)
    if signed:
        limit = 1e3 * (limit or colour_limit(raster.bands[band], raster.bands.get("significant") if masked else None))
        scale, ramp = colors.Normalize(-limit, limit), RAMP
    elif limit:
        scale, ramp = colors.Normalize(0, 1e3 * limit), colormaps["viridis"]
    else:
        low, high = np.nanquantile(values, [0.005, 0.97]) if np.isfinite(values).any() else (0, 1)
        scale, ramp = colors.Normalize(low, max(high, 1.1 * low)), colormaps["viridis"]
    image = ramp(scale(np.ma.masked_invalid(values)), bytes=True)
    image[still] = np.rint(255 * np.array(colors.to_rgba(NO_CHANGE)))
    stretched = 6.9 * proportion < 0.7
    axes.imshow(
        image, extent=(left, right, bottom, top), interpolation="nearest", aspect="auto" if stretched else "equal"
    )
    rings = [np.vstack([ring, [np.nan, np.nan]]) for polygons in outlines for each in polygons for ring in each]
    if rings:
        axes.plot(*np.concatenate(rings).T, color="0.15", linewidth=0.5, scalex=False, scaley=False)
    for text, x, y in marks:
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0.4}
        axes.annotate(
            plain(text),
            (x, y),
            (9, 9),
            textcoords="offset points",
            fontsize=7,
            bbox=box,
            arrowprops={"arrowstyle": "-", "linewidth": 0.5},
        )
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.locator_params(nbins=6)
    axes.tick_params(labelsize=8)
    add_key(figure, ScalarMappable(scale, ramp), label, masked)
    return finished(figure, axes, *_axis_labels(frame, stretched))


def add_key(figure: Figure, scale: ScalarMappable, label: str, masked: bool) -> None:
    """A map's colour bar and legend, along the foot of its figure."""
    height = figure.get_figheight()
    bar = figure.add_axes((0.12, 0.45 / height, 0.55, 0.13 / height))
    figure.colorbar(scale, bar, orientation="horizontal", extend="both").set_label(label, fontsize=9)
    bar.tick_params(labelsize=8)
    keys = [*([("no detectable change", NO_CHANGE)] if masked else []), ("not measured", "white")]
    handles = [Patch(facecolor=colour, edgecolor="0.4", linewidth=0.5, label=text) for text, colour in keys]
    figure.legend(handles=handles, loc="lower right", fontsize=8, frameon=False, borderaxespad=1.5)


def _axis_labels(frame: SheetFrame, stretched: bool) -> tuple[str, str]:
    if frame.ground:
        unit = "m" if frame.reference.horizontal_unit == 1 else "map units"
        return f"Easting ({unit})", f"Northing ({unit})"
    across = "v, round the section (m)" if frame.domain.periodic else "v, across (m)"
    return f"u, along the surface (m){'; the two axes differ in scale' if stretched else ''}", across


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
    return finished(figure, axes, "Control points with data", f"{CRITERIA[selection.criterion].label} above the best")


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
    """What the difference typically holds in each level, and how much of that is taken to be noise."""
    (figure, axes), noise, weight = chart(), change.field.noise, change.observations.weight
    spacing = FINEST * 2.0 ** np.arange(len(noise.most))
    white = KNOT_ENERGY * noise.nugget / (float(weight[change.observations.measured].mean()) * spacing**2)
    typical, least, most = (1e3 * np.sqrt(white + each) for each in (noise.observed, noise.least, noise.most))
    lengths = spacing * change.frame.cell
    axes.plot(lengths, 1e3 * np.sqrt(white), "--", color="0.4", linewidth=0.8, label="uncorrelated noise")
    axes.fill_between(lengths, least, most, color=LINES[0], alpha=0.45, linewidth=1.2, label="all noise: least to most")
    axes.plot(lengths, typical, "o", markersize=4, color=LINES[1], label="the difference")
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


def plot_history(axes: Axes, dates: Sequence[datetime], value: Array, lod95: Array) -> None:
    """Changes in metres with their error bars, over a date axis."""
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
