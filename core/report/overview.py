"""A whole site in one oblique picture, with its sheets named."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from scipy import ndimage

from ..accounting.account import Account
from ..base.arrays import Array
from ..epochs.surface import Surface
from ..frames.plane import UP, unit
from ..frames.sides import compass_point
from ..sites.facets import Facets
from .figures import DPI, WIDTH, add_key, finished, plain
from .palette import MISSING, NO_CHANGE, OBJECT, RAMP, Scale

#: About so many cells are drawn, on a picture of so many pixels across.
DRAWN_CELLS, PIXELS = 250_000, 1000
#: Views are tried from all round at these angles above the horizon, in degrees.
ELEVATIONS = 30, -15
#: A second view is added if it shows at least this share as much again as the first.
WORTH_A_VIEW = 0.12
MOST_LABELS = 14


@dataclass(frozen=True, eq=False)
class _Dots:
    """Places in metres with their normals, sizes and colours, and the number of the label that each belongs to."""

    places: Array
    normals: Array
    sizes: Array
    colours: Array
    labels: Array


def overview_figure(
    surface: Surface,
    values: Mapping[str, tuple[Array, Array]],
    scale: Scale,
    label: str,
    account: Account | None = None,
) -> str | None:
    """The sheets coloured by their values, and grey where those are within their lod95. One needs no overview.

    A sheet is drawn only from its open side, so that one looks into a room or a tunnel through the near wall.
    """
    if len(surface.site.sheets) == 1:
        return None
    limit = scale.limit
    account = account or Account()
    others = {f"object {k}": (each.facets, OBJECT) for k, each in enumerate(account.objects, 1)}
    others |= {f"missing {k}": (each.facets, MISSING) for k, each in enumerate(account.missing, 1)}
    dots, names = _dots(surface, values, limit, others.values()), [*values, *others]
    eyes = _best_views(dots)
    pictures = [_picture(dots, eye) for eye in eyes]
    heights = [min(WIDTH * image.shape[0] / image.shape[1], 4.6 / len(eyes) ** 0.5) + 0.45 for image, _ in pictures]
    figure, top = Figure((WIDTH, sum(heights) + 0.75), DPI), sum(heights) + 0.75
    for eye, (image, labels), height in zip(eyes, pictures, heights):
        top -= height
        axes = figure.add_axes((0.02, top / figure.get_figheight(), 0.96, (height - 0.4) / figure.get_figheight()))
        axes.imshow(image, interpolation="antialiased")
        axes.set_axis_off()
        axes.set_title(f"From the {compass_point(eye)}, {'above' if eye[2] > 0 else 'below'}", fontsize=9, pad=12)
        _name(axes, labels, names)
    add_key(figure, ScalarMappable(colors.Normalize(-1e3 * limit, 1e3 * limit), RAMP), label, scale)
    return finished(figure, axes, "", "")


def _dots(
    surface: Surface, values: Mapping[str, tuple[Array, Array]], limit: float, others: Iterable[tuple[Facets, str]]
) -> _Dots:
    sheets = [surface.sheets[name] for name in values]
    area = sum(
        np.count_nonzero(np.isfinite(value)) * each.frame.cell**2 for each, (value, _) in zip(sheets, values.values())
    )
    parts = []
    for each, (value, lod95) in zip(sheets, values.values()):
        frame, skip = each.frame, max(1, round(math.sqrt(area / DRAWN_CELLS) / each.frame.cell))
        u, v, value, lod95 = (
            *(frame.grid.centres(axis)[::skip] for axis in (0, 1)),
            value[::skip, ::skip],
            lod95[::skip, ::skip],
        )
        (foot, _, _, normals), known = frame.base.geometry_on_grid(u, v), np.isfinite(value)
        places = frame.origin + (foot + each.spline.on_grid(u, v)[..., None] * normals)[known]
        colours = RAMP(np.clip(0.5 + 0.5 * value[known] / limit, 0, 1))[:, :3]
        colours[np.abs(value[known]) <= lod95[known]] = colors.to_rgb(NO_CHANGE)
        parts.append((places, normals[known], np.full(len(places), skip * frame.cell), colours))
    for facets, colour in others:
        colours = np.tile(colors.to_rgb(colour), (len(facets), 1)) * (0.7 + 0.3 * np.abs(facets.normals[:, :1]))
        parts.append((facets.centres, 0 * facets.normals, np.full(len(facets), facets.spacing), colours))
    places, normals, sizes, colours = (np.concatenate(each) for each in zip(*parts))
    labels = np.repeat(np.arange(len(parts)), [len(each[0]) for each in parts])
    return _Dots(places - places.mean(axis=0), normals, sizes, colours, labels)


def _best_views(dots: _Dots) -> list[Array]:
    """The directions to the one or two eyes that see the most. A large change counts more than a small one."""
    some = slice(None, None, len(dots.sizes) // 5000 + 1)
    turn, rise = (np.radians(each).ravel() for each in np.meshgrid(np.arange(0, 360, 15), ELEVATIONS))
    eyes = np.column_stack([np.cos(rise) * np.sin(turn), np.cos(rise) * np.cos(turn), np.sin(rise)])
    worth = dots.sizes[some] ** 2 * (1 + 10 * np.maximum(np.ptp(dots.colours[some], axis=1) - 0.2, 0))
    seen = np.sqrt(np.maximum(eyes @ dots.normals[some].T - 0.1, 0))
    first = int(np.argmax(seen @ worth * np.where(rise > 0, 1, 0.7)))
    more = (seen * (seen[first] == 0)) @ worth * np.where(rise > 0, 1, 0.7)
    return [eyes[first], eyes[more.argmax()]][: 1 + (more.max() > WORTH_A_VIEW * (seen[first] @ worth))]


def _picture(dots: _Dots, eye: Array) -> tuple[Array, Array]:
    """The colour and the label of each pixel, in parallel projection; -1 labels the background."""
    right = unit(np.cross(UP, eye))
    shown = np.flatnonzero(dots.normals @ eye >= 0)
    shown = shown[np.argsort(dots.places[shown] @ eye)]
    place = dots.places[shown] @ np.array([np.cross(right, eye), right]).T
    pixel = max(np.ptp(place[:, 1]), 1.5 * np.ptp(place[:, 0]), dots.sizes.max()) / PIXELS
    reach = np.minimum(np.rint(0.6 * dots.sizes[shown] / pixel), 25).astype(int)
    row, column = ((place - place.min(axis=0)) / pixel).astype(int).T + reach.max() + 1
    nearest = np.full((row.max() + reach.max() + 2, column.max() + reach.max() + 2), -1)
    for size in np.unique(reach):  # dots are in order of nearness, so the highest number is in front
        layer = np.full(nearest.shape, -1)
        layer[row[reach == size], column[reach == size]] = np.flatnonzero(reach == size)
        np.maximum(nearest, ndimage.maximum_filter(layer, 2 * max(size, 1) + 1), out=nearest)
    light = 0.74 + 0.26 * np.abs(dots.normals[shown] @ unit(UP + 0.8 * right + 0.5 * eye))
    image = np.vstack([dots.colours[shown] * light[:, None], np.ones(3)])[nearest]
    labels = np.append(dots.labels[shown], -1)[nearest]
    image[ndimage.maximum_filter(labels, 2) != ndimage.minimum_filter(labels, 2)] *= 0.45
    return image, labels


def _name(axes: Axes, labels: Array, names: list[str]) -> None:
    """Write the names of the largest parts on them, or beside those too small to carry one."""
    counts, taken = np.bincount(labels[labels >= 0]), [np.array([-1e9, -1e9])]
    for k in (each for each in np.argsort(-counts)[:MOST_LABELS] if counts[each] > 150):
        pixels = np.argwhere(labels == k)[:, ::-1]
        middle = np.array([pixels[:, 0].mean(), np.quantile(pixels[:, 1], 0.25)])
        anchor = pixels[np.argmin(np.sum((pixels - middle) ** 2, axis=1))]
        small = counts[k] < 6000
        places = (anchor + each for each in [(0, 0), (0, -32), (0, 40), (70, -24), (-70, -24)][int(small) :])
        place = next((each for each in places if np.all(np.any(np.abs(each - taken) > [75, 24], axis=1))), None)
        if place is not None:
            taken.append(place)
            box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "linewidth": 0.4, "alpha": 0.9}
            line = {"arrowstyle": "-", "linewidth": 0.6}
            axes.annotate(
                plain(names[k]), tuple(anchor), tuple(place), fontsize=8, ha="center", bbox=box, arrowprops=line
            )
