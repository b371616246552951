"""As much of the comparison of two epochs as a series keeps."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..accounting.account import Account
from ..accounting.objects import EPOCHS, hidden_cells
from ..base.arrays import Array
from ..base.sheets import OfSheets
from ..deformation.change import Change, SheetChange, Terms
from ..deformation.noise import NoiseModel
from ..epochs.surface import Surface
from ..monitoring.zones import Zone
from ..registration.ceilings import Ceilings
from ..registration.offset import Datum
from ..schema.comparison import PairSummary
from ..splines.grid import ratio
from ..splines.surface import SplineSurface
from .events import Event


@dataclass(frozen=True, eq=False)
class Heights:
    """The later epoch above the baseline in each cell that it has `shown`, without the errors of the stations.

    Where the baseline is blind, the `value` is taken above its spline, which is the same for every epoch. `weight` and
    `baseline_weight` are one over each epoch's own variance, and `biases` is the variance that no averaging lowers.
    """

    value: Array
    weight: Array
    baseline_weight: Array
    biases: Array
    shown: Array
    stable: Array

    @classmethod
    def of(cls, change: SheetChange, stations: Array, stable: Array, hidden: list[Array]) -> Heights:
        """`hidden` marks the cells that are not to be used of each epoch."""
        observed, epochs = change.observations, (change.earlier, change.later)
        own = [(each.point_variance + 1e-14) / np.maximum(each.cells.count, 1) for each in epochs]
        weights = [observed.weight / change.field.noise.nugget * sum(own) / each for each in own]
        value, later = observed.value - stations, change.later.cells
        alone = later.covered & ~hidden[1] & ~observed.measured & (hidden[0] | ~change.earlier.cells.covered)
        if alone.any():
            before, after = (each.heights() for each in epochs)
            value = value + alone * (after - before)  # a cell without a difference holds only the corrections
            weights[1] += alone * ratio(later.count, change.field.noise.nugget * np.asarray(observed.roughness))
        value, weight, first = (each.astype(np.float32) for each in (value, weights[1], weights[0]))
        return cls(value, weight, first, _sparing(change.budget.scan), observed.measured | alone, stable)


@dataclass(frozen=True, eq=False)
class SheetPair:
    """One sheet's change. `zones` holds each zone's sign in its cells, and `offset` marks a significant offset.

    `variance` is that of the deformation apart from the registration, and `stations` is what the errors of the stations
    add to it. Only a pair with the baseline has `heights`.
    """

    deformation: Array
    lod95: Array
    variance: Array
    stations: Array
    zones: Array
    offset: Array
    noise: NoiseModel
    p_value: float
    heights: Heights | None


@dataclass(frozen=True, eq=False)
class Pair(OfSheets[SheetPair]):
    """Two epochs of a series: the change on each sheet that both show, and the figures of their comparison.

    The `account` and the `datum` are not saved, so a pair that was read from a file lacks them.
    """

    sheets: dict[str, SheetPair]
    ceilings: Ceilings
    summary: PairSummary
    account: Account = field(default_factory=Account)
    datum: Datum | None = None

    @property
    def deformation(self) -> Array:
        return self._only("deformation").deformation

    @property
    def lod95(self) -> Array:
        return self._only("lod95").lod95

    @property
    def values(self) -> dict[str, tuple[Array, Array]]:
        """The deformation and the lod95 of each sheet."""
        return {name: (each.deformation, each.lod95) for name, each in self.sheets.items()}

    @property
    def p_value(self) -> float:
        return min(each.p_value for each in self.sheets.values())


@dataclass(frozen=True, eq=False)
class Step:
    """What one later epoch adds to a series. It depends on no epoch after it.

    `previous` is None if it does not overlap the one before. The `events` are those that it is the first to show.
    """

    baseline: Pair
    previous: Pair | None
    events: list[Event]
    shapes: dict[str, SplineSurface]


def sheet_pairs(change: Change, zones: list[Zone], heights: dict[str, Heights] | None = None) -> dict[str, SheetPair]:
    pairs = {}
    for name, each in change.sheets.items():
        signs = np.zeros(each.frame.grid.shape, dtype=np.int8)
        for zone in (x for x in zones if x.sheet == name):
            signs.flat[zone.cells] = zone.sign
        variance = (each.budget.noise + each.budget.scan + each.budget.stations).astype(np.float32)
        maps = each.deformation, each.lod95, variance, _stations(change, name), signs, np.abs(each.offset) > each.lod95
        pairs[name] = SheetPair(*maps, each.field.noise, each.p_value, (heights or {}).get(name))
    return pairs


def heights_of(change: Change, account: Account, baseline: Surface, terms: Terms) -> dict[str, Heights]:
    found, objects = {}, [[each for each in account.objects if each.epoch == epoch] for epoch in EPOCHS]
    for name, each in change.sheets.items():
        before, after = (hidden_cells(own, baseline, name) for own in objects)
        stable = change.datum.stable[name] if change.datum else each.observations.measured
        hidden = [before, after | (terms.masked or {}).get(name, False)]
        found[name] = Heights.of(each, _stations(change, name), stable, hidden)
    return found


def _stations(change: Change, name: str) -> Array:
    return _sparing(change.sheets[name].stations * (not change.assumption.align))


def _sparing(values: Array) -> Array:
    """Zeros take no room."""
    return values.astype(np.float32) if values.any() else np.zeros((1, 1), dtype=np.float32)
