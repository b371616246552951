"""How one movement runs in time: the criterion ranks models of its history, and the best one names its behaviour."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from ..base.arrays import Array
from ..base.confidence import SIGNIFICANCE
from ..selection.criteria import Criterion, model_weights
from .drivers import Drivers
from .failure import FEWEST_EPOCHS, Failure, trials
from .time_model import FREEDOM, TimeModel, fixes

SPANS = 2, 3, 4, 6, 8, 12, 16, 24
MOST_STEPS, MOST_HARMONICS, MOST_POWERS = 3, 2, 3
#: A history is taken to be uncertain by this share of its range, so that a huge signal does not make trifles count.
RELATIVE_ERROR = 0.005
#: A reversible part explains movement away, so it is charged as so many further unknowns. Where a lasting movement
#: fits about as well, nothing has been seen to come back.
EXCUSE = 2
#: On rough ground the errors may be so many times those of the budget, so a lesser scatter is no movement.
MISJUDGED = 2.0
#: Steps name a course if they make up this share of its irreversible movement.
STEPPED = 1 / 3
#: A curve passes through so many epochs, so they cannot show a step.
TOO_FEW = 3
#: Among so few, a fall is a step if the place changes by less than this share of it at other times.
BESIDE_A_FALL = 0.1


@dataclass(frozen=True, eq=False)
class History:
    """Independent `values` at the epochs of the `drivers`, each a mean of so many `cells`.

    Of each one's variance, the `firm` part was measured. The `assumed` part is a ceiling, which the scatter of the
    epochs may replace. Each column of `common` is an error that runs through all epochs, by its standard deviation.
    At the times `falls`, material is known to have been lost or gained at once.
    """

    drivers: Drivers
    values: Array
    firm: Array
    assumed: Array
    cells: int
    common: Array | None = None
    falls: tuple[float, ...] = ()

    def __getitem__(self, chosen: Array | slice) -> History:
        own = self.drivers[chosen], self.values[chosen], self.firm[chosen], self.assumed[chosen]
        return History(*own, self.cells, None if self.common is None else self.common[chosen], self.falls)

    def shared_by(self, shares: Array) -> Array:
        """The variance that the common errors give to combinations of the values."""
        return np.zeros(shares.shape[:-1]) if self.common is None else np.sum((shares @ self.common) ** 2, axis=-1)

    @cached_property
    def least(self) -> Array:
        return self.firm + (RELATIVE_ERROR * np.ptp(self.values)) ** 2 + 1e-18

    @cached_property
    def budget(self) -> Array:
        return self.least + self.assumed

    def fit(self, design: Array, variances: Array) -> Array:
        root = variances**-0.5
        return np.linalg.lstsq(design * root[:, None], self.values * root, rcond=None)[0]

    def residuals(self, design: Array, variances: Array) -> Array:
        return self.values - design @ self.fit(design, variances)

    def scatter(self, design: Array, freedom: float) -> float:
        """The likeliest variance beside the firm one, for a model that leaves so many degrees of freedom."""
        squares = self.residuals(design, self.budget) ** 2 * len(self.values) / freedom
        tried = np.append(0, (squares.max() + 1e-30) * np.geomspace(1e-4, 1, 80))
        return float(tried[_deviance(squares, self.least + tried[:, None]).argmin()])


def _deviance(squares: Array, variances: Array) -> Array:
    return np.sum(squares / variances + np.log(variances), axis=-1)


@dataclass(frozen=True, eq=False)
class Timeline:
    """A history with the model that the criterion has `chosen`, and the `weights` of all that it tried, the best first.

    The figures come from the `model`, which is the chosen one with room for faint terms. `scatter` is the variance that
    has replaced the assumed one, if any, and `restless` says that it is too large for errors.
    """

    history: History
    chosen: TimeModel
    weights: dict[TimeModel, float]
    model: TimeModel
    scatter: float | None
    restless: bool

    @cached_property
    def variances(self) -> Array:
        return self.history.budget if self.scatter is None else self.history.least + self.scatter

    @cached_property
    def shares(self) -> Array:
        """What each value adds to each coefficient."""
        root = self.variances**-0.5
        return np.linalg.pinv(self.model.design(self.history.drivers) * root[:, None]) * root

    @cached_property
    def coefficients(self) -> Array:
        return self.shares @ self.history.values

    @property
    def freedom(self) -> float:
        """That of the variances, of which only the scatter was estimated from the history."""
        share = (self.scatter or 0) / np.median(self.variances)
        return max(len(self.variances) - self.model.unknowns, 1) / max(share**2, 1e-6)

    def __call__(self, drivers: Drivers) -> Array:
        return self.model.design(drivers) @ self.coefficients

    def irreversible(self, times: Array) -> Array:
        """From the level of the first epoch."""
        at = self.history.drivers.at(np.append(times, self.history.drivers.times[0]))
        lasting = self.model.lasting(at) @ self.coefficients
        return lasting[:-1] + self(at)[-1] - lasting[-1]

    @cached_property
    def rate(self) -> tuple[float, float]:
        """The slope of the straight line through the irreversible part, and its lod95."""
        drivers = self.history.drivers
        lever = drivers.times - drivers.times.mean()
        shares = lever / (lever @ lever) @ self.model.lasting(drivers) @ self.shares
        return float(shares @ self.history.values), self.lod95_of(shares)

    def lod95_of(self, shares: Array) -> float:
        """That of a combination of the values."""
        return self.quantile() * math.sqrt(shares**2 @ self.variances + self.history.shared_by(shares))

    def quantile(self) -> float:
        """The half-width of a 95 % interval, in standard deviations."""
        return float(stdtrit(self.freedom, 1 - SIGNIFICANCE / 2))

    def variance_at(self, drivers: Drivers) -> Array:
        """That of the fitted course, with the doubt about the time of a failure."""

        def terms(at: Drivers) -> Array:
            failure = self.model.failure
            return np.column_stack([self.model.design(at), *([failure.sensitivity(at.times)] if failure else [])])

        weighted = terms(self.history.drivers) / np.sqrt(self.variances)[:, None]
        return np.sum((terms(drivers) @ np.linalg.pinv(weighted)) ** 2, axis=1)

    def disagreement_at(self, drivers: Drivers) -> Array:
        """The variance between the courses of the likely models."""
        likely = {each: weight for each, weight in self.weights.items() if weight > SIGNIFICANCE / 5}
        courses = np.array(
            [x.design(drivers) @ self.history.fit(x.design(self.history.drivers), self.variances) for x in likely]
        )
        return np.average((courses - courses[0]) ** 2, axis=0, weights=list(likely.values()))

    @cached_property
    def behaviour(self) -> str:
        """none, reversible, steady, accelerating, slowing, step or irregular."""
        shape = shape_of(self.chosen, self.history, self.variances)
        if shape == "none" and (self.chosen.is_reversible or self.restless):
            return "reversible" if self.chosen.is_reversible else "irregular"
        return shape

    @property
    def rivals(self) -> list[tuple[str, float]]:
        """The best few kinds of model with their weights."""
        weights: dict[str, float] = {}
        for model, weight in self.weights.items():
            weights[model.label] = weights.get(model.label, 0.0) + weight
        return sorted(weights.items(), key=lambda each: -each[1])[:4]


def shape_of(model: TimeModel, history: History, variances: Array) -> str:
    """The behaviour of the irreversible part of a model."""
    times, terms = history.drivers.times, model.smooth_terms
    fit = history.fit(model.design(history.drivers), variances)
    smooth, steps = model.smooth(times) @ fit[:terms], np.abs(fit[terms : terms + len(model.steps)]).sum()
    if steps > STEPPED * (steps + np.ptp(smooth)):
        return "step"
    if terms <= 2 and not model.failure:
        return "none" if terms == 1 else "steady"
    speeds = np.diff(smooth) / np.diff(times) * np.sign(smooth[-1] - smooth[0])
    onward, slack = speeds.min() > -0.25 * speeds.max(), 0.1 * np.ptp(speeds)
    if onward and np.all(np.maximum.accumulate(speeds) - speeds < slack):
        return "accelerating"
    return "slowing" if onward and np.all(speeds - np.minimum.accumulate(speeds) < slack) else "irregular"


def select_timeline(history: History, criterion: Criterion) -> Timeline:
    """Select the reversible and the irreversible terms in turn, until neither changes."""
    if history.falls and len(history.values) <= TOO_FEW and (fallen := _stepped_at_falls(history)):
        return fallen
    search, drivers = _Search(history, criterion), history.drivers
    line = TimeModel().with_spline(1, drivers.times)
    search.among(search.irreversible(TimeModel()))
    best = search.among(search.reversible(line.with_room(drivers)))
    for _ in range(3):
        lasting = search.among(search.irreversible(best))
        if lasting == (best := search.among(search.reversible(lasting))):
            break
    ranked = sorted(search.scores, key=search.scores.__getitem__)
    weights = dict(zip(ranked, model_weights(np.array([search.scores[each] for each in ranked])).tolist()))
    chosen, usual = ranked[0], float(np.median(history.assumed))
    model, found = chosen.with_room(drivers), search.scatters[chosen]
    # The intervals rest on the scatter even where it differs too little from the assumed one for the criterion.
    freedom = len(drivers) - model.unknowns
    scatter = history.scatter(model.design(drivers), freedom) if freedom >= FREEDOM else found
    extreme = np.max(history.residuals(chosen.design(drivers), history.budget) ** 2 / history.budget)
    restless = (found or 0) > usual and extreme > MISJUDGED**2 * 2 * math.log(len(drivers))
    return Timeline(history, chosen, weights, model, scatter, bool(restless))


def _stepped_at_falls(history: History) -> Timeline | None:
    """With a step in the interval in which something fell, unless the place has moved in another interval too."""
    drivers, times, changes = history.drivers, history.drivers.times, np.abs(np.diff(history.values))
    k = int(changes.argmax())
    if k + 1 not in np.searchsorted(times, history.falls) or changes.sum() > (1 + BESIDE_A_FALL) * changes[k]:
        return None
    chosen = TimeModel(steps=(float(times[k] + times[k + 1]) / 2,))
    model = chosen.with_spline(1, times)
    return Timeline(history, chosen, {chosen: 1.0}, model if fixes(model, drivers) else chosen, None, False)


class _Search:
    """Scores are -2 ln(likelihood), plus the criterion's charge for each unknown. A free scatter is one of them."""

    def __init__(self, history: History, criterion: Criterion) -> None:
        self.history, self.drivers = history, history.drivers
        self.charge = criterion.charge(max(history.cells, 10) * len(history.values))
        self.scores: dict[TimeModel, float] = {}
        self.scatters: dict[TimeModel, float | None] = {}

    def score(self, model: TimeModel) -> float:
        if model not in self.scores:
            history, design, count = self.history, model.design(self.drivers), len(self.drivers)
            charged = model.unknowns + EXCUSE * model.is_reversible
            options: list[tuple[Array, float | None]] = [(history.budget, None)]
            if count - model.unknowns >= FREEDOM:
                scatter = history.scatter(design, count)
                options.append((history.least + scatter, scatter))
            scores = [
                _deviance(history.residuals(design, each) ** 2, each) + self.charge * (charged + free)
                for free, (each, _) in enumerate(options)
            ]
            self.scores[model] = float(min(scores)) if model.unknowns <= count else math.inf
            self.scatters[model] = options[int(np.argmin(scores))][1]
        return self.scores[model]

    def among(self, models: Iterable[TimeModel]) -> TimeModel:
        """The best of these. Of equal scores, the first wins."""
        return min(models, key=self.score)

    def reversible(self, model: TimeModel) -> Iterator[TimeModel]:
        """Each term in turn takes its best size beside the others."""
        for _ in range(2):
            harmonics = range(1 + MOST_HARMONICS * self.drivers.shows_a_cycle)
            yield (model := self.among(replace(model, cycle=each) for each in harmonics))
            for name in self.drivers.loads:
                yield (model := self.among(model.with_load(name, each) for each in range(MOST_POWERS + 1)))

    def irreversible(self, model: TimeModel) -> Iterator[TimeModel]:
        """Splines from a constant upwards and the curve to failure. The simpler ones are tried with steps too."""
        times, plain = self.drivers.times, replace(model, steps=())
        simple = [plain.with_spline(degree, times) for degree in range(min(4, len(times)))]
        yield from simple
        yield from (plain.with_spline(3, times, each) for each in SPANS if each + 3 <= len(times))
        if len(times) >= FEWEST_EPOCHS:
            simple[3] = self._failing(plain)
            yield simple[3]
        for each in simple:
            while len(each.steps) < MOST_STEPS and each.unknowns + 2 <= len(times):
                yield (stepped := self._stepped(each))
                if self.score(stepped) >= self.score(each) + self.charge:
                    break
                each = stepped

    def _failing(self, model: TimeModel) -> TimeModel:
        history, others = self.history, model.reversible(self.drivers)
        onsets, ends, sums = trials(self.drivers.times, history.values, history.budget**-0.5, others, 300)
        best = {0, int(sums.min(axis=1).argmin())}
        found = (Failure(float(ends[sums[k].argmin()]), onsets[k]) for k in sorted(best))
        return self.among(replace(model, degree=0, breaks=(), failure=each) for each in found)

    def _stepped(self, model: TimeModel) -> TimeModel:
        """With the further step that explains most of what it leaves."""
        times, root = self.drivers.times, self.history.budget**-0.5
        basis = np.linalg.qr(model.design(self.drivers) * root[:, None])[0]
        rest = root * self.history.values - basis @ (basis.T @ (root * self.history.values))
        sums = np.cumsum((root[:, None] * np.column_stack([root, rest, basis]))[:0:-1], axis=0)[::-1]
        sizes = sums[:, 0] - np.sum(sums[:, 2:] ** 2, axis=1)
        at = int(np.argmax(sums[:, 1] ** 2 / np.where(sizes > 1e-9 * sums[:, 0], sizes, np.inf)))
        return replace(model, steps=tuple(sorted((*model.steps, float(times[at] + times[at + 1]) / 2))))
