"""The one datum of a series: a part of the site that stays still throughout, with each epoch's offset taken out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z95
from ..base.errors import NoOverlap
from ..base.progress import Progress
from ..deformation.change import Change, Terms
from ..deformation.estimation import estimate_change
from ..frames.plane import dot
from ..registration.assumption import Mode
from ..splines.grid import ratio
from .motions import Ground, Motions
from .offsets import Offsets
from .pairs import Pair
from .patterns import Patterns
from .stack import Combination, Stack

#: A value and its lod95 over the cells of each sheet.
Values = dict[str, tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class SeriesDatum:
    """The `stable` cells, which are this `share` of the site, and the `ground` on which the `motions` were fitted.

    Without a ground, the values stay as registered. Otherwise what each pair's alignment took out is `restored`, and
    the motions are taken out of the stack. The amounts of a movement of the whole site are `kept` in what is delivered.
    Beside their own errors, each epoch is assumed to have a misfit in `doubt`. An epoch that is `flagged` is still
    `used` if its offset is well known.
    """

    stack: Stack
    terms: Terms
    patterns: Patterns
    stable: dict[str, Array]
    share: float
    ground: Ground | None
    motions: Motions
    offsets: Offsets | None
    kept: Array
    restored: Array
    doubt: float
    flagged: Array
    used: Array

    def change(self, wanted: Combination, progress: Progress, passing: bool = False) -> Change:
        """A combination of the epochs, estimated as a difference is.

        How well the site repeats itself lowers the ceiling of the misfit, for a change that may be `passing`, and where
        most of the site has moved. Otherwise the stable part has to show it, since a misfit may last.
        """
        (combining, estimating), given = progress.split(1, 3), self.terms.assumption
        found = self.stack.differences(wanted, math.hypot(np.median(self.motions.misfits), self.doubt), combining)
        if passing or self.doubt:
            lowered = self.patterns.lowered(found.ceilings, wanted.lever)
            found = replace(found, ceilings=replace(lowered, offset=found.ceilings.offset) if self.ground else lowered)
        align = self.ground is not None and not self.kept.any()
        if self.kept.any():
            moved = {
                k: x.minus(-found.model.effect(wanted.shares @ self.kept, k)) for k, x in found.observations.items()
            }
            found = replace(found, observations=moved)
        error = None if align else given.error and given.error * wanted.lever
        left = self.motions.covariance(wanted.shares) if align and self.motions.helped else None
        assumption = replace(given, error=error, align=align, cells=self.stable, left=left)
        return estimate_change(found, replace(self.terms, assumption=assumption), estimating)

    def change_if_shown(self, wanted: Combination, progress: Progress, passing: bool = False) -> Change | None:
        """The same, or None if too few cells are shown by the epochs that it takes."""
        try:
            return self.change(wanted, progress, passing)
        except NoOverlap:
            return None

    def pattern_maps(self) -> list[Combination]:
        """The patterns, fitted beside the course of any large motion that the datum has left in the stack."""
        return self.patterns.beside(self.motions.amounts, self.used, self.stack.ceilings.plausible)

    def errors(self, sheet: str, cells: Array) -> tuple[Array, float, Array]:
        """What the datum adds to the mean of some cells at each epoch, as the three errors of a `History`."""
        mean, motions = self.stack.responses(sheet)[cells].mean(axis=0, dtype=float), self.motions
        firm = motions.covariances @ mean @ mean + motions.misfits**2 + self.stack.ceilings.adjusted**2 / 2
        common = motions.amplitudes * np.sqrt(np.abs(motions.zeros @ mean @ mean))
        return firm, float(mean @ motions.loose @ mean + self.doubt**2), common

    def carried(self, sheet: str, cells: Array) -> Array:
        """What the movement of the whole site adds to the mean of some cells at each epoch."""
        return self.kept @ self.stack.responses(sheet)[cells].mean(axis=0, dtype=float)

    def values(self, pair: Pair, earlier: int, later: int, against_baseline: Sequence[Values] = ()) -> Values:
        """The change between two epochs in this datum, on the sheets that the baseline shows.

        Two later epochs may have been aligned by a motion of their own. Their changes `against_baseline` give it back.
        """
        sheets = {name: each for name, each in pair.sheets.items() if name in self.stack.sheets}
        if self.terms.assumption.mode is Mode.STATED:
            return {name: (each.deformation, each.lod95) for name, each in sheets.items()}
        bare = {name: each.deformation - each.stations for name, each in sheets.items()}
        shares = np.bincount([earlier, later], [-1, 1], len(self.used))
        amounts = shares @ (self.motions.amounts - self.kept - self.restored)
        if against_baseline and self.terms.assumption.align:
            then, now = against_baseline
            amounts = self._motion_in(
                {k: x - (now[k][0] - then[k][0]) for k, x in bare.items() if k in now and k in then}
            )
        covariance, maps, needed = self.motions.covariance(shares).astype(np.float32), {}, [np.zeros(1)]
        misfit, model = np.float32(shares**2 @ (self.motions.misfits**2 + self.doubt**2)), self.stack.model
        for name, each in bare.items():
            responses, value = model.responses[name], each - model.effect(amounts, name)
            variance = pair.sheets[name].variance + np.abs(dot(responses @ covariance, responses)) + misfit
            still, maps[name] = self.stable[name] & np.isfinite(value), (value, variance)
            lacking = ((value - model.effect(shares @ self.kept, name)) / Z95) ** 2 - variance
            needed.append(lacking[still] / self._noise[name][still])
        # On rough ground a pair's map leans on the smooth ground beside it. The stable part shows by how much.
        factor, values = np.float32(max(np.quantile(np.concatenate(needed), 0.95), 0)), {}
        for name, (value, variance) in maps.items():
            widened = np.minimum(variance + factor * self._noise[name], (pair.sheets[name].lod95 / Z95) ** 2)
            values[name] = value, (Z95 * np.sqrt(np.maximum(variance, widened))).astype(np.float32)
        return values

    def _motion_in(self, maps: Mapping[str, Array]) -> Array:
        """The amounts of the motion that some maps consist of. All cells give those that the ground does not fix."""
        amounts = self.ground.motion_of(maps) if self.ground else np.zeros(self.kept.shape[1])
        loose = self.ground.loose if self.ground else np.eye(len(amounts))
        normal, right = np.zeros((len(amounts),) * 2), np.zeros(len(amounts))
        for name, each in maps.items():
            cells = np.flatnonzero(np.isfinite(each))
            responses = self.stack.responses(name)[cells].astype(float)
            normal += responses.T @ responses
            right += responses.T @ (each.take(cells) - responses @ amounts)
        return amounts + loose @ np.linalg.pinv(loose.T @ normal @ loose, 1e-10) @ loose.T @ right

    @cached_property
    def _noise(self) -> dict[str, Array]:
        """The variance of a cell in a typical epoch, as it is round about."""
        noises = {}
        for name, each in self.stack.sheets.items():
            grid, weight = each.frame.grid, ratio(each.weight.sum(axis=0), each.seen.sum(axis=0))
            total, count = (grid.window_sum(x.reshape(grid.shape), 5) for x in (weight, weight > 0))
            noises[name] = (ratio(count, total) + 1e-12).astype(np.float32)
        return noises
