"""The reports' maps: one sheet in plan or unrolled, and the plan that shows where things are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, colors
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from ..base.arrays import Array
from ..base.geodata import Raster
from ..frames.chainage import Chainage, round_values
from ..frames.frame import SheetFrame
from ..io.units import unit_name
from ..monitoring.brief import Brief
from ..monitoring.convergence import ring_marks
from ..products.maps import SheetMap
from ..products.polygons import around_cells, footprint
from ..schema.annexes import PointRow
from ..schema.courses import FollowedArea
from ..schema.findings import Position
from ..sites.site import Site
from ..summary.numbers import stated
from ..summary.rows import known
from .figures import DPI, WIDTH, Key, add_key, finished
from .labels import Labels
from .marks import OnSheet, on_map
from .palette import LENGTHS, LIMIT_COLOURS, MISSING, NO_CHANGE, RAMP, Scale, colour_limit

#: A larger raster is thinned to about the pixels that the page can show.
MOST_PIXELS = 1100
MOST_NAMED_AREAS, MOST_POINTS, MOST_SHEETS = 30, 30, 40
#: The x and y of their tails, and their lengths along x and y, in the units of the map.
Arrows = tuple[Array, Array, Array, Array]
_LABEL = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0.4, "alpha": 0.9}


class Plan(NamedTuple):
    """A location plan, and what its caption has to explain."""

    picture: str
    numbered: bool
    starred: bool


def map_figure(
    raster: Raster,
    band: str,
    view: SheetMap,
    brief: Brief,
    label: str,
    *,
    scale: Scale | None = None,
    signed: bool = True,
    outlines: Sequence[list[list[Array]]] = (),
    missing: Sequence[list[Array]] = (),
    marks: Sequence[tuple[str, OnSheet]] = (),
    arrows: Arrows | None = None,
    points: Sequence[PointRow] = (),
    traces: Sequence[tuple[str, Array]] = (),
    tallest: float = 3.2,
    top: float | None = None,
    key: Key | None = None,
) -> str:
    """One band in millimetres. With a `scale`, cells that are not significant are grey, and the areas are drawn.

    `missing` polygons are hatched, and `marks` are labels with their places. Monitoring `points` and the `traces` of
    sections are drawn too. Values that are not `signed` are coloured from 0 to `top` metres, if given. A tank or a
    tower is turned to stand upright.
    """
    frame, skip = view.surface.frame, math.ceil(max(raster.shape) / MOST_PIXELS)
    values, bounds = 1e3 * raster.bands[band][::skip, ::skip], raster.bounds
    turned = frame.is_upright and not frame.ground
    order = slice(None, None, -1 if turned else 1)
    proportion = raster.shape[turned] / raster.shape[not turned]
    inner = float(np.clip(6.9 * proportion, 1.0, tallest))
    figure = Figure((WIDTH, inner + 1.45), DPI)
    axes = figure.add_axes(
        (0.95 / WIDTH, 1.35 / (inner + 1.45), 6.9 / WIDTH, inner / (inner + 1.45)), facecolor="white"
    )
    if signed:
        limit = 1e3 * (scale.limit if scale else colour_limit(raster.bands[band]))
        colouring = ScalarMappable(colors.Normalize(-limit, limit), RAMP)
    elif scale:
        colouring = ScalarMappable(colors.Normalize(0, 1e3 * scale.limit), LENGTHS)
    else:
        low, high = np.nanquantile(values, [0.005, 0.97]) if np.isfinite(values).any() else (0, 1)
        low, high = (0, 1e3 * top) if top else (low, high)
        colouring = ScalarMappable(colors.Normalize(low, max(high, 1.1 * low)), colormaps["viridis"])
    image = colouring.to_rgba(np.ma.masked_invalid(values), bytes=True)
    if scale:
        image[raster.bands["significant"][::skip, ::skip] == 0] = np.rint(255 * np.array(colors.to_rgba(NO_CHANGE)))
    stretched = 6.9 * proportion < 0.7 or (turned and proportion > 2)
    image, bounds = (np.rot90(image), (bounds[3], bounds[2], bounds[0], bounds[1])) if turned else (image, bounds)
    axes.imshow(image, extent=bounds, interpolation="nearest", aspect="auto" if stretched else "equal")
    axes.set_autoscale_on(False)
    _draw_rings(
        axes,
        [ring[:, order] for polygons in outlines for each in polygons for ring in each],
        color="0.15",
        linewidth=0.5,
    )
    for rings in missing:
        axes.fill(*rings[0][:, order].T, facecolor="none", edgecolor=MISSING, hatch="xxx", linewidth=1)
    labels = Labels(axes)
    _mark(labels, [(text, on_map(place, frame.ground)[order]) for text, place in marks])
    own = [(x["name"], on_map(x, frame.ground)[order]) for x in points if x["sheet"] == frame.name]
    for _, place in own[:MOST_POINTS]:
        axes.plot(*place, "^", markersize=4, color="black", markeredgecolor="white", markeredgewidth=0.5)
    _mark(labels, own[:MOST_POINTS])
    for name, line in traces if frame.ground else ():
        axes.plot(*line, color="black", linewidth=0.6, linestyle=":")
        labels.add(name, line[:, np.isfinite(line[0])][:, 0].tolist(), style="italic", bbox=_LABEL)
    if frame.ground:
        _draw_centreline(axes, labels, brief.chainage, [frame])
    for area in brief.areas[:MOST_NAMED_AREAS] if scale else ():
        polygons = around_cells(area.mostly_inside(frame.name), frame.grid)
        as_drawn = polygons and area.unrolled != frame.ground
        rings = [
            ring if as_drawn else view.coordinates(*ring.T)
            for each in (area.outline.rings if as_drawn else polygons)
            for ring in each
        ]
        _draw_area(axes, labels, area.name, [each[:, order] for each in rings])
    if arrows and len(arrows[0]):
        axes.quiver(
            *arrows[:2][order],
            *arrows[2:][order],
            angles="xy",
            scale_units="xy",
            scale=1,
            units="inches",
            width=0.011,
            minlength=2,
        )
    add_key(figure, colouring, label, scale, key)
    if frame.ground:
        return finished(figure, axes, *plan_axes(axes, frame))
    axes.tick_params(labelsize=8)
    titles = _unrolled_axes(
        axes.yaxis if turned else axes.xaxis, axes.xaxis if turned else axes.yaxis, frame, brief.chainage
    )
    along, across = titles[turned], titles[not turned]
    return finished(figure, axes, (along + "; the two axes differ in scale" * stretched).lstrip("; "), across)


def location_plan(
    site: Site, brief: Brief, marks: Sequence[tuple[str, Position]], worst: Position | FollowedArea | None
) -> Plan:
    """The site from above, with its chainage, the client's areas, numbered places, and a star at the `worst` one."""
    figure, unit = Figure((4.2, 3.6), DPI), site.reference.horizontal_unit
    axes = figure.add_axes((0.21, 0.12, 0.76, 0.86))
    for number, frame in sorted(enumerate(site.frames[:MOST_SHEETS]), key=lambda each: not each[1].ground):
        own = site.facets.centres[site.owner == number] if site.facets else frame.middle(frame.grid.centres(0)).T
        spacing = site.facets.spacing if site.facets else frame.cell
        for rings in footprint(own[:, :2], spacing * (1.5 if frame.ground else 0.5)):
            shade = "0.9" if frame.ground else "0.8" if frame.is_tunnel else "0.45"
            axes.fill(*rings[0].T / unit, color=shade, linewidth=0)
    axes.set_aspect("equal", "datalim")
    axes.margins(0.12)
    axes.apply_aspect()
    axes.set_autoscale_on(False)
    labels = Labels(axes)
    labels.keep_clear(axes.transData.inverted().transform(axes.transAxes.transform((0.95, 0.89))).tolist(), 14)
    if worst:
        labels.keep_clear(star := [known(worst["x"]), known(worst["y"])], 5)
        colour = LIMIT_COLOURS.get(str(worst.get("limit_reached")), "#0072b2")
        axes.plot(*star, "*", markersize=12, color=colour, markeredgecolor="white", zorder=5)
    _mark(labels, [(text, [place["x"], place["y"]]) for text, place in marks])
    _draw_centreline(axes, labels, brief.chainage, site.frames)
    for area in (each for each in brief.areas[:MOST_NAMED_AREAS] if not each.unrolled):
        _draw_area(axes, labels, area.name, [ring for each in area.outline.rings for ring in each])
    north: dict[str, Any] = {"xycoords": "axes fraction", "ha": "center", "va": "top", "fontsize": 8}
    axes.annotate("N", (0.95, 0.98), (0.95, 0.86), arrowprops={"arrowstyle": "-|>", "color": "black"}, **north)
    picture = finished(figure, axes, *plan_axes(axes, site.frames[0], 3))
    return Plan(picture, any(text.isdigit() for text, _ in marks), bool(worst))


