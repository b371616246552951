"""The colours of reports, QGIS layers and previews."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import Colormap, LinearSegmentedColormap

from ..base.arrays import Array
from ..deformation.significance import states
from ..monitoring.brief import Brief
from ..monitoring.counted import Counted
from ..monitoring.limits import Limits

#: From away (blue) to towards (red): ColorBrewer's RdBu, with a pale yellow in place of its white,
#: so that a change near zero never looks like a gap.
DIVERGING = ("#053061", "#2166ac", "#4393c3", "#a6d3e8", "#fdf6d8", "#f7b799", "#d6604d", "#b2182b", "#67001f")
RAMP: Colormap = LinearSegmentedColormap.from_list("change", DIVERGING)
#: For sizes without a sign: the warm half of the same.
LENGTHS: Colormap = LinearSegmentedColormap.from_list("length", DIVERGING[4:-1])
NO_CHANGE, OBJECT, MISSING, NEW = "#d0d0d0", "#3c9455", "#8e44ad", "#b8860b"
LIMIT_COLOURS = {"warning": "#e69f00", "alarm": "#c00000"}
#: Okabe and Ito's colours for lines and markers.
LINES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def colour_limit(values: Array, significant: Array | None = None) -> float:
    """A round end for a symmetric ramp, which a few extreme cells may exceed."""
    shown = np.isfinite(values) if significant is None else np.abs(significant) == 1
    size = np.abs(values[shown if shown.any() else np.isfinite(values)])
    top = max(float(np.quantile(size[:: max(1, len(size) // 100_000)], 0.98)) if len(size) else 0.0, 1e-4)
    decade = 10.0 ** np.floor(np.log10(top))
    return float(decade * next(step for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10, 20) if step * decade >= top))


@dataclass(frozen=True)
class Scale:
    """A colour scale from -`limit` to +`limit` metres, with the sizes of the client's limits as its `marks`."""

    limit: float
    marks: dict[str, float]


def scale_for(
    values: Mapping[str, tuple[Array, Array]], limits: Sequence[Limits] = (), fixed: float | None = None
) -> Scale:
    """One scale for the values and lod95 of all sheets. Unless it is `fixed`, it reaches all `limits`.

    The first of those are marked on it.
    """
    known = [np.array([each[np.isfinite(pair[0])] for each in pair]) for pair in values.values()]
    value, lod95 = np.concatenate([np.zeros((2, 0)), *known], axis=1)
    highest = max((size for each in limits for size in each.given.values()), default=0)
    limit = fixed or max(colour_limit(value, states(value, lod95)), colour_limit(np.array([1.05 * highest])))
    return Scale(limit, {name: size for each in limits[:1] for name, size in each.given.items() if size <= limit})


def change_scale(values: Mapping[str, tuple[Array, Array]], brief: Brief) -> Scale:
    """The scale for a map of change, with the client's limits and any range that the client has fixed."""
    return scale_for(values, brief.all_limits, brief.colour_range)


def as_confirmed(counts: Mapping[str, Counted]) -> dict[str, tuple[Array, Array]]:
    """For a picture without outlines: whatever is neither a finding nor a part of an offset is grey."""
    drawn = as_drawn(counts)
    return {
        name: (x.value, np.where((x.counted == 0) & np.isnan(x.against_rest), np.inf, drawn[name][1]))
        for name, x in counts.items()
    }


def as_drawn(counts: Mapping[str, Counted]) -> dict[str, tuple[Array, Array]]:
    """The values, with the bars within which a report draws them grey. A finding is never grey."""
    return {name: (x.value, np.where(np.isfinite(x.against_rest), 0, x.lod95)) for name, x in counts.items()}
