"""Lengths and rates as users type them: 0.005, 5mm or 2 mm/month."""

from __future__ import annotations

import re
from typing import Any

from ..base.errors import SplineDeformError
from ..io.units import UNITS

_TIMES_A_YEAR = {
    "year": 1.0,
    "yr": 1.0,
    "y": 1.0,
    "a": 1.0,
    "month": 12.0,
    "week": 365.25 / 7,
    "day": 365.25,
    "d": 365.25,
}
_FORM = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([a-z]*?)(?: *(?:/|per | a ) *([a-z]+))?")
_DECIMAL_COMMA = re.compile(r"^(0),|^(\d+),(?!\d{3}(?!\d))")


class WithUnit(float):
    """A number of metres, or of metres a year, whose unit the user has stated."""


def in_metres(value: Any, name: str, rate: bool = False) -> float:
    """A bare number is in metres, and a bare `rate` in metres a year."""
    if not isinstance(value, str):
        return value if isinstance(value, float) else float(value)
    found = _FORM.fullmatch(_DECIMAL_COMMA.sub(lambda comma: f"{comma[1] or comma[2]}.", value.strip().lower()))
    number, unit, period = found.groups() if found else ("", "", "")
    usable = (period in _TIMES_A_YEAR) if rate and unit else not period
    if not (number and usable and unit in ("", *UNITS)):
        example = "2mm/month or 0.024" if rate else "5mm or 0.005"
        raise SplineDeformError(f"The {name} {value!r} cannot be read. Write it as in {example}.")
    return WithUnit(float(number) * UNITS[unit] * _TIMES_A_YEAR.get(period, 1)) if unit else float(number)


def require_sensible(value: float | None, name: str, size: float, rate: bool = False) -> None:
    """Refuse a bare number that is too large to be metres on an object of this `size`, and so may be millimetres."""
    if value and not isinstance(value, WithUnit) and value > min(size / 10, max(0.999, size / 200)):
        period = "/year" * rate
        raise SplineDeformError(
            f"The {name} of {value:g} has no unit, so it would be {value:g} m{period} on an object {size:.3g} m "
            f"across. Write {value:g}mm{period} if you mean millimetres, or {value:g}m{period} if you mean metres."
        )
