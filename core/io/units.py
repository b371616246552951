"""Units of length, as files spell them."""

from __future__ import annotations

import math
import re

FOOT, SURVEY_FOOT = 0.3048, 1200 / 3937
_METRIC = {("m", ""): 1.0, ("dm", "deci"): 0.1, ("cm", "centi"): 0.01, ("mm", "milli"): 0.001, ("km", "kilo"): 1000.0}
_METRE, _FEET = ("metre", "metres", "meter", "meters"), ("ft", "foot", "feet")
_FEET_OF = {"": FOOT, "int": FOOT, "intl": FOOT, "international": FOOT}
_FEET_OF |= dict.fromkeys(("us", "survey", "ussurvey", "surveyus", "s"), SURVEY_FOOT)
#: Metres in a unit, by its name in small letters without spaces or punctuation.
UNITS = {name: size for (short, prefix), size in _METRIC.items() for name in (short, *(prefix + x for x in _METRE))}
UNITS |= {name: size for kind, size in _FEET_OF.items() for foot in _FEET for name in (kind + foot, foot + kind)}
UNITS |= {"in": FOOT / 12, "inch": FOOT / 12, "inches": FOOT / 12, "yd": 3 * FOOT, "yard": 3 * FOOT, "yards": 3 * FOOT}
UNITS |= {"mile": 5280 * FOOT, "miles": 5280 * FOOT}
#: What may follow the unit of a height, and says only what it is counted from.
_DATUM = re.compile(r"(above.*|a?m?sl|aod|[uü]e?(nh?n|m|a)|nh?n|nap|ahd|navd\d*|ngvd\d*)$")


def metres_per(name: str, grid: float = 1.0) -> float | None:
    """Metres in the named unit, or None if it is none. `grid` is the same for the unit of the coordinate system.

    Programs write either foot for the other, which on a state plane is metres apart. Coordinates are in their grid's.
    """
    plain = "".join(filter(str.isalnum, name.lower()))
    metres = UNITS.get(plain) or UNITS.get(_DATUM.sub("", plain))
    return abs(grid) if metres and math.isclose(metres, abs(grid), rel_tol=1e-5) else metres


def unit_name(metres: float) -> str:
    """The short name of a unit of this size."""
    known = {"m": 1.0, "ft": FOOT, "US ft": SURVEY_FOOT, "cm": 0.01, "mm": 0.001}
    return next(
        (name for name, size in known.items() if math.isclose(abs(metres), size, rel_tol=1e-7)), f"{abs(metres):g} m"
    )
