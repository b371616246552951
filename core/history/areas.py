"""An area that moved in a series, with its own history."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z95
from ..selection.criteria import Criterion
from .events import Event
from .expectation import Expectation, expect
from .forecast import Span, failure_span
from .timeline import Timeline


@dataclass(frozen=True, eq=False)
class Area:
    """Some `cells` of a `sheet` that move in proportion to a `pattern`, whose mean is 1.

    The `timeline` is that of their mean change at the `epochs` that show them, of `count` in all. The area is a `scar`
    if an event has outlined it.
    """

    sheet: str
    cells: Array
    pattern: Array
    area: float
    epochs: Array
    count: int
    timeline: Timeline
    criterion: Criterion
    scar: bool

    @property
    def history(self) -> Array:
        """For each epoch, the mean change since the first that shows it; NaN where it was not seen."""
        return self.by_epoch(self.timeline.history.values)

    @property
    def lod95(self) -> Array:
        variances = np.minimum(self.timeline.variances, self.timeline.history.budget)
        common = self.timeline.history.shared_by(np.eye(len(variances))[1:] - np.eye(len(variances))[0])
        return self.by_epoch(np.append(0, Z95 * np.sqrt(variances[1:] + variances[0] + common)))

    @property
    def last_change(self) -> Array:
        """The fitted mean change between its last two epochs, and the lod95."""
        timeline = self.timeline
        shares = np.diff(timeline.model.design(timeline.history.drivers[-2:]), axis=0)[0] @ timeline.shares
        return np.array([shares @ timeline.history.values, timeline.lod95_of(shares)])

    def overlaps(self, other: Area | Event) -> bool:
        return self.sheet == other.sheet and bool(np.isin(other.cells, self.cells).any())

    def by_epoch(self, values: Array) -> Array:
        result = np.full(self.count, np.nan)
        result[self.epochs] = values
        return result

    @cached_property
    def failure(self) -> Span:
        return failure_span(self.timeline)

    @cached_property
    def expectation(self) -> Expectation | None:
        return expect(self.timeline.history, self.epochs, self.count, self.criterion)
