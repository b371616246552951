"""A result in a few lines of plain text, for the terminal and the Processing log."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..monitoring.convergence import FINDING
from ..monitoring.judgement import WIDE_BARS
from ..schema.findings import PeakState
from ..schema.registration import FoundDatum
from ..schema.unions import AnyArea, Judged, Summary
from . import limit_words
from .headline import headline, size_in_words
from .jobs import Outcome
from .numbers import coordinate, figure, in_ascii, millimetres, percent, stated, with_bar, within
from .registration_words import aligned_clause, datum_sentence, offset_advice
from .rows import known
from .series_words import course_name
from .sheet_words import has_moved, listed_sheets
from .terms import EARTHWORKS
from .wording import Wording

#: So many sheets, areas and objects are named; the summary has all.
LISTED = 12


def verdict(summary: Summary) -> Iterator[str]:
    """The lines for the summary of any result. Where its report has a headline, they begin with that."""
    parts = [_result(summary)] if "inconclusive" in summary else []
    notes = (f"Note: {each}" for each in summary["notes"])
    return (in_ascii(line) for part in (*parts, _surfaces(summary), _annexes(summary), notes) for line in part)


def job_lines(outcome: Outcome) -> list[str]:
    lines = [f"{outcome.name}: {outcome.state.upper()}", *(f"  {x}" for x in (*outcome.sentences, *outcome.changes))]
    return [in_ascii(each) for each in lines]


def _result(summary: Judged) -> Iterator[str]:
    words, datum = Wording(summary), summary["datum"]
    yield from map(str, headline(summary))
    yield from (f"Earlier: {each}" for each in limit_words.past_sentences(summary))
    yield from offset_advice(summary) if summary["verdict"] == "offset" else ()
    wide = any(each["reason"] == WIDE_BARS and each["decides"] for each in summary["inconclusive"])
    if wide and datum.get("stable_share") and not (datum["aligned"] or "epochs" in summary):
        yield "Aligning the scans would narrow the error bars."
    for quantity, name, _, reached in limit_words.limit_rows(summary):
        doubted = any(
            x["decides"] and (x["quantity"] == "rate") == (quantity == "rate") for x in summary["inconclusive"]
        )
        state = "REACHED" if reached else "not shown to be reached" if doubted else "not reached"
        yield f"The {name} limit{' on the rate' * (quantity == 'rate')} is {state}."
    if "epochs" in summary:
        for area in summary["areas"][:3]:
            size = within(area["peak_m"], area["peak_lod95_m"], True)
            when = "now" if area["date"] == summary["epochs"][-1]["date"] else area["date"]
            yield f"  Area {area['area']}: {course_name(area)}; {size} mm by {when}, {words.place(area)}."
    areas: Sequence[AnyArea] = summary["named_areas"]
    yield from (_named_area(summary, each) for each in areas[:LISTED])
    yield from _account(summary)
    if "zones" in summary:
        yield (
            f"Median {millimetres(summary['median_deformation_m'], True)} mm, median lod95 "
            f"{millimetres(summary['median_lod95_m'])} mm; {percent(summary['significant_share'], 1)} of "
            f"{figure(summary['measured_area_m2'])} m² is significant; net volume {words.volume(summary, 'net')} m³."
        )
        used = summary["earlier"].get("selection") or summary["later"]["selection"]
        yield f"Used: {used}; {percent(summary['measured_share'])} lie on measured cells."
    if "epochs" in summary:
        if not summary["load_test"]:
            median, bar = known(summary["median_rate_m_per_year"]), known(summary["median_lod95_m_per_year"])
            yield f"Median rate {words.rate(median)} {words.rate_unit}, median lod95 {words.rate(bar, None, False)}."
        yield f"{datum_sentence(summary)} Used: {summary['epochs'][0]['selection']}."
    elif "stable_share" in datum and datum["stable_share"]:
        yield from _registration(datum)


def _named_area(summary: Judged, area: AnyArea) -> str:
    parts = [f"{percent(area['measured_share'])} measured"]
    if area["peak_m"]:
        parts.append(f"peak {within(area['peak_m'], known(area['peak_lod95_m']), True)} mm")
    weighty = summary["subject"] in EARTHWORKS or summary["reference"]
    if weighty and "net_volume_m3" in area and area["net_volume_m3"] is not None:
        parts.append(f"net volume {Wording(summary).volume(area, 'net')} m³")
    state = limit_words.present_state(area)
    return f"  {area['name']}: {'; '.join(parts + [state.upper()] * (state != 'none'))}."


def _account(summary: Judged) -> Iterator[str]:
    words = Wording(summary)
    for patches, title in ((summary["missing"], "Missing"), (summary["new_surface"], "New surface")):
        for each in patches[:LISTED]:
            sheet = f" of {each['sheet']}" * bool(each["sheet"])
            yield (
                f"{title} {each['patch']}: {figure(each['area_m2'])} m²{sheet} at {words.centre(each)}; "
                f"{each['state']}."
            )
    for thing in summary["objects"][:LISTED]:
        size, place = size_in_words(thing["size_m"]), f"{coordinate(thing['x'])}, {coordinate(thing['y'])}"
        yield f"Object {thing['object']}: {size} at {place}, in the {thing['epoch']} scan only."


def _registration(datum: FoundDatum) -> Iterator[str]:
    alignment, misfit = datum["alignment"], math.hypot(datum["station_misfit_m"], datum["misfit_m"])
    start = f"Registration: {percent(datum['stable_share'])} of the surface is stable."
    start += f" It shows a misfit of {millimetres(misfit)} mm"
    if alignment and alignment["unregistered"]:
        yield f"{start}, after {aligned_clause(alignment)}."
    elif alignment:
        yield f"{start}, and an offset of {millimetres(datum['removed_m'])} mm that was removed."
    else:
        yield f"{start}, and an offset of {millimetres(datum['offset_m'])} mm that is still in the values."
    if alignment and alignment["scale_ppm"] is not None:
        dome = (
            alignment["dome"]
            and f", and a dome of {millimetres(alignment['dome']['heights_m'][0], True)} mm was removed"
        )
        yield (
            f"The scale was corrected by {with_bar(alignment['scale_ppm'], known(alignment['scale_lod95_ppm']))} "
            f"ppm{dome or ''}."
        )


def _surfaces(summary: Summary) -> Iterator[str]:
    yield f"Frame: {summary['frame']} ({summary['frame_reason']}). {summary['sign']}"
    listed, others = listed_sheets(summary["sheets"] if summary["frame"] == "site" else [], LISTED)
    for each in listed:
        peak = _peak(each) if "peak_m" in each else ""
        moved = (" Deviates." if summary.get("reference") else " Moved.") * has_moved(each)
        yield f"  Sheet {each['sheet']}, {each['name']}: {figure(each['area_m2'])} m². {each['sign']}{moved}{peak}"
    yield from [f"  {others}"] * bool(others)
    if "control_points" in summary:
        (n, m), (along, across) = summary["control_points"], map(figure, summary["knot_spacing_m"])
        subject = "The largest sheet has " if summary["frame"] == "site" else ""
        yield f"{subject}{n} x {m} spline control points, with knots {along} m and {across} m apart."
        rejected = percent(summary["rejected_share"], 1)
        yield f"Residual RMS {millimetres(summary['residual_rms_m'])} mm; {rejected} of the points rejected."
        yield f"Used: {summary['selection']}."
    if "cad_error_m" in summary:
        yield f"The B-spline in space is within {millimetres(summary['cad_error_m'])} mm of the fit."


def _peak(sheet: PeakState) -> str:
    return f" Peak {within(sheet['peak_m'], known(sheet['peak_lod95_m']), True)} mm." if sheet["peak_m"] else ""


def _annexes(summary: Summary) -> Iterator[str]:
    if "inconclusive" not in summary and (sentence := limit_words.annex_sentence(summary)):
        yield sentence
    rings = summary["convergence"] if "convergence" in summary and "closure" not in summary else []
    rows = [each for each in rings if each["width_shown_by"] == FINDING]
    if row := max(rows, key=lambda each: abs(known(each["width_change_m"])), default=None):
        change, lod95 = known(row["width_change_m"]), known(row["width_change_lod95_m"])
        size, way = within(abs(change), lod95), "con" if change < 0 else "di"
        yield f"The width has {way}verged most at chainage {stated(row['chainage_m'])}: by {size} mm."
    if "measured_points" in summary:
        counts = f"{summary['measured_points']} of {len(summary['points'])}"
        yield (
            f"{counts} points are measured; the largest change is {millimetres(summary['largest_change_m'], True)} mm."
        )
    if "agreement" in summary:
        agreement = summary["agreement"]
        counts = f"{agreement['agreeing']} of {agreement['compared']}"
        yield f"{counts} readings agree; RMS difference {millimetres(agreement['rms_difference_m'])} mm."
