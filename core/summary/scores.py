"""The scores of the candidate lattices, as a table."""

from __future__ import annotations

from ..epochs.surface import Surface
from ..selection.search import Selection


def scores(surface: Surface) -> dict[str, list[object]]:
    """One row for each candidate lattice of each sheet."""
    tables = {name: _scores(each.selection) for name, each in surface.sheets.items()}
    return {
        "sheet": [name for name, each in tables.items() for _ in each["weight"]],
        **{title: [x for each in tables.values() for x in each[title]] for title in next(iter(tables.values()))},
    }


def _scores(selection: Selection) -> dict[str, list[object]]:
    candidates, best = selection.candidates, selection.best
    return {
        "control_points_u": [each.control_points[0] for each in candidates],
        "control_points_v": [each.control_points[1] for each in candidates],
        "supported": [each.supported for each in candidates],
        "residual_sum_m2": [each.residual_sum for each in candidates],
        selection.criterion: [each.score for each in candidates],
        "weight": selection.weights.tolist(),
        "selected": [int(each is best) for each in candidates],
    }
