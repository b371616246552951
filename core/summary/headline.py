"""What a result says first. The report's first page, the terminal and the list of jobs all print these statements."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..history.outlining import MOST_AREAS
from ..monitoring.limits import GRAVITY
from ..schema.account import AccountFigures
from ..schema.areas import AreaFigures
from ..schema.comparison import ComparisonSummary
from ..schema.courses import FollowedArea, MovingArea
from ..schema.series import SeriesSummary
from ..schema.tracking import ShiftFigures, TrackingSummary
from ..schema.unions import Judged, Somewhere
from . import limit_words
from .account import GONE, MAYBE_GONE
from .findings import closure_findings
from .numbers import MINUS, coordinate, decimals, figure, millimetres, percent, square_metres, stated, with_bar, within
from .registration_words import offset_sentences
from .rows import known
from .series_words import came_back, course_words, failure_sentences, time_sentences
from .terms import EARTHWORKS
from .wording import Wording, capital, listed, the

#: A part of an area that was not measured is mentioned from this share on.
GAP = 0.005


@dataclass(frozen=True)
class Statement:
    """One that `leads` is set in large type, and one that is `urgent` in red. `more` follows it in plain type."""

    text: str
    leads: bool = False
    urgent: bool = False
    more: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.more}".strip()


def headline(summary: Judged) -> list[Statement]:
    """That of any result: a failure, the limit state, the subject, and what else has moved."""
    limited, worst = limit_words.has_limits(summary), limit_words.present_place(summary)
    state = [Statement(limit_words.state_sentence(summary), True, summary["present_state"] == "alarm")] * limited
    subject, account = list(_subject(summary)), list(_account(summary))
    reached = [Statement(each) for each in limit_words.worst_sentences(summary)]
    cause = 1 + bool(reached and worst and worst["offset_decides"])
    statements = [Statement(each, True, True) for each in failure_sentences(summary)] if "epochs" in summary else []
    statements += (
        [*state, *reached[:cause], *subject, *reached[cause:], *account] if reached else [*account, *subject, *state]
    )
    found = list(
        _series(summary) if "epochs" in summary else _tracking(summary) if "bodies" in summary else _pair(summary)
    )
    leads = not any(each.leads for each in statements)
    statements += [Statement(found[0], leads, more=" ".join(found[1:2]))] if found else []
    statements += [Statement(each) for each in found[2:]]
    rest = [*_form(summary), *limit_words.doubt_sentences(summary), *limit_words.dismissed_sentences(summary)]
    if new := sum(each["area_m2"] for each in summary["new_surface"] if not each["dismissed"]):
        rest.append(f"The later scan shows {figure(new)} m² that the earlier does not. That is not measured.")
    return statements + [Statement(each) for each in rest]


def _subject(summary: Judged) -> Iterator[Statement]:
    if summary["subject"] == "tunnel":
        yield from _convergence(summary)
    elif summary["subject"] == "stockpiles" and "piles" in summary:
        yield from _piles(summary)
    elif summary["subject"] in EARTHWORKS and "bodies" not in summary:
        yield from _earthworks(summary)


def _earthworks(summary: ComparisonSummary | SeriesSummary) -> Iterator[Statement]:
    """The volumes are those of the client's area if just one was measured, and otherwise those of the site."""
    named: Sequence[AreaFigures] = summary["named_areas"]
    words, areas = Wording(summary), [each for each in named if each["net_volume_m3"] is not None]
    area = areas[0] if len(areas) == 1 else None
    row = area or (summary["epochs"][-1] if "epochs" in summary else summary)
    fill, cut, net = (words.volume(row, each) for each in ("fill", "cut", "net"))
    way, net = "cut" if known(row["net_volume_m3"]) < 0 else "fill", net.removeprefix(MINUS)
    where = f"Inside {area['name']}, the" if area else "The"
    yield Statement(f"{where} fill is {fill} m³ and the cut {cut} m³, so the net {way} is {net} m³.", True)
    if density := row.get("density_t_per_m3"):
        yield Statement(f"At {stated(density)} t/m³, the net mass is {words.volume(row, 'net', density)} t.")
    if area and area["measured_share"] < 1 - GAP:
        yield Statement(f"Of that area, {percent(1 - area['measured_share'])} was not measured, and adds nothing.")


