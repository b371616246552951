"""The peak of a map that has no findings to give one."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..base.arrays import Array
from ..monitoring.limits import peak_index


def peak_within(
    values: Mapping[str, tuple[Array, Array]], cells: Mapping[str, Array]
) -> tuple[str, int, float, float] | None:
    """The sheet, the cell, the value and the lod95 of the surest among some cells; None if none was measured."""
    peaks = []
    for name, own in ((name, each) for name, each in cells.items() if name in values and len(each)):
        value, lod95 = (each.take(own) for each in values[name])
        if np.isfinite(value[(top := peak_index(value, lod95))]):
            peaks.append((name, int(own[top]), float(value[top]), float(lod95[top])))
    return max(peaks, key=lambda each: abs(each[2]) - each[3], default=None)
