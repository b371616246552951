"""Which of many sheets get a line of their own, and what is said of the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..monitoring.limits import STATES
from ..schema.unions import AnySheet
from .numbers import square_metres


def has_moved(sheet: AnySheet) -> bool:
    return "moved" in sheet and sheet["moved"]


def reaches_a_limit(sheet: AnySheet) -> bool:
    return "limit_reached" in sheet and sheet["limit_reached"] in STATES[1:]


def listed_sheets(sheets: Sequence[AnySheet], most: int) -> tuple[list[AnySheet], str]:
    """The sheets that get a line of their own, those that moved first to be chosen; and a sentence on the others."""
    wanted = [each for each in sheets if has_moved(each) or reaches_a_limit(each)]
    wanted += [each for each in sheets if not (each["member"] or each in wanted)]
    names = {each["name"] for each in wanted[:most]}
    listed, others = ([each for each in sheets if (each["name"] in names) == kept] for kept in (True, False))
    kinds = Counter(each["name"].split()[0] if each["member"] else "smaller surface" for each in others)
    counts = ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in kinds.items())
    moved, area = sum(map(has_moved, others)), square_metres(sum(each["area_m2"] for each in others))
    state = (
        f" Of them, {moved} moved." if moved else " No movement was found there." * any("moved" in x for x in others)
    )
    return listed, f"Not listed: {counts}, with {area} m² in all.{state}" * bool(others)
