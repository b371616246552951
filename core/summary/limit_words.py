"""How a result stands against its limits, in sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..monitoring.judgement import NEAR_A_LIMIT, SHIFTED, UNMEASURED, WIDE_BARS
from ..monitoring.limits import INCONCLUSIVE, NOT_MEASURED, STATES
from ..schema.findings import DismissedFinding, Finding, LimitExtent, SheetStanding
from ..schema.series import DismissedArea
from ..schema.unions import AnyArea, Judged, Summary
from .limits import MISSING
from .numbers import figure, millimetres, square_metres
from .rows import known
from .wording import Wording, listed

#: So many findings that were dismissed, or that lie near a limit, get a sentence.
NAMED = 3
_DOUBTS = {
    NOT_MEASURED: "{} could not be measured",
    UNMEASURED: "less than half of {} was measured",
    WIDE_BARS: "the error bars are too wide to rule out a limit on {}",
    NEAR_A_LIMIT: "{} may have reached a limit",
    SHIFTED: "if the shift of the whole site is a real movement, it reaches a limit on {}",
    MISSING: "a part of {} is missing from the later scan",
}


def has_limits(summary: Judged) -> bool:
    return bool(summary["limits"] or summary.get("rate_limits"))


def limit_rows(summary: Judged) -> Iterator[tuple[str, str, LimitExtent, bool]]:
    """The quantity, the name and the figures of each limit, and whether it is reached now."""
    if "rate_limits" in summary:
        yield from (("change", name, row, row["reached_now"]) for name, row in summary["limits"].items())
        yield from (("rate", name, row, row["reached"]) for name, row in summary["rate_limits"].items())
    else:
        yield from (("change", name, row, row["reached"]) for name, row in summary["limits"].items())


def stated_limits(summary: Judged) -> str:
    """All limits as they were given."""
    return ", ".join(
        f"{name} {Wording(summary).limit(row['limit_m'], name, quantity) if row['limit_m'] else 'by area'}"
        for quantity, name, row, _ in limit_rows(summary)
    )


def _worst_now(summary: Judged) -> Finding | None:
    return summary["present_place"] if "present_place" in summary else summary["worst_place"]


def present_place(summary: Judged) -> Finding | None:
    """The worst place now, if it reaches a limit."""
    place = _worst_now(summary)
    return place if place and place["limit_reached"] != "none" else None


def present_state(area: AnyArea) -> str:
    """Only in a series does that of one of the client's areas differ from the limit that it has reached."""
    return area["present_state"] if "present_state" in area else area["limit_reached"]


def state_sentence(summary: Judged) -> str:
    words, at = Wording(summary), present_place(summary)
    when = (
        f" in the survey of {summary['epochs'][-1]['date']}" if "epochs" in summary and not summary["load_test"] else ""
    )
    if at:
        limit, where = words.limit(known(at["limit_m"]), at["limit_reached"], at["quantity"]), at["named_area"]
        return (
            f"{at['limit_reached'].capitalize()}: the limit of {limit} is reached{f' in {where}' * bool(where)}{when}."
        )
    if summary["present_state"] == INCONCLUSIVE:
        return f"Inconclusive: no limit is shown to be reached{when}, but one cannot be ruled out."
    return f"No limit is reached{when}."


def worst_sentences(summary: Judged) -> Iterator[str]:
    """The worst place, and those of other surfaces that reach a limit."""
    words, at = Wording(summary), present_place(summary)
    if not at:
        return
    zones = summary["zones"] if "zones" in summary else []
    zone = next((x for x in zones if (x["sheet"], x["x"], x["z"]) == (at["sheet"], at["x"], at["z"])), None)
    extent = (
        f" It is the peak of zone {zone['zone']}, which covers {square_metres(zone['area_m2'])} m²." if zone else ""
    )
    yield f"The worst is {words.finding(at)}.{extent}"
    if at["offset_decides"]:
        yield (
            "That figure includes an offset between the scans, which may be an error of the survey, and which decides "
            "this state. "
            f"{_against_rest(words, at)}"
        )
    sheets: Sequence[SheetStanding] = [] if "epochs" in summary else summary["sheets"]
    others = [known(x["worst_place"]) for x in sheets if x["limit_reached"] in STATES[1:]]
    others = [x for x in others if x["sheet"] != at["sheet"] and x["against_rest_m"] is not None]
    for each in sorted(others, key=lambda x: (x["limit_reached"] != "alarm", -abs(x["value_m"])))[: NAMED - 1]:
        rest = (
            " That includes an offset between the scans, which may be an error of the survey. "
            f"{_against_rest(words, each)}"
            if each["offset_decides"]
            else ""
        )
        also = " also" * (each["limit_reached"] == at["limit_reached"])
        yield f"The {each['limit_reached']} limit is{also} reached by {words.finding(each)}.{rest}"


def _against_rest(words: Wording, at: Finding) -> str:
    """The second figure of a place whose state the offset decides."""
    if (rest := at["against_rest_m"]) is None:
        return f"Against the stable part of the site, no {words.noun} is confirmed there."
    size = (
        f"{words.rate(abs(rest), None, False)} {words.rate_unit}"
        if at["quantity"] == "rate"
        else f"{millimetres(abs(rest))} mm"
    )
    way = f" {words.word(at, rest)}" * (at["quantity"] != "displacement")
    verb = "reaches" if abs(rest) >= known(at["limit_m"]) else "is below"
    return f"Against the stable part of the site it is {size}{way}, which {verb} that limit."


