"""Rules that place the knots of a clamped basis."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..splines.basis import Basis

#: Takes the parameters, their domain and the number of spans, and gives the ends of the spans.
KnotRule = Callable[[Array, "tuple[float, float]", int], Array]


def uniform(parameters: Array, domain: tuple[float, float], spans: int) -> Array:
    """Spans of equal length."""
    return np.linspace(*domain, spans + 1)


def piegl_tiller(parameters: Array, domain: tuple[float, float], spans: int) -> Array:
    """Spans with equally many points: knot j is the sorted parameters' value at index j l / spans - 1.

    Where repeated parameters would make knots coincide, each counts once; if there are too few even
    so, the spans are uniform.
    """
    for thinned in (np.sort, np.unique):
        ordered = thinned(parameters)
        inner = np.interp(np.arange(1, spans) * len(ordered) / spans - 1, np.arange(len(ordered)), ordered)
        breaks = np.concatenate([domain[:1], inner, domain[1:]])
        if np.diff(breaks).min() > 1e-9 * (domain[1] - domain[0]):
            return breaks
    return uniform(parameters, domain, spans)


KNOT_RULES: dict[str, KnotRule] = {"uniform": uniform, "piegl-tiller": piegl_tiller}


def basis_for(parameters: Array, domain: tuple[float, float], size: int, degree: int, knots: str) -> Basis:
    """The clamped basis of `size` functions whose knots follow the rule named by `knots`."""
    if not isinstance(knots, str) or knots not in KNOT_RULES:
        raise SplineDeformError(f"There is no knot rule {knots!r}. Choose from {', '.join(KNOT_RULES)}.")
    return Basis.on(KNOT_RULES[knots](parameters, domain, size - degree), degree)
