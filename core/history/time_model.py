"""A course in time as a sum of terms: an irreversible part, and a reversible one that follows the season and the loads.

    d(t) = spline(t) + steps(t) + sum_j [a_j cos 2 pi j t + b_j sin 2 pi j t] + sum_i sum_n c_in load_i(t)^n

That is the hydrostatic-season-time model of dam monitoring (Willm and Beaujoint 1967), with any loads. A curve that
runs to failure may take the spline's place.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..splines.basis import Basis
from .drivers import INDISTINCT, Drivers, inflation
from .failure import Failure

#: The scatter about a model is evidence once so many epochs are left over.
FREEDOM = 5
#: A model for all areas together has at most so many steps.
MOST_COMMON_STEPS = 6
#: Beside a reversible part, its spline's spans are so many years long or more, so that they cannot mimic the seasons.
LONG_SPAN = 2.0


@dataclass(frozen=True)
class TimeModel:
    """A spline of some `degree` between `breaks`, or else a `failure` curve, and a step at each of the times `steps`.

    The yearly `cycle` has so many harmonics. `loads` holds the name of each load with the degree of its polynomial.
    """

    degree: int = 0
    breaks: tuple[float, ...] = ()
    failure: Failure | None = None
    steps: tuple[float, ...] = ()
    cycle: int = 0
    loads: tuple[tuple[str, int], ...] = ()

    def with_spline(self, degree: int, times: Array, spans: int = 1) -> TimeModel:
        breaks = np.quantile(times, np.linspace(0, 1, spans + 1)).tolist() if spans > 1 else times[[0, -1]].tolist()
        return replace(self, degree=degree, breaks=tuple(breaks) * bool(degree), failure=None)

    def with_load(self, name: str, degree: int) -> TimeModel:
        return replace(self, loads=tuple(sorted(x for x in (dict(self.loads) | {name: degree}).items() if x[1])))

    def smooth(self, times: Array) -> Array:
        """The columns of the spline or the failure curve. Beyond its last break, a spline goes on as a parabola."""
        if self.failure:
            return self.failure.design(times)
        if not self.degree:
            return np.ones((len(times), 1))
        basis, end, near = Basis.on(np.array(self.breaks), self.degree), self.breaks[-1], np.ptp(self.breaks[-2:]) / 8
        if times.max() <= end:
            return basis.design(times).toarray()
        design = basis.design(np.append(np.minimum(times, end), end - near * np.arange(3))).toarray()
        (last, before, first), ahead = design[-3:], np.maximum(times - end, 0)[:, None] / near
        return design[:-3] + ahead * (last - before) + ahead * (ahead + 1) / 2 * (last - 2 * before + first)

    def irreversible(self, times: Array) -> Array:
        return np.column_stack([self.smooth(times), *(times > each for each in self.steps)])

    def reversible(self, drivers: Drivers) -> Array:
        angles = [2 * np.pi * harmonic * drivers.times for harmonic in range(1, self.cycle + 1)]
        powers = [drivers.loads[name] ** power for name, degree in self.loads for power in range(1, degree + 1)]
        return np.reshape([*map(np.cos, angles), *map(np.sin, angles), *powers], (-1, len(drivers))).T

    def design(self, drivers: Drivers) -> Array:
        """Shape (epochs, terms), the irreversible terms first."""
        return np.hstack([self.irreversible(drivers.times), self.reversible(drivers)])

    def lasting(self, drivers: Drivers) -> Array:
        """The same with zeros for the reversible terms."""
        return np.hstack([self.irreversible(drivers.times), 0 * self.reversible(drivers)])

    @property
    def smooth_terms(self) -> int:
        return self.failure.terms if self.failure else max(len(self.breaks) - 1, 1) + self.degree

    @property
    def unknowns(self) -> int:
        """The date of a step counts as one, and so do those of a failure and of its onset."""
        dates = len(self.steps) + (self.failure.terms - 1 if self.failure else 0)
        return self.smooth_terms + len(self.steps) + 2 * self.cycle + sum(dict(self.loads).values()) + dates

    @property
    def is_reversible(self) -> bool:
        return bool(self.cycle or self.loads)

    @property
    def label(self) -> str:
        names = {1: "constant", 2: "linear", 3: "quadratic", 4: "cubic"}
        smooth = "creep to failure" if self.failure else names.get(self.smooth_terms, "spline with {} terms")
        steps = {0: [], 1: ["a step"]}.get(len(self.steps), [f"{len(self.steps)} steps"])
        cycle = [[], ["a yearly cycle"], ["a yearly and a half-yearly cycle"]][self.cycle]
        loads = [name + f" ({names[degree + 1]})" * (degree > 1) for name, degree in self.loads]
        more = [*steps, *cycle, *loads]
        listed = " and ".join(filter(None, [", ".join(more[:-1]), *more[-1:]]))
        return smooth.format(self.smooth_terms) + f" with {listed}" * bool(more)

    def with_room(self, drivers: Drivers) -> TimeModel:
        """With a trend, the cycle and one more power of each load, as far as the epochs tell those from its own terms.

        A term that the criterion left out may still be there faintly, and would bias a rate or a prediction.
        """
        model = self if self.smooth_terms > 1 else self.with_spline(1, drivers.times)
        if self.is_reversible and not fixes(model, drivers):
            model = self
        for name in drivers.loads:
            degree = dict(model.loads).get(name, 0) + 1
            spare = degree == 1 or len(drivers) - model.unknowns > FREEDOM
            if spare and inflation(drivers.loads[name] ** degree, model.design(drivers)) <= INDISTINCT:
                model = model.with_load(name, degree)
        if drivers.shows_a_cycle and not model.cycle and len(drivers) - model.unknowns > FREEDOM + 1:
            distinct = inflation(TimeModel(cycle=1).reversible(drivers), model.design(drivers)) <= INDISTINCT**0.5
            model = replace(model, cycle=int(distinct))
        return model


def fixes(model: TimeModel, drivers: Drivers) -> bool:
    """Whether the epochs determine every term."""
    design = model.design(drivers)
    return bool(np.linalg.matrix_rank(design, 1e-7 * np.abs(design).max()) == design.shape[1])


def common_model(models: Sequence[TimeModel], drivers: Drivers) -> TimeModel:
    """One model that holds the course of every area: the most flexible spline, with all steps and reversible terms.

    If the epochs are too few for that, it is the line through them all or, beside a reversible part, a straight one.
    """
    times, common = drivers.times, TimeModel(cycle=max((each.cycle for each in models), default=0))
    for name, degree in sorted((x for each in models for x in each.loads), key=lambda x: x[1]):
        common = common.with_load(name, degree)
    terms = max((min(4 + len(times) // 10, 8) if x.failure else x.smooth_terms for x in models), default=2)
    terms = min(max(terms, 2), len(times), 3 + max(int(times[-1] / LONG_SPAN), 1) if common.is_reversible else terms)
    after = list(dict.fromkeys(np.searchsorted(times, [step for each in models for step in each.steps]).tolist()))
    steps = tuple(float(times[k - 1] + times[k]) / 2 for k in sorted(after[:MOST_COMMON_STEPS]))
    flexible = replace(common.with_spline(min(terms - 1, 3), times, max(terms - 3, 1)), steps=steps)
    simpler = common.with_spline(1, times, 1 if common.is_reversible else len(times) - 1)
    line = TimeModel().with_spline(1, times)
    return next(each for each in (flexible, simpler, line) if fixes(each, drivers)).with_room(drivers)
