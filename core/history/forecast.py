"""Extrapolating a timeline: the time of a failure, and the time at which a limit is reached. Times are in years."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.confidence import SIGNIFICANCE
from .failure import trials
from .timeline import Timeline, shape_of

#: Voight's exponent is near 2 on most slopes. It is taken to be normal about that, with this standard deviation.
EXPONENT_SPREAD = 0.15
EXPONENTS = np.linspace(1.6, 2.4, 17)
#: A failure is forecast no further ahead than the first multiple of the campaign's length, and a limit than the second.
FAILURE_REACH, LIMIT_REACH = 2.0, 10.0


@dataclass(frozen=True)
class Span:
    """A time with its 95 % interval. What lies beyond the reach of a forecast is None."""

    likeliest: float | None = None
    earliest: float | None = None
    latest: float | None = None


def failure_span(timeline: Timeline) -> Span:
    """The time of failure, if an acceleration is established and the curve to failure fits it.

    It is that of the straight line of the inverse velocity. Its interval is that of the posterior over the time, the
    onset and the exponent. While that is open-ended, it has only its earliest time.
    """
    history, weights = timeline.history, timeline.weights
    if timeline.behaviour != "accelerating":
        return Span()
    likely = {each: weight for each, weight in weights.items() if weight > 1e-4}
    support = sum(x for each, x in likely.items() if shape_of(each, history, timeline.variances) == "accelerating")
    model = next((each for each in likely if each.failure), None)
    if support < 1 - SIGNIFICANCE or model is None or model.failure is None:
        return Span()
    times, freedom, logarithms = history.drivers.times, timeline.freedom, []
    others = model.design(history.drivers)[:, model.smooth_terms :]
    for exponent in EXPONENTS:
        onsets, ends, sums = trials(times, history.values, timeline.variances**-0.5, others, 600, exponent)
        prior = np.where([each is None for each in onsets], 0, -np.log(len(onsets)))
        prior = prior[:, None] - ((exponent - 2) / EXPONENT_SPREAD) ** 2 / 2
        logarithms.append(np.broadcast_arrays(sums, prior))
    sums, priors = np.swapaxes(logarithms, 0, 1)
    posterior = priors - (freedom + 1) / 2 * np.log1p((sums - sums.min()) / freedom)
    mass = np.exp(posterior - posterior.max()).sum(axis=(0, 1))
    earliest, latest = np.interp(
        [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2], (np.cumsum(mass) - mass / 2) / mass.sum(), ends
    ).tolist()
    reach = times[-1] + FAILURE_REACH * np.ptp(times)
    if latest > reach:
        return Span(earliest=earliest if earliest <= reach else None)
    return Span(min(max(model.failure.time, earliest), latest), earliest, latest)


def limit_span(timeline: Timeline, limit: float, failure: Span) -> Span:
    """When the history reaches a limit, if its course goes on and the reversible part is at its worst so far."""
    drivers, sign = timeline.history.drivers, np.sign(timeline.rate[0])
    if timeline.behaviour in ("none", "reversible", "irregular") or timeline.chosen.smooth_terms == 1:
        return Span()
    end, length = drivers.times[-1], np.ptp(drivers.times)
    reach = timeline.model.failure.time - end if timeline.model.failure else LIMIT_REACH * length
    ahead = end + reach * np.linspace(0, 1, 2000) ** 2
    swing = np.max(sign * (timeline(drivers) - timeline.irreversible(drivers.times)))
    course = sign * timeline.irreversible(ahead) + swing
    bar = timeline.quantile() * np.sqrt(timeline.variance_at(drivers.at(ahead)))
    likeliest, earliest, latest = (_first(ahead, each >= limit) for each in (course, course + bar, course - bar))
    if failure.likeliest is not None:  # a failure passes every limit
        own = zip((likeliest, earliest, latest), (failure.likeliest, failure.earliest, failure.latest))
        return Span(*(min(x for x in each if x is not None) for each in own))
    return Span() if likeliest is None else Span(likeliest, earliest, latest)


def _first(times: Array, reached: Array) -> float | None:
    return float(times[reached.argmax()]) if reached.any() else None


def inverse_velocities(timeline: Timeline) -> tuple[Array, Array, Array]:
    """The times, the inverse velocities in years a metre, and their lod95, over stretches of clear movement."""
    drivers, variances = timeline.history.drivers, timeline.variances
    lasting = timeline.history.values - timeline(drivers) + timeline.irreversible(drivers.times)
    lasting, rows, end = lasting * np.sign(timeline.rate[0]), [], len(drivers) - 1
    for start in range(end - 1, -1, -1):
        moved, bar = lasting[end] - lasting[start], timeline.quantile() * np.sqrt(variances[end] + variances[start])
        if moved > 3 * bar:
            inverse = (drivers.times[end] - drivers.times[start]) / moved
            rows.append(((drivers.times[end] + drivers.times[start]) / 2, inverse, inverse * bar / moved))
            end = start
    times, inverses, bars = np.reshape(rows, (-1, 3)).T
    return times, inverses, bars
