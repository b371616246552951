"""Ranking candidate models by a criterion."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np

from ..base.arrays import Array
from .criteria import Criterion, Evidence, model_weights

Model = TypeVar("Model", bound=Hashable)
Fitted = TypeVar("Fitted")


class Ranker(Generic[Model, Fitted]):
    """Fits and scores each model once. It keeps the evidence and the score of all, and the fit of the best.

    `fit` takes a model and returns its fit with the evidence for it. Of equal scores, the first wins.
    """

    def __init__(self, criterion: Criterion, fit: Callable[[Model], tuple[Fitted, Evidence]]) -> None:
        self._criterion, self._fit = criterion, fit
        self.scores: dict[Model, float] = {}
        self.evidence: dict[Model, Evidence] = {}
        self.best_fit: Fitted | None = None

    def score(self, model: Model) -> float:
        if model not in self.scores:
            fitted, self.evidence[model] = self._fit(model)
            self.scores[model] = self._criterion.score(self.evidence[model])
            if self.best == model:
                self.best_fit = fitted
        return self.scores[model]

    def choose(self, models: Iterable[Model]) -> Fitted:
        """Score these models too, and return the best fit so far."""
        for each in models:
            self.score(each)
        if self.best_fit is None:
            raise ValueError("There is no model to choose from.")
        return self.best_fit

    @property
    def best(self) -> Model:
        return min(self.scores, key=self.scores.__getitem__)

    @property
    def weights(self) -> dict[Model, float]:
        """The support for each model, the best first."""
        scores: Array = np.array(list(self.scores.values()))
        weights = dict(zip(self.scores, model_weights(scores).tolist()))
        return {each: weights[each] for each in sorted(self.scores, key=self.scores.__getitem__)}
