"""GeoTIFF keys, as LAS files hold them, and the projections that they define without an EPSG code."""

from __future__ import annotations

import math
from collections.abc import Mapping

Keys = Mapping[int, float]
#: The number of the record that holds the keys' decimal values.
DOUBLES = 34736
MODEL_TYPE, GEOGRAPHIC, DATUM, ANGULAR_UNIT, ELLIPSOID = 1024, 2048, 2050, 2054, 2056
SEMI_MAJOR, SEMI_MINOR, FLATTENING = 2057, 2058, 2059
PROJECTED, PROJECTION, METHOD, LINEAR_UNIT, LINEAR_UNIT_SIZE = 3072, 3074, 3075, 3076, 3077
VERTICAL, VERTICAL_DATUM, VERTICAL_UNIT = 4096, 4098, 4099
#: GeoTIFF 1.0 names these height datums, and heights above these ellipsoids, where later versions name a system.
OLD_DATUMS, ELLIPSOIDAL = range(5101, 5107), range(5001, 5034)

#: PROJ's names for GeoTIFF's methods.
_METHODS = {1: "tmerc", 3: "omerc +no_uoff", 7: "merc", 8: "lcc", 9: "lcc", 10: "laea", 11: "aea", 12: "aeqd"}
_METHODS |= {14: "stere", 16: "sterea", 18: "cass", 22: "poly", 9815: "omerc"}
#: For each of PROJ's parameters, the keys under which writers store it.
_ANGLES = {"lat_0": (3081, 3085, 3089), "lon_0": (3080, 3084, 3088), "lat_1": (3078,), "lat_2": (3079,)}
_ANGLES |= {"alpha": (3094,), "gamma": (3096,)}
_LENGTHS, _SCALES = {"x_0": (3082, 3086, 3090), "y_0": (3083, 3087, 3091)}, {"k_0": (3092, 3093)}
_DEGREES_IN = {9101: 180 / math.pi, 9105: 0.9}


def projection_text(keys: Keys, metres: float) -> str | None:
    """A user-defined projection in PROJ's words, without its datum. `metres` is the unit of its false origin."""
    method = _METHODS.get(int(keys.get(METHOD, 0)))
    if method is None:
        return None
    degrees = _DEGREES_IN.get(int(keys.get(ANGULAR_UNIT, 0)), 1.0)
    values = {
        name: keys[key] * factor
        for group, factor in ((_ANGLES, degrees), (_LENGTHS, metres), (_SCALES, 1))
        for name, places in group.items()
        for key in reversed(places)
        if key in keys
    }
    if method == "lcc":
        values.setdefault("lat_1", values.get("lat_0", 0))
    if method == "merc" and "lat_1" in values:
        values["lat_ts"] = values.pop("lat_1")
    if method.startswith("omerc"):
        values["lonc"] = values.pop("lon_0", 0)
    return f"+proj={method} " + " ".join(f"+{name}={value!r}" for name, value in values.items())
