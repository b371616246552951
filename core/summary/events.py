"""The inventory of events in a few figures. events.csv lists them."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z95
from ..schema.series import EventFigures, EventRow, PowerLaw
from .rows import records

#: So many of the largest events are in the summary, and a power law needs so many losses.
LARGEST, FEWEST_LOSSES = 10, 10


def event_figures(table: dict[str, Array]) -> EventFigures:
    volumes = table["volume_m3"]
    order = np.argsort(-np.abs(volumes), kind="stable")[:LARGEST]
    return {
        "losses": int(np.count_nonzero(volumes < 0)),
        "gains": int(np.count_nonzero(volumes > 0)),
        "lost_m3": float(np.abs(volumes[volumes < 0]).sum()),
        "gained_m3": float(volumes[volumes > 0].sum()),
        "power_law": power_law(-volumes[volumes < 0]),
        "largest": records({name: each[order] for name, each in table.items()}, EventRow),
    }


def power_law(volumes: Array) -> PowerLaw | None:
    """N(V or more) = count (V / from_m3)^-exponent, by maximum likelihood (Clauset, Shalizi and Newman 2009).

    Small events are missed, so the law starts at the volume from which it fits best.
    """
    ordered, fits = np.sort(volumes), []
    if len(ordered) < FEWEST_LOSSES:
        return None
    for tail in (ordered[each:] for each in np.unique(np.linspace(0, len(ordered) - FEWEST_LOSSES, 50).astype(int))):
        if logarithms := float(np.log(tail / tail[0]).sum()):
            exponent = (len(tail) - 1) / logarithms
            gaps = 1 - (tail / tail[0]) ** -exponent - (np.arange(len(tail)) + 0.5) / len(tail)
            fits.append((float(np.abs(gaps).max()), float(tail[0]), len(tail), exponent))
    if not fits:
        return None
    _, least, count, exponent = min(fits)
    return {"from_m3": least, "count": count, "exponent": exponent, "exponent_lod95": Z95 * exponent / math.sqrt(count)}
