"""Lengths, rates and densities as users type them: 0.005, 5mm, 2 mm/month or 1,6 t/m3."""

from __future__ import annotations

import math
import re
from typing import Any

from ..base.errors import SplineDeformError
from ..io.units import UNITS
from ..monitoring.limits import PERIODS

_PERIODS = {"yr": "year", "y": "year", "a": "year", "d": "day"} | {each: each for each in PERIODS}
#: No material is denser than so many tonnes a cubic metre.
DENSEST = 23
_DENSITIES = {"": 1.0, "t/m3": 1.0, "g/cm3": 1.0, "kg/m3": 0.001}
_FORM = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([a-z]*?)(?: *(?:/|per | a ) *([a-z]+))?")
_DECIMAL_COMMA = re.compile(r"^(0),|^(\d+),(?!\d{3}(?!\d))")


class WithUnit(float):
    """A number of metres, or of metres a year, whose unit the user has stated. A rate knows the `period` of that."""

    period: str | None = None


def in_metres(value: Any, name: str, rate: bool = False) -> float:
    """A bare number is in metres, and a bare `rate` in metres a year."""
    if not isinstance(value, str):
        return value if isinstance(value, float) else float(value)
    found = _FORM.fullmatch(_with_a_point(value))
    number, unit, period = found.groups() if found else ("", "", "")
    usable = (period in _PERIODS) if rate and unit else not period
    if not (number and usable and unit in ("", *UNITS)):
        example = "2mm/month or 0.024" if rate else "5mm or 0.005"
        raise SplineDeformError(f"The {name} {value!r} cannot be read. Write it as in {example}.")
    if not unit:
        return float(number)
    length = WithUnit(float(number) * UNITS[unit] * PERIODS[_PERIODS.get(period, "year")])
    length.period = _PERIODS.get(period)
    return length


def as_number(value: Any, name: str) -> float:
    try:
        number = float(_with_a_point(value) if isinstance(value, str) else value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise SplineDeformError(
            f"The {name} {value!r} cannot be read. Write it as a plain number with a decimal point."
        )
    return number


def as_density(value: Any) -> float:
    """In tonnes a cubic metre."""
    text = re.sub(r"\s", "", str(value).lower().replace("³", "3"))
    unit = max((each for each in _DENSITIES if text.endswith(each)), key=len)
    density = as_number(text.removesuffix(unit), "density") * _DENSITIES[unit]
    if not 0 < density <= DENSEST:
        raise SplineDeformError(f"No material has a density of {density:g} t/m3. Write it as in 1.6 or 1600kg/m3.")
    return density


def _with_a_point(text: str) -> str:
    return _DECIMAL_COMMA.sub(lambda comma: f"{comma[1] or comma[2]}.", text.strip().lower())


def require_sensible(value: float | None, name: str, size: float, rate: bool = False) -> None:
    """Refuse a bare number that is too large to be metres on an object of this `size`, and so may be millimetres."""
    if value and not isinstance(value, WithUnit) and value > min(size / 10, max(0.999, size / 200)):
        period = "/year" * rate
        raise SplineDeformError(
            f"The {name} of {value:g} has no unit, so it would be {value:g} m{period} on an object {size:.3g} m "
            f"across. Write {value:g}mm{period} if you mean millimetres, or {value:g}m{period} if you mean metres."
        )