def _draw_rings(axes: Axes, rings: Sequence[Array], **style: Any) -> None:
    if rings:
        axes.plot(*np.concatenate([np.vstack([each, each[0], [np.nan, np.nan]]) for each in rings]).T, **style)


def _draw_area(axes: Axes, labels: Labels, name: str, rings: Sequence[Array]) -> None:
    _draw_rings(axes, rings, color="#00694a", linewidth=0.8, linestyle="--")
    if rings:
        ring = max(rings, key=lambda each: np.ptp(each, axis=0).prod())
        ring = np.clip(ring, *np.sort([axes.get_xlim(), axes.get_ylim()]).T)
        middle, top = (
            (ring.min(axis=0) + ring.max(axis=0)) / 2,
            ring[ring[:, 1] >= ring[:, 1].max() - 0.02 * np.ptp(ring[:, 1])],
        )
        # Under a level upper edge it hides least. The top corner of a turned polygon may belong to the next as well.
        place = [middle[0], top[0, 1]] if np.ptp(top[:, 0]) > np.ptp(ring[:, 0]) / 5 else middle.tolist()
        labels.add(name, place, on_it=True, color="#00694a", bbox=_LABEL)


def _mark(labels: Labels, marks: Sequence[tuple[str, Sequence[float]]]) -> None:
    for _, place in marks:
        labels.keep_clear(place)
    for text, place in marks:
        labels.add(text, place, bbox=_LABEL)


