"""What acts on a structure at each epoch: the passing of time, the season and the loads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from ..base.arrays import Array

SECONDS_A_YEAR = 365.25 * 86400
#: A term cannot be told from others if they raise the variance of its coefficient so many times.
INDISTINCT = 100.0
#: A yearly cycle is tried on so many epochs or more, if they span so many years that it is seen to repeat.
CYCLE_EPOCHS, CYCLE_YEARS = 8, 1.5


def years(dates: Sequence[datetime]) -> Array:
    """The time since the first date."""
    return np.array([(each - dates[0]).total_seconds() / SECONDS_A_YEAR for each in dates])


def date_at(start: datetime, time: float) -> datetime:
    """The reverse, to the minute."""
    return start + timedelta(minutes=round(time * SECONDS_A_YEAR / 60))


def inflation(terms: Array, others: Array) -> float:
    """The largest factor by which the columns `others` raise the variance of a combination of further `terms`."""
    terms = terms.reshape(len(others), -1)
    basis, sizes, _ = np.linalg.svd(terms - terms.mean(axis=0), full_matrices=False)
    if len(sizes) < terms.shape[1] or sizes.min() < 1e-9:
        return np.inf
    left = basis - others @ np.linalg.lstsq(others, basis, rcond=None)[0]
    return float(1 / max(np.linalg.svd(left, compute_uv=False).min() ** 2, 1e-18))


@dataclass(frozen=True, eq=False)
class Drivers:
    """The `times` in years, and the `loads` by name, each scaled to a mean of 0 and a standard deviation of 1.

    `left_out` gives the reason for each load that cannot be a term: "constant", "time" or "loads". The last two say
    what it cannot be told from.
    """

    times: Array
    loads: dict[str, Array] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, times: Array, loads: Mapping[str, Array]) -> Drivers:
        kept: dict[str, Array] = {}
        left_out = {}
        for name, values in loads.items():
            scaled = (values - values.mean()) / (values.std() or 1)
            others = np.column_stack([np.ones(len(times)), *kept.values(), times / times[-1]])
            if not np.ptp(values):
                left_out[name] = "constant"
            elif inflation(scaled, others) > INDISTINCT:
                left_out[name] = "loads" if inflation(scaled, others[:, :-1]) > INDISTINCT else "time"
            else:
                kept[name] = scaled
        return cls(times, kept, left_out)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, chosen: Array | slice) -> Drivers:
        return replace(self, times=self.times[chosen], loads={name: x[chosen] for name, x in self.loads.items()})

    def at(self, times: Array) -> Drivers:
        """At other times. A load is taken to change evenly from one epoch to the next, and to stay after the last."""
        return replace(self, times=times, loads={k: np.interp(times, self.times, x) for k, x in self.loads.items()})

    def known_from(self, earlier: Array) -> Drivers:
        """With no load further beyond those of the `earlier` epochs than their range, of which they say nothing."""
        bounds = {name: (x[earlier].min(), x[earlier].max()) for name, x in self.loads.items()}
        return replace(self, loads={k: np.clip(self.loads[k], 2 * a - b, 2 * b - a) for k, (a, b) in bounds.items()})

    @property
    def shows_a_cycle(self) -> bool:
        """Surveys that all fall in one season say nothing of the others."""
        long = len(self) >= CYCLE_EPOCHS and np.ptp(self.times) >= CYCLE_YEARS
        return bool(long and abs(np.exp(2j * np.pi * self.times).mean()) < 0.9)

    @property
    def widening(self) -> float:
        """How many times wider the loads make the interval of a steady rate."""
        return inflation(self.times, np.column_stack([np.ones(len(self)), *self.loads.values()])) ** 0.5