def _convergence(summary: Judged) -> Iterator[Statement]:
    """It leads, unless something else has reached a limit and it has not."""
    spans = sorted(closure_findings(summary["closure"]), key=lambda each: each["value_m"])
    elsewhere = bool(limit_words.present_place(summary))
    if not spans:
        yield Statement("No convergence of the width or of the height is confirmed.", not elsewhere)
    for k, at in enumerate(spans):
        verb, state = "converged" if at["value_m"] < 0 else "diverged", at["limit_reached"]
        size, chainage = within(abs(at["value_m"]), at["lod95_m"]), coordinate(known(at["chainage_m"]))
        limit = (
            f", which reaches the {state} limit" * (state != "none")
            + " through the offset between the scans" * at["offset_decides"]
        )
        if state == "none" and abs(at["value_m"]) + at["lod95_m"] < (at["limit_m"] or 0):
            limit = ", which is within the limits"
        leads = not k and (state != "none" or not elsewhere)
        yield Statement(f"The {at['quantity']} has {verb} by up to {size} mm, at chainage {chainage}{limit}.", leads)


def _piles(summary: ComparisonSummary) -> Iterator[Statement]:
    rows, whole = summary["named_areas"], known(summary["piles"])
    piles = [each for each in rows if each["net_volume_m3"] is not None]
    subject = f"{capital(piles[0]['name'])} holds" if len(piles) == 1 else f"The {len(piles)} piles hold"
    mass = (
        f", or {with_bar(whole['tonnes'], known(whole['tonnes_lod95']), False)} t"
        if whole["tonnes"] is not None
        else ""
    )
    volume = with_bar(whole["volume_m3"], whole["volume_lod95_m3"], False)
    yield Statement(f"{subject} {volume} m³{mass}{' in all' * (len(piles) > 1)}.", True)
    for each in (each for each in piles if each["measured_share"] < 1 - GAP):
        bridged = (
            f" Bridged by triangles, it would add about {figure(gap, 2)} m³."
            if (gap := each.get("gap_volume_m3"))
            else ""
        )
        yield Statement(
            f"Of {each['name']}, {percent(1 - each['measured_share'])} was not scanned and is not counted.{bridged}"
        )
    if lacking := [each["name"] for each in rows if each["net_volume_m3"] is None]:
        yield Statement(f"The scan shows too little of {listed(lacking)} to give a volume.", True)


def account_sentences(summary: AccountFigures) -> list[str]:
    """What a reader must hear before any verdict: a sentence for the missing surface, and one for each displacement."""
    sentences = []
    for state, verb in ((GONE, "is gone"), (MAYBE_GONE, "is gone or was not scanned")):
        if rows := [each for each in summary["missing"] if each["state"] == state and not each["dismissed"]]:
            names = ", ".join([*dict.fromkeys(each["sheet"] or "other surfaces" for each in rows)][:4])
            places = f", in {len(rows)} places" * (len(rows) > 1)
            sentences.append(f"Of {names}, {figure(sum(each['area_m2'] for each in rows))} m² {verb}{places}.")
    for each in [each for each in summary["displaced"] if not each["dismissed"]][:3]:
        what, size = "An object" if each["portable"] else "A part of the structure", size_in_words(each["size_m"])
        way = f" to the {each['towards']}" if each["towards"] else ""
        turn = f", and turned by {decimals(abs(each['turn_deg']), 0)}°" * (abs(each["turn_deg"]) > 5)
        length = with_bar(each["length_m"], each["length_lod95_m"], False, 2)
        sentences.append(f"{what} of {size} was displaced by {length} m{way}{turn}.")
    return sentences


def size_in_words(size: Sequence[float]) -> str:
    return " × ".join(decimals(side, 1) for side in size) + " m"


def _account(summary: Judged) -> Iterator[Statement]:
    words = Wording(summary)
    for each in account_sentences(summary):
        yield Statement(each, not (summary["moved"] and each.startswith("An object")))
    if missing := [each for each in summary["missing"] if not each["dismissed"]]:
        which = "The missing surface" if len(missing) == 1 else "The largest missing part"
        unsure = " The scans cannot tell a collapse from a gap in the survey there, so the place should be inspected."
        yield Statement(
            f"{which} lies at {words.centre(missing[0])}.{unsure * any(x['state'] != GONE for x in missing)}"
        )


def _unmoved(summary: Judged) -> list[str]:
    """It never claims more than was measured."""
    words, share = Wording(summary), percent(summary["measured_share"])
    if summary["verdict"] == "offset":
        first, *rest = offset_sentences(summary)
        return [first, " ".join(rest)]
    if summary["dismissed"]:
        return [
            f"Apart from what the surveyor has dismissed, the {share} of the scan that was measured shows no "
            f"{words.noun}."
        ]
    if summary["missing"] or summary["displaced"]:
        return [f"The {share} of the scan that could be measured shows no {words.noun}."]
    area = figure(summary["measured_area_m2"])
    return [
        f"No {words.noun} was detected.",
        f"That speaks for the {share} of the scan that was measured, or {area} m².",
    ]


