"""A verb's options with their files read and their units applied, and the same as plain data that can be kept."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.geodata import Places, Polygons
from ..monitoring.limits import PERIODS
from .groups import Call, Frozen, Option, Options, Read
from .lengths import WithUnit
from .options import (
    CriterionOptions,
    DateOptions,
    FormOptions,
    FrameOptions,
    JudgingOptions,
    LatticeOptions,
    SeriesOptions,
    SheetOptions,
    SliceOptions,
    ViewOptions,
)

#: Some options by their names, as JSON holds them in a saved result or beside a series.
Stored = dict[str, Any]


class Settings(
    DateOptions,
    FrameOptions,
    SheetOptions,
    CriterionOptions,
    LatticeOptions,
    JudgingOptions,
    FormOptions,
    SeriesOptions,
    SliceOptions,
    ViewOptions,
    Frozen,
):
    """All options, checked and read. Those that a verb does not take have their defaults."""

    def __post_init__(self) -> None:
        vars(self).update({each.name: each.read(self[each]) for each in self.options})

    def __getitem__(self, option: Option[Any, Read]) -> Read:
        return vars(self)[option.name]

    @classmethod
    def of(cls, call: Call) -> Settings:
        return cls(**{each.name: vars(call)[each.name] for each in call.options})

    def over(self, kept: Stored) -> Settings:
        """Options that were left at their default take the value that was `kept`."""
        unset = (x.name for x in self.options if isinstance(self[x], type(x.default)) and self[x] == x.default)
        return replace(self, **{name: restored(kept[name]) for name in unset if kept.get(name) is not None})

    def stored(self, options: Options) -> Stored:
        return to_plain({each.name: self[each] for each in options})


def to_plain(values: Mapping[str, object]) -> Stored:
    """A rate keeps the period in which it was given."""

    def plain(value: object) -> object:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return vars(value) if isinstance(value, (Polygons, Places)) else np.asarray(value).tolist()

    def as_typed(value: object) -> object:
        if isinstance(value, WithUnit) and value.period:
            return f"{value / PERIODS[value.period]:.12g}m/{value.period}"
        return value

    return json.loads(json.dumps({name: as_typed(each) for name, each in values.items()}, default=plain))


def restored(value: Any) -> Any:
    """The reverse, for one value. A length that was kept has been checked, so it counts as one with a unit."""
    if isinstance(value, dict) and "rings" in value:
        rings = [[np.array(ring) for ring in each] for each in value["rings"]]
        return Polygons(rings, value["wkt"], value["name"], value.get("attributes", []))
    if isinstance(value, dict) and "coordinates" in value:
        return Places(value["names"], [np.array(each) for each in value["coordinates"]], value["wkt"])
    return WithUnit(value) if type(value) in (int, float) else value
