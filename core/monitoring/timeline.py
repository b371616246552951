"""How a movement runs in time: B-splines of any degree in time, with or without one step, ranked by a criterion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..selection.criteria import Criterion, Evidence
from ..selection.ranker import Ranker
from ..splines.basis import Basis

MOST_TIME_SPANS = 24
#: Steps are tried between at most this many pairs of epochs: those between which the change is largest.
MOST_STEPS = 12
#: A history is taken to be uncertain by this share of its range, so that a huge signal does not make trifles count.
RELATIVE_ERROR = 0.005


@dataclass(frozen=True, eq=False)
class TimeModel:
    """A spline in time, plus a step at each of the times `steps`. Without `basis`, the spline is a constant."""

    basis: Basis | None = None
    steps: tuple[float, ...] = ()

    def design(self, times: Array) -> Array:
        """Shape (times, terms)."""
        smooth = self.basis.design(times).toarray() if self.basis else np.ones((len(times), 1))
        return np.column_stack([smooth, *(times > each for each in self.steps)])

    @property
    def terms(self) -> int:
        return self.basis.size if self.basis else 1

    @property
    def label(self) -> str:
        smooth = {1: "constant", 2: "linear", 3: "quadratic", 4: "cubic"}.get(
            self.terms, f"spline with {self.terms} terms"
        )
        return f"{smooth} with a step" if self.steps else smooth


def linear(times: Array) -> TimeModel:
    return TimeModel(Basis.on(times[[0, -1]], 1))


def common_model(models: Sequence[TimeModel], times: Array) -> TimeModel:
    """One model that holds the course of every area: the most flexible spline, with all steps.

    If the epochs are too few for that, it is the line through them all.
    """
    smooth = max(models, key=lambda each: each.terms, default=linear(times))
    intervals = np.unique(np.searchsorted(times, [step for each in models for step in each.steps]))
    model = TimeModel(smooth.basis, tuple(float(times[k - 1] + times[k]) / 2 for k in intervals))
    design = model.design(times)
    return model if np.linalg.matrix_rank(design) == design.shape[1] else TimeModel(Basis.on(times, 1))


@dataclass(frozen=True, eq=False)
class Timeline:
    """The selected model of one history, what kind of movement it shows, and the weights of its best rivals."""

    model: TimeModel
    coefficients: Array
    behaviour: str
    rivals: list[tuple[str, float]]

    def __call__(self, times: Array) -> Array:
        return self.model.design(times) @ self.coefficients


def select_timeline(times: Array, values: Array, variances: Array, observations: int, criterion: Criterion) -> Timeline:
    """Rank the models for independent `values`, which are means of this many `observations` in all."""
    root = 1 / np.sqrt(variances + (RELATIVE_ERROR * np.ptp(values)) ** 2)
    observations = max(observations, 10 * len(times))

    def fitted(model: TimeModel) -> tuple[Array, Evidence]:
        design = model.design(times)
        coefficients = np.linalg.lstsq(design * root[:, None], values * root, rcond=None)[0]
        misfit = float(np.sum((root * (values - design @ coefficients)) ** 2))
        # The scatter behind each mean is known, and fixes the scale. A step's date counts as one more unknown.
        unknowns = design.shape[1] + len(model.steps)
        return coefficients, Evidence(misfit + observations - len(times), observations, unknowns)

    ranker = Ranker(criterion, fitted)
    coefficients, model = ranker.choose(_candidates(times, values * np.median(root))), ranker.best
    rivals = [(each.label, weight) for each, weight in ranker.weights.items()][:4]
    return Timeline(model, coefficients, _behaviour(model, times, model.design(times) @ coefficients), rivals)


def _candidates(times: Array, values: Array) -> list[TimeModel]:
    count = len(times)
    models = [TimeModel(), *(TimeModel(Basis.on(times[[0, -1]], degree)) for degree in (1, 2, 3) if degree < count)]
    for spans in range(2, min(count - 3, MOST_TIME_SPANS) + 1):
        models.append(TimeModel(Basis.on(np.quantile(times, np.linspace(0, 1, spans + 1)))))
    for at in np.argsort(-np.abs(np.diff(values)))[:MOST_STEPS]:
        step = float(times[at] + times[at + 1]) / 2
        models += [TimeModel(each.basis, (step,)) for each in models[:2] if each.terms + 1 < count]
    return models


def _behaviour(model: TimeModel, times: Array, fitted: Array) -> str:
    """none, steady, accelerating, slowing, step or irregular."""
    if model.steps:
        return "step"
    if model.terms <= 2:
        return "none" if model.terms == 1 else "steady"
    speeds = np.diff(fitted) / np.diff(times) * np.sign(fitted[-1] - fitted[0])
    slack = 0.1 * np.ptp(speeds)
    if speeds.min() > -0.25 * speeds.max() and np.all(np.diff(speeds) > -slack):
        return "accelerating"
    if speeds.min() > -0.25 * speeds.max() and np.all(np.diff(speeds) < slack):
        return "slowing"
    return "irregular"