def _pair(summary: ComparisonSummary) -> Iterator[str]:
    words, worst = Wording(summary), limit_words.present_place(summary)
    zones, dug = [each for each in summary["zones"] if not each["dismissed"]], summary["subject"] in EARTHWORKS
    if summary["subject"] == "stockpiles":
        return
    if not zones:
        yield from _unmoved(summary)
        return
    names = [each["name"] for each in summary["sheets"] if any(x["sheet"] == each["name"] for x in zones)]
    verbs = (
        ("deviates from the reference", "deviate from the reference")
        if summary["reference"]
        else ("has moved", "have moved")
    )
    who = (
        "The surface"
        if summary["frame"] != "site"
        else f"Of {len(summary['sheets'])} measured surfaces, {listed([*map(the, names)])}"
    )
    who = capital(the(names[0])) if summary["frame"] == "site" and len(summary["sheets"]) == 1 else who
    if not dug:
        yield f"{who} {verbs[len(names) > 1]}."
    peak = max((each for each in zones if not each["masked"]), key=lambda each: abs(each["peak_m"]), default=None)
    sentences = []
    if peak and not (worst and worst["quantity"] == "change" and abs(worst["value_m"]) >= abs(peak["peak_m"])):
        what = "deviation" if summary["reference"] else "change"
        amount = words.amount(peak, peak["peak_m"], peak["peak_lod95_m"])
        sentences.append(f"The largest {what} is {amount} {words.place(peak)}.")
    if summary["peak_rate_m_per_year"] and not summary["reference"] and summary["subject"] == "structure":
        rate = words.rate(abs(summary["peak_rate_m_per_year"]), summary["peak_rate_lod95_m_per_year"], False)
        sentences.append(f"Spread evenly over the interval, the largest change would be {rate} {words.rate_unit}.")
    count, area = len(zones), square_metres(sum(each["area_m2"] for each in zones))
    kind = f"of confirmed {'deviation' if summary['reference'] else 'change'}"
    cover = f"One zone {kind} covers" if count == 1 else f"In all, {figure(count, 1)} zones {kind} cover"
    yield " ".join([*sentences, f"{cover} {area} m² of the {figure(summary['measured_area_m2'])} m² measured."])
    hidden = max((each for each in zones if each["masked"]), key=lambda each: abs(each["against_rest_m"]), default=None)
    told = hidden and worst and worst["offset_decides"] and worst["value_m"] == hidden["peak_m"]
    if (
        hidden
        and not told
        and max(abs(hidden["against_rest_m"]), abs(hidden["peak_m"])) > abs(summary["peak_deformation_m"])
    ):
        size, way = millimetres(abs(hidden["against_rest_m"])), words.word(hidden, hidden["against_rest_m"])
        yield (
            f"Zone {hidden['zone']} has moved {size} mm {way} against the stable part, {words.place(hidden)}. As the "
            f"scans are registered it reads {within(hidden['peak_m'], hidden['peak_lod95_m'], True)} mm, since the "
            "error of the registration is about as large."
        )


def _form(summary: Judged) -> Iterator[str]:
    words, form = Wording(summary), summary["reference"]
    if not form or "tilt_kind" not in form:
        return
    tilt = f"{with_bar(form['tilt_mm_per_m'], form['tilt_lod95_mm_per_m'], False, 2)} mm/m"
    if form["tilt_mm_per_m"] > form["tilt_lod95_mm_per_m"]:
        bearing = with_bar(form["tilt_bearing_deg"], form["tilt_bearing_lod95_deg"], False, 0)
        tilt += f" to the {form['tilt_towards']} (bearing {bearing}°)"
    if "radius_m" in form:
        yield (
            f"The radius is {within(form['radius_m'], form['radius_lod95_m'])} mm. The axis has a {form['tilt_kind']} "
            f"of {tilt}."
        )
    else:
        what = listed([*map(the, form["sheets"])]) if summary["frame"] == "site" else "the surface"
        yield f"As a whole, {what} has a {form['tilt_kind']} of {tilt}."
    if ring := max(form.get("rings", ()), key=lambda each: each["out_of_roundness_m"], default=None):
        size = within(ring["out_of_roundness_m"], ring["out_of_roundness_lod95_m"])
        yield f"It is out of round by up to {size} mm, in the ring about {words.centre(ring)}."
    if gap := form.get("straightedge"):
        size = within(gap["value_m"], gap["lod95_m"])
        yield f"The largest gap under a straightedge of {stated(gap['length_m'])} m is {size} mm, {words.place(gap)}."


