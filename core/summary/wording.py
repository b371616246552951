"""The phrases that reports and the terminal make of a summary: places, amounts, rates, volumes and limit states."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from ..monitoring.limits import PERIODS, STATES
from ..schema.courses import FollowedArea
from ..schema.findings import Position, Quantified
from ..schema.unions import Somewhere, Summary, WithVolumes
from . import numbers
from .numbers import coordinate, millimetres, stated, within
from .rows import known
from .volumes import sizes_and_bars

#: Volumes end at so many decimals of a cubic metre.
VOLUME_DECIMALS = 3
#: Follows a state that the offset between the scans decides.
MARK = "\u00a0†"


class Marked(TypedDict, total=False):
    """What a template's table reads of any row with a limit state."""

    limit_reached: str
    present_state: str
    state: str
    reached_by: str
    offset_decides: int
    against_rest_m: float | None


@dataclass(frozen=True)
class Wording:
    """In the words, the units and the period of one `summary`."""

    summary: Summary

    @property
    def noun(self) -> str:
        return "deviation" if self.summary.get("reference") else "movement"

    def centre(self, at: Position | FollowedArea) -> str:
        units, before = self.summary["units"], "earlier " * (self.summary.get("subject") == "earthworks")
        plan = f" {units['plan']}" * (units["plan"] != "m")
        x, y, z = (coordinate(known(each)) for each in (at["x"], at["y"], at["z"]))
        return f"easting {x}{plan}, northing {y}{plan}, {before}level {z} {units['level']}"

    def place(self, at: Somewhere) -> str:
        sheet, along = _sheet_of(at), at["chainage_m"] if "chainage_m" in at else None
        area = f"in {name}, " if (name := at.get("named_area")) else ""
        surface = f"on {the(sheet)}, " if self.summary["frame"] == "site" and sheet else ""
        chainage = "" if along is None else f"chainage {coordinate(along)}, "
        return f"{area}{surface}at {chainage}{self.centre(at)}"

    def word(self, at: Somewhere, value: float) -> str:
        """What a change of this sign is called on the surface of a place."""
        words = self.summary["words"]
        own = words.get(_sheet_of(at)) or next(iter(words.values()))
        return own["positive"] if value > 0 else own["negative"]

    def amount(self, at: Somewhere, value: float, lod95: float) -> str:
        return f"{within(abs(value), lod95)} mm {self.word(at, value)}"

    @property
    def period(self) -> str:
        return self.summary["rate_period"] if "rate_period" in self.summary else "year"

    @property
    def rate_unit(self) -> str:
        return f"mm a {self.period}"

    def rate(self, value: float, lod95: float | None = None, signed: bool = True) -> str:
        """Of metres a year, without the unit."""
        times = PERIODS[self.period]
        return millimetres(value / times, signed) if lod95 is None else within(value / times, lod95 / times, signed)

    def speed(self, at: Somewhere, value: float, lod95: float) -> str:
        """A rate with its unit, and with its direction unless it is within its error bar."""
        if abs(value) <= lod95:
            return f"{self.rate(value, lod95)} {self.rate_unit}"
        return f"{self.rate(abs(value), lod95, False)} {self.rate_unit} {self.word(at, value)}"

    def limit(self, size: float, name: str, quantity: str = "change") -> str:
        """The limit of this `name` as it was given."""
        if quantity != "rate" or "rate_limits" not in self.summary:
            return f"{stated(1e3 * size)} mm"
        period = self.summary["rate_limits"][name]["period"]
        return f"{stated(1e3 * size / PERIODS[period])} mm a {period}"

    def finding(self, at: Quantified) -> str:
        """What was found and where."""
        value, lod95 = at["value_m"], at["lod95_m"]
        size = f"{within(abs(value), lod95)} mm"
        if at["quantity"] == "rate":
            what = f"a rate of {self.rate(abs(value), lod95, False)} {self.rate_unit} {self.word(at, value)}"
        else:
            what = {
                "change": f"{size} {self.word(at, value)}",
                "displacement": f"a displacement of {size}",
                "offset": f"a movement of the whole site, or of its control, by {size}, centred",
                "gap": f"a gap of {size} under the straightedge",
            }.get(at["quantity"], f"{size} {'divergence' if value > 0 else 'convergence'} of the {at['quantity']}")
        if at["quantity"] in ("width", "height") and at["chainage_m"] is not None:
            return f"{what} at chainage {coordinate(at['chainage_m'])}"
        return f"{what} {self.place(at)}"

    def volume(self, row: WithVolumes, kind: str, density: float = 1.0) -> str:
        """A row's fill, cut or net, in tonnes if it has a `density`. All end at one decimal, and add up as printed."""
        sizes, bars = ({key: density * x for key, x in each.items()} for each in sizes_and_bars(row))
        count = numbers.decimals_for(max(bars.values()), VOLUME_DECIMALS)
        fill, net = (round(sizes[each], count) for each in ("fill", "net"))
        return numbers.to_decimals({"fill": fill, "cut": max(fill - net, 0), "net": net}[kind], bars[kind], count)

    def state(self, row: Marked, key: Literal["limit_reached", "present_state", "state"] = "limit_reached") -> str:
        """For a table. One that the offset between the scans decides is marked."""
        if row.get("reached_by") and row[key] == row.get("present_state", row[key]):
            return f"{row[key]}, by {row['reached_by']}"
        marked = row.get("offset_decides") and row[key] in STATES[1:]
        return "within" if row[key] == "none" else f"{row[key]}{MARK * bool(marked)}"

    def offset_note(self, rows: Iterable[tuple[str, Marked]]) -> str:
        """Under a table with such a mark: the second figure of each of these named rows."""
        marked = [
            (name, x["against_rest_m"])
            for name, x in rows
            if x.get("offset_decides") and x["limit_reached"] in STATES[1:]
        ]
        sizes = [f"{name} reads {millimetres(rest, True)} mm" for name, rest in marked if rest is not None]
        bare = [name for name, rest in marked if rest is None]
        sizes += [f"no {self.noun} is confirmed on {listed(bare)}"] if bare else []
        return (
            f"† The offset between the scans decides this state. Against the stable part, {'; '.join(sizes)}."
            * bool(marked)
        )


def _sheet_of(at: Somewhere) -> str:
    return (at["sheet"] or "") if "sheet" in at else ""


def listed(names: Sequence[str], most: int = 6) -> str:
    """As in "a, b and c"."""
    names = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else list(names)
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def the(sheet: str) -> str:
    """The name of a sheet in a sentence: the ground, but wall 2."""
    return sheet if sheet[-1:].isdigit() else f"the {sheet}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
