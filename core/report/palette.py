"""The colours of reports, QGIS layers and previews."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from matplotlib.colors import Colormap, LinearSegmentedColormap

from ..base.arrays import Array
from ..deformation.significance import states

#: From away (blue) to towards (red): ColorBrewer's RdBu, with a pale yellow in place of its white,
#: so that a change near zero never looks like a gap.
DIVERGING = ("#053061", "#2166ac", "#4393c3", "#a6d3e8", "#fdf6d8", "#f7b799", "#d6604d", "#b2182b", "#67001f")
RAMP: Colormap = LinearSegmentedColormap.from_list("change", DIVERGING)
NO_CHANGE, OBJECT = "#d0d0d0", "#3c9455"
#: Okabe and Ito's colours for lines and markers.
LINES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def colour_limit(values: Array, significant: Array | None = None) -> float:
    """A round end for a symmetric ramp, which a few extreme cells may exceed."""
    shown = np.isfinite(values) if significant is None else np.abs(significant) == 1
    size = np.abs(values[shown if shown.any() else np.isfinite(values)])
    top = max(float(np.quantile(size[:: max(1, len(size) // 100_000)], 0.98)) if len(size) else 0.0, 1e-4)
    decade = 10.0 ** np.floor(np.log10(top))
    return float(decade * next(step for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10, 20) if step * decade >= top))


def change_limit(sheets: Iterable[tuple[Array, Array]]) -> float:
    """One end of the ramp for the values and the lod95 of all sheets."""
    value, lod95 = np.concatenate([[each[np.isfinite(pair[0])] for each in pair] for pair in sheets], axis=1)
    return colour_limit(value, states(value, lod95))
