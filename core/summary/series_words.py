"""What a series has found, in the sentences that the report and the terminal share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Union

from ..schema.courses import FollowedArea, MovingArea, OffsetCourse
from ..schema.series import EventFigures, LoadFigures, SeriesSummary
from .numbers import decimals, figure, millimetres, with_bar, within
from .registration_words import is_unregistered
from .rows import known
from .wording import Wording

#: Anything that has a course in time.
Moving = Union[MovingArea, FollowedArea, OffsetCourse]
#: Loads that widen the interval of a rate so many times get a sentence.
WIDENED = 1.5
_COURSES = {
    "steady": "is moving steadily",
    "accelerating": "is accelerating",
    "slowing": "is moving, but slowing down",
    "irregular": "is moving irregularly",
    "reversible": "moves to and fro, with no lasting movement detected",
    "none": "shows no movement",
}


def came_back(area: MovingArea | FollowedArea) -> bool:
    """Whether an area that follows no simple course has undone more than half of its largest movement."""
    largest = area["largest_m"] or 0.0
    return bool(area["behaviour"] == "irregular" and largest and (area["peak_m"] or 0.0) / largest < 0.5)


def course_name(area: MovingArea | FollowedArea) -> str:
    """For a table."""
    return "out and back" if came_back(area) else area["behaviour"]


def course_words(area: Moving) -> str:
    if "peak_m" in area and came_back(area):
        return "has moved one way and come back"
    if area["behaviour"] != "step":
        swings = area.get("reversible_range_m") and area["behaviour"] != "reversible"
        return _COURSES[area["behaviour"]] + " beneath a reversible movement" * bool(swings)
    verb = f"{'lost' if area['peak_m'] < 0 else 'gained'} material" if "scar" in area and area["scar"] else "moved"
    steps = "one step," if area["steps"] == 1 else f"{area['steps']} steps, the largest"
    return f"{verb} in {steps} between {' and '.join(known(area['step_between']))}"


def failure_sentence(area: Moving, name: str) -> str:
    """Empty where there is no forecast."""
    forecast = area["forecast"]
    if forecast["failure"]:
        return (
            f"If its acceleration goes on, {name} extrapolates to failure on {forecast['failure']} "
            f"(95 % interval {forecast['earliest']} to {forecast['latest']})."
        )
    return (
        f"Though {name} accelerates, the surveys do not yet give a date of failure. "
        f"Extrapolated, they give none before {forecast['earliest']}."
    ) * bool(forecast["earliest"])


def alarm_sentence(area: MovingArea | FollowedArea, name: str) -> str:
    forecast = area["forecast"]
    latest = f"to {forecast['alarm_latest']}" if forecast["alarm_latest"] else "or later"
    return (
        f"If its course goes on, {name} reaches the alarm limit on {forecast['alarm']} "
        f"(95 % interval {forecast['alarm_earliest']} {latest})."
    ) * bool(forecast["alarm"])


def failure_sentences(summary: SeriesSummary) -> list[str]:
    """These come before anything else."""
    named: list[tuple[Moving, str]] = [(x, f"area {x['area']}") for x in summary["areas"] if not x["dismissed"]]
    named += [(each, "the site as a whole") for each in [summary["series_datum"]["offsets"]] if each]
    return [failure_sentence(*each) for each in named if each[0]["forecast"]["failure"]]


def time_sentences(summary: SeriesSummary) -> list[str]:
    """The other findings, the gravest first."""
    kept = [each for each in summary["areas"] if not each["dismissed"]]
    areas = [each for each in kept if not each["forecast"]["failure"]]
    soonest = min(kept, key=lambda each: each["forecast"]["alarm"] or "9", default=None)
    sentences = [
        *_load_test(summary),
        *(failure_sentence(each, f"area {each['area']}") for each in areas),
        alarm_sentence(soonest, f"area {soonest['area']}") if soonest else "",
        *_unexpected(summary),
        *_events(summary["events"]),
        *_offsets(summary),
        *_loads(summary["loads"] if not summary["load_test"] else None),
    ]
    return [each for each in sentences if each]


def _load_test(summary: SeriesSummary) -> Iterator[str]:
    if test := summary["load_test"]:
        size, where = within(test["largest_m"], test["largest_lod95_m"], True), Wording(summary).place(test)
        yield f"The largest deflection is {size} mm, at stage {test['fullest_stage']}, {where}."
        if test["recovery"] is not None:
            last, share = (
                test["stages"][-1],
                with_bar(100 * test["recovery"], 100 * known(test["recovery_lod95"]), False),
            )
            left = within(known(last["deflection_m"]), known(last["deflection_lod95_m"]), True)
            yield f"At the last stage {left} mm is left there, which is a recovery of {share} %."


def _unexpected(summary: SeriesSummary) -> Iterator[str]:
    last = summary["epochs"][-1]["date"]
    unseen = [each for each in summary["areas"] if each["date"] != last]
    unforeseen = [x for x in summary["areas"] if x["date"] == last and not (x["last_epoch"] or x["dismissed"])]
    if places := summary["unexpected_places"]:
        first, more = places[0], len(places) - 1
        size = within(first["observed_m"] - first["expected_m"], first["lod95_m"], True)
        others = f" So {'does one other place' if more == 1 else f'do {more} other places'}." * bool(more)
        yield (
            f"The last survey is not as expected. On {figure(first['area_m2'])} m², {Wording(summary).place(first)}, "
            f"it departs by a mean of {size} mm from what the earlier ones predict.{others}"
        )
    elif summary["unexpected"] is False and unforeseen:
        yield f"Too few of the earlier surveys show {_numbered(unforeseen)} to predict the last one there."
    elif summary["unexpected"] is False and not unseen:
        chosen = {x["term"] for area in summary["areas"] for x in area["terms"] if x["chosen"]}
        given = f"its date{' and loads' * bool(summary['loads'] and chosen & {*summary['loads']['names']})}"
        yield f"What the last survey shows is as the earlier ones predict for {given}."
    if unseen:
        yield f"The last survey shows little or nothing of {_numbered(unseen)}."


def _numbered(areas: list[MovingArea]) -> str:
    return f"area{'s' * (len(areas) > 1)} {', '.join(str(each['area']) for each in areas)}"


def _events(events: EventFigures) -> Iterator[str]:
    kinds = (events["losses"], events["lost_m3"], "lost"), (events["gains"], events["gained_m3"], "gained")
    for count, volume, verb in kinds:
        if count:
            times = "one event" if count == 1 else f"{figure(count, 1)} events"
            yield f"{figure(volume, 2)} m³ of material was {verb}, in {times}."


def _offsets(summary: SeriesSummary) -> Iterator[str]:
    offsets, epochs = summary["series_datum"]["offsets"], summary["epochs"]
    if offsets and offsets["behaviour"] != "none" and not is_unregistered(summary["datum"]):
        size, steady = offsets["size_m"] or offsets["largest_m"], offsets["behaviour"] == "steady"
        rate = (words := Wording(summary)).rate(offsets["rate_m_per_year"], offsets["rate_lod95_m_per_year"])
        trend = f", or {rate} {words.rate_unit}" * (steady and not summary["load_test"])
        yield (
            f"Against the registration, the stable part as a whole {course_words(offsets)}: by up to "
            f"{millimetres(size)} mm"
            f"{trend}. Either the whole site or its control is moving. "
            f"That is {'included in' if offsets['in_values'] else 'taken out of'} the other figures."
        )
    if dates := [each["date"] for each in epochs if each["flagged"]]:
        many, named = len(dates) > 1, ", ".join(dates[:5]) + " and others" * (len(dates) > 5)
        subject = f"surveys of {named} each disagree" if many else f"survey of {named} disagrees"
        yield (
            f"The {subject} as a whole with the others, by more than a registration is usually off. "
            "That does not count in the trend."
            + " Only a further survey can show whether the whole site has moved."
            * epochs[-1]["flagged"]
        )


def _loads(loads: LoadFigures | None) -> Iterator[str]:
    reasons = {
        "time": "changes in step with time, so the scans cannot tell its effect from a lasting movement. All of that "
        "is counted in the rate, whose error bar is widened to reach zero",
        "loads": "changes in step with the other loads, so their terms stand for it too",
        "constant": "is the same at every survey, so it explains nothing",
    }
    for name, reason in loads["left_out"].items() if loads else ():
        yield f"The load '{name}' {reasons[reason]}."
    if loads and loads["widening"] > WIDENED:
        yield (
            "The loads are hard to tell from time, which makes the error bar of the irreversible rate "
            f"{decimals(loads['widening'], 1)} times as wide."
        )