def doubt_sentences(summary: Judged) -> Iterator[str]:
    """Every place that is inconclusive is named, also if a limit is reached elsewhere."""
    words, doubts = Wording(summary), summary["inconclusive"]
    for at in [each["finding"] for each in doubts if each["finding"]][:NAMED]:
        yield f"One finding may have reached a limit, which lies within its error bar: {words.finding(at)}."
    for is_rate in (False, True):
        own = [x for x in doubts if not x["finding"] and (x["quantity"] == "rate") == is_rate]
        names = {reason: list(dict.fromkeys(x["name"] for x in own if x["reason"] == reason)) for reason in _DOUBTS}
        if clauses := [_DOUBTS[reason].format(listed(each)) for reason, each in names.items() if each]:
            yield f"The {'rate' if is_rate else 'result'} is inconclusive in places: {'; '.join(clauses)}."


def dismissed_sentences(summary: Judged) -> Iterator[str]:
    """The report has a table of them all."""
    words, rows = Wording(summary), dismissed_rows(summary)
    for what, reason in rows[:NAMED]:
        yield f"The surveyor has dismissed {what}. The reason is: {reason.rstrip('.')}."
    if len(rows) > NAMED:
        yield f"In all, {len(rows)} findings of {words.noun} were dismissed."


def dismissed_rows(summary: Judged) -> list[tuple[str, str]]:
    """What each dismissed finding is, and the reason."""
    words = Wording(summary)
    dismissed: Sequence[DismissedFinding | DismissedArea] = summary["dismissed"]
    rows = [(words.finding(each), each["reason"]) for each in dismissed]
    rows += [
        (f"{figure(x['area_m2'])} m² of missing surface {words.place(x)}", x["dismissed"]) for x in summary["missing"]
    ]
    rows += [
        (f"a displacement of {figure(x['length_m'], 2)} m {words.place(x)}", x["dismissed"])
        for x in summary["displaced"]
    ]
    return [each for each in rows if each[1]]


def past_sentences(summary: Judged) -> Iterator[str]:
    """The limits that earlier surveys reached and the last does not."""
    words = Wording(summary)
    for each in summary["past_exceedances"][:2] if "past_exceedances" in summary else ():
        at, count = each["worst_place"], each["surveys"]
        when = f"on {each['first']}" if count == 1 else f"in {count} surveys from {each['first']} to {each['last']}"
        worst = f" The worst was {words.finding(at)}" + f", on {at['date']}" * (count > 1) + "."
        yield f"The {each['limit']} limit was reached {when}.{worst * (at['limit_reached'] == each['limit'])}"


def limit_lines(summary: Judged) -> Iterator[str]:
    """One for each limit, with the area on which it is reached now."""
    words, now = Wording(summary), _worst_now(summary)
    worst: dict[str, Finding | None] = {
        "change": now if now and now["quantity"] != "rate" else None,
        "rate": summary["fastest_place"] if "fastest_place" in summary else None,
    }
    for quantity, name, row, reached in limit_rows(summary):
        size = f"of {words.limit(row['limit_m'], name, quantity)}" if row["limit_m"] else "of the named areas"
        start = f"The {name} limit {size}" + ", or an area's own," * bool(row["limit_m"] and row["by_area"])
        since = summary["limits"][name]["first_reached"] if "epochs" in summary and quantity == "change" else None
        first = f" It was first reached on {since}." * bool(reached and since)
        if row["area_m2"]:
            sure = f"{square_metres(row['certain_area_m2'])} m² of that" if row["certain_area_m2"] else "none of that"
            yield (
                f"{start} is reached on {square_metres(row['area_m2'])} m², and on {sure} with 95 % confidence.{first}"
            )
        elif reached:
            yield f"{start} is reached, although no single place has changed so much.{first}"
        elif _spans(worst[quantity], row["limit_m"]):
            yield f"{start} is not reached, but lies within the error bar of the worst place."
        elif row["possible_area_m2"]:
            area = square_metres(row["possible_area_m2"])
            yield f"{start} is not reached, except that on {area} m² the readings are too uncertain to tell."
        else:
            yield f"{start} is not reached."


def _spans(place: Finding | None, limit: float | None) -> bool:
    return bool(
        place and limit and place["against_rest_m"] is not None and abs(place["value_m"]) + place["lod95_m"] >= limit
    )


def annex_sentence(summary: Summary) -> str:
    """The state of monitoring points or sections on a page of their own; empty if they are within their limits."""
    state = summary["present_state"] if "present_state" in summary else "none"
    points = summary["points"] if "measured_points" in summary else []
    names = [x["name"] for x in points if x.get("present_state", x["limit_reached"]) == state]
    where = f" at {listed(names)}" if names else ""
    if state == INCONCLUSIVE:
        return f"Inconclusive: no limit is shown to be reached, but one cannot be ruled out{where}."
    return f"The {state} limit is reached{where}." if state in ("warning", "alarm") else ""