def _draw_centreline(axes: Axes, labels: Labels, chainage: Chainage, frames: Sequence[SheetFrame]) -> None:
    unit = frames[0].reference.horizontal_unit
    if chainage.centreline is not None:
        axes.plot(*chainage.centreline.T / unit, "-.", color="black", linewidth=0.6)
    marks = list(zip(*chainage.marks_in_plan(frames, 5)))
    for _, place in marks:
        axes.plot(*place / unit, "+", color="black", markersize=5)
        labels.keep_clear(place / unit, 2.5)
    for value, place in marks:
        labels.add(stated(value), place / unit, style="italic")


def plan_axes(axes: Axes, frame: SheetFrame, ticks: int = 5) -> tuple[str, str]:
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.locator_params(nbins=ticks)
    axes.tick_params(labelsize=7.5)
    unit = unit_name(frame.reference.horizontal_unit)
    return f"Easting ({unit})", f"Northing ({unit})"


def _unrolled_axes(along_u: Axis, along_v: Axis, frame: SheetFrame, chainage: Chainage) -> tuple[str, str]:
    """Put ticks at round chainages and levels, or at a tunnel's crown and sides. Returns the axes' titles."""
    (u0, v0), (length, width), along = frame.domain.origin, frame.domain.extent, chainage.along(frame)
    u, v = u0 + np.linspace(0, length, 50), v0 + np.linspace(0, width, 200)

    def ticks(axis: Axis, values: Array, places: Array, about: int) -> None:
        chosen = round_values(values[0], values[-1], about)
        axis.set_ticks(np.interp(chosen, values, places), [f"{each:.10g}" for each in chosen])

    if upright := frame.is_upright:
        ticks(along_u, frame.middle(u)[2] / frame.reference.vertical_unit, u, 5)
    else:
        distances, places = along or (u - u0, u)
        ticks(along_u, distances, places, int(np.clip(6 * length / width, 3, 10)))
    level = f"Level ({unit_name(frame.reference.vertical_unit)})"
    title = level if upright else "Chainage (m)" if along else "Distance from the left edge (m)"
    if sides := ring_marks(frame, chainage, u0 + length / 2):
        along_v.set_ticks(list(sides.values()), list(sides))
        return title, ""
    levels = frame.place(np.full(len(v), u0 + length / 2), v, 0 * v)[2]
    rises = bool(np.all(np.diff(levels) > 0) and np.ptp(levels) > 0.5 * width)
    ticks(along_v, levels / frame.reference.vertical_unit if rises else v - v0, v, 5)
    return title, level if rises else "Across the surface (m)"