def _tracking(summary: TrackingSummary) -> Iterator[str]:
    words, count = Wording(summary), len(summary["bodies"])
    if not (summary["peak"] or any(each["moved"] for each in summary["sheets"])) or (
        summary["dismissed"] and not summary["peak"]
    ):
        yield from _unmoved(summary)
        return
    rigid = "One part has moved as a rigid body." if count == 1 else f"{count} parts have moved as rigid bodies."
    yield rigid if count else "The surface has moved, and no part of it as a rigid body."
    for body in summary["bodies"][:4]:
        size = with_bar(body["tilt_mm_per_m"], body["tilt_lod95_mm_per_m"], False, 2)
        leans = body["tilt_mm_per_m"] > body["tilt_lod95_mm_per_m"]
        lean = f"leans {size} mm/m to the {body['tilt_towards']}" if leans else "has no detectable lean"
        yield (
            f"Body {body['body']} ({listed(body['sheets'])}; {figure(body['area_m2'])} m²) {lean}. Its centre "
            f"{_shifted(body)}."
        )
    if peak := summary["peak"]:
        yield f"The place that moved most lies {words.place(peak)}. It {_shifted(peak)}."
    if summary["worn_area_m2"] > 0.001 * summary["measured_area_m2"]:
        yield (
            f"On {figure(summary['worn_area_m2'])} m², the surface has changed in a sharp step. It may have sunk or "
            "risen there, or material may have come or gone. Only the change at right angles to it is known."
        )


def _shifted(at: ShiftFigures) -> str:
    level, bar, rise, rise_bar = at["horizontal_m"], at["horizontal_lod95_m"], at["shift_m"][2], at["shift_lod95_m"][2]
    plan = f"shifted {within(level, bar)} mm to the {at['towards']}"
    plan = plan if level > bar else f"did not shift in plan by more than {figure(1e3 * (level + bar), 2)} mm"
    if abs(rise) > rise_bar:
        return f"{plan}, and {'rose' if rise > 0 else 'settled'} {within(abs(rise), rise_bar)} mm"
    return f"{plan}, and its change of level, {within(rise, rise_bar, True)} mm, is within its error bar"


def leading_area(summary: SeriesSummary) -> MovingArea | FollowedArea | None:
    """The area of a series that the headline is about: the worst, under the client's name for it if it has one."""
    first = next((each for each in summary["areas"] if not each["dismissed"]), None)
    named = next((each for each in summary["named_areas"] if first and each["name"] == first["named_area"]), None)
    if not (first and named and named["behaviour"] != "none" and named["x"] is not None):
        return first
    return named if GRAVITY.index(named["present_state"]) >= GRAVITY.index(first["present_state"]) else first


def _speed(words: Wording, at: Somewhere, rate: float | None, lod95: float | None) -> str:
    return "" if rate is None or lod95 is None else words.speed(at, rate, lod95)


def _series(summary: SeriesSummary) -> Iterator[str]:
    words, worst = Wording(summary), limit_words.present_place(summary)
    test, lead, events = summary["load_test"], leading_area(summary), summary["events"]
    count = sum(not each["dismissed"] for each in summary["areas"])
    if test and lead:
        recovered = "" if test["recovery"] is None else f", and has recovered {decimals(100 * test['recovery'], 0)} %"
        yield f"The surface has deflected{recovered}."
    elif lead:
        name = (
            "Area 1"
            if len(summary["areas"]) > 1
            else capital(the(known(lead["sheet"])))
            if summary["frame"] == "site"
            else "The surface"
        )
        yield f"{lead['name'] if 'name' in lead else name} {course_words(lead)}."
        sentences = []
        if not (worst and worst["value_m"] == lead["peak_m"]):
            peak = known(lead["peak_m"]), known(lead["peak_lod95_m"])
            now = lead["date"] == summary["epochs"][-1]["date"]
            start = "Its peak is now" if now else f"When it was last seen, on {lead['date']}, its peak was"
            sentences.append(f"{start} {words.amount(lead, *peak)} {words.place(lead)}.")
        if came_back(lead):
            largest = known(lead["largest_m"]), known(lead["largest_lod95_m"])
            sentences.append(f"At most it was {words.amount(lead, *largest)}.")
        mean = _speed(words, lead, lead["peak_rate_m_per_year"], lead["peak_rate_lod95_m_per_year"])
        latest = _speed(words, lead, lead["latest_rate_m_per_year"], lead["latest_rate_lod95_m_per_year"])
        if lead["reversible_range_m"] and mean:
            sentences.append(f"Its irreversible rate is up to {mean}.")
        elif latest and summary["subject"] not in EARTHWORKS:
            sentences.append(f"Its largest rate since the previous survey is {latest}.")
            if mean and len(summary["epochs"]) > 2:
                sentences.append(f"Averaged over all surveys, it is {mean}.")
        if count > 1:
            sentences.append(
                f"{'In all,' if len(summary['areas']) < MOST_AREAS else 'At least'} {count} areas have moved."
            )
        yield from filter(None, [" ".join(sentences)])
    elif summary["verdict"] == "offset" or not (events["losses"] or events["gains"]):
        yield from _unmoved(summary)
    yield from time_sentences(summary)
