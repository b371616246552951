"""The movement that came before each event."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z95
from ..splines.grid import ratio
from .datum import SeriesDatum
from .events import Event


def precursors(events: Sequence[Event], datum: SeriesDatum) -> Array:
    """Rows of how far each one's place had moved since the baseline or the last event there, and of the lod95.

    They are NaN if fewer than two epochs show that.
    """
    rows, clear = [], {name: np.zeros(each.grid.size, dtype=int) for name, each in datum.stack.frames.items()}
    for each in events:
        epochs = np.arange(clear[each.sheet][each.cells].max(), each.start + 1)
        epochs = epochs[
            datum.used[epochs] & datum.stack.sheets[each.sheet].weight[epochs[:, None], each.cells].any(axis=1)
        ]
        clear[each.sheet][each.cells] = each.end
        rows.append(_moved(datum, each, epochs[[0, -1]]) if len(epochs) > 1 else (np.nan, np.nan))
    return np.reshape(rows, (-1, 2)).T


def _moved(datum: SeriesDatum, event: Event, epochs: Array) -> tuple[float, float]:
    """The mean change of an event's place between two epochs, and its lod95."""
    stack, at = datum.stack.sheets[event.sheet], (epochs[:, None], event.cells)
    weights, (firm, assumed, _) = stack.weight[at].astype(float), datum.errors(event.sheet, event.cells)
    paired = ratio(weights.prod(axis=0), weights.sum(axis=0))
    if not paired.any():
        return np.nan, np.nan
    noise = stack.noises[epochs[1]].of_mean(np.float64(np.inf), len(event.cells)) + 1 / paired.sum()
    change = paired @ np.diff(stack.value[at], axis=0)[0] / paired.sum()
    return float(change), Z95 * float(np.sqrt(noise + firm[epochs].sum() + 2 * assumed))
