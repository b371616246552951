"""The stable part of a site from above, with what an alignment leaves on it."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from matplotlib import colors
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..base.arrays import Array
from ..epochs.surface import Surface
from ..registration.offset import Datum
from .figures import DPI, WIDTH, finished
from .maps import plan_axes
from .palette import RAMP

#: About so many cells are drawn.
DRAWN = 40_000
HEIGHT, NOT_STABLE = 4.4, "0.55"


def stable_plan(surface: Surface, values: Mapping[str, tuple[Array, Array]], datum: Datum | None) -> str | None:
    """Walls are drawn over the ground, and what is stable over what is not. The cross is the centre of the motion."""
    if not (datum and datum.alignment and datum.share):
        return None
    stable = datum.stable
    sheets, unit = {name: surface.sheets[name] for name in stable}, surface.site.reference.horizontal_unit
    known = {name: np.isfinite(values[name][0]) for name in sheets}
    side = math.sqrt(sum(np.count_nonzero(known[name]) * each.frame.cell**2 for name, each in sheets.items()) / DRAWN)
    rows = []
    for name, sheet in sheets.items():
        skip, chosen = max(1, round(side / sheet.frame.cell)), np.zeros_like(known[name])
        chosen[::skip, ::skip] = known[name][::skip, ::skip]
        cells = np.flatnonzero(chosen)
        residuals, layer = (
            np.where(stable[name].take(cells), values[name][0].take(cells), np.nan),
            not sheet.frame.ground,
        )
        size = np.full(len(cells), skip * sheet.frame.cell)
        rows.append([*sheet.place_of(cells)[:2], size, residuals, 2 * layer + np.isfinite(residuals)])
    table = np.concatenate(rows, axis=1)
    x, y, sizes, residuals, layers = table[:, np.argsort(table[4], kind="stable")]
    limit = max(float(np.nanquantile(np.abs(np.append(residuals, 0)), 0.99)), 1e-5)
    figure = Figure((WIDTH, HEIGHT), DPI)
    axes = figure.add_axes((0.12, 0.12, 0.72, 0.85))
    axes.update_datalim(np.column_stack([x, y]) / unit)
    axes.set_aspect("equal", "datalim")
    axes.autoscale_view()
    axes.apply_aspect()
    points_a_metre = 72 * 0.72 * WIDTH / (np.ptp(axes.get_xlim()) * unit)
    dots = axes.scatter(
        x / unit,
        y / unit,
        np.maximum(1.5 * sizes * points_a_metre, np.where(layers > 1, 3, 1)) ** 2,
        1e3 * residuals,
        cmap=RAMP.with_extremes(bad=NOT_STABLE),
        norm=colors.Normalize(-1e3 * limit, 1e3 * limit),
        linewidths=0,
        plotnonfinite=True,
    )
    axes.plot(*datum.alignment.centre[:2] / unit, "+", color="black", markersize=12)
    axes.set_facecolor("#eaf1e6")
    bar = figure.colorbar(dots, figure.add_axes((0.86, 0.3, 0.02, 0.67)), extend="both")
    bar.set_label("Residual on the stable part (mm)", fontsize=9)
    bar.ax.tick_params(labelsize=8)
    key = [Patch(color=NOT_STABLE, label="not stable")]
    figure.legend(handles=key, loc="lower right", fontsize=8, frameon=False, bbox_to_anchor=(0.99, 0.12))
    return finished(figure, axes, *plan_axes(axes, surface.site.frames[0], 5))
