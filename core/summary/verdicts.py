"""A result in a few lines of plain text, for the terminal and the Processing log."""

from __future__ import annotations

import math
from collections.abc import Iterator

from .account import account_sentences, size_in_words, unmoved_sentence
from .series_words import datum_sentence, failure_sentences, time_sentences
from .summaries import Summary, listed_sheets

#: So many sheets and objects are named; the summary has all.
LISTED = 12


def _sheets(sheets: list[Summary], verb: str) -> Iterator[str]:
    listed, others = listed_sheets(sheets, LISTED)
    for each in listed:
        peak = each.get("peak_deformation_m") or each.get("peak_displacement_m") or each.get("peak_against_rest_m")
        how = " against the rest" * (each.get("peak_deformation_m") == 0)
        state = (
            f" {verb}{how} by up to {1e3 * peak:+.2f} mm."
            if peak
            else f" {verb} slightly."
            if each.get("moved")
            else ""
        )
        yield f"  Sheet {each['sheet']}, {each['name']}: {each['area_m2']:,.1f} m2. {each['sign']}{state}"
    if others:
        yield f"  {others}".replace("²", "2")


def _account(summary: Summary) -> Iterator[str]:
    for key, title in (("missing", "Missing"), ("new_surface", "New surface")):
        for each in summary[key][:LISTED]:
            where = f"{each['x']:.1f}, {each['y']:.1f}, {each['z']:.1f}"
            sheet = f" of {each['sheet']}" * bool(each["sheet"])
            yield f"{title} {each['patch']}: {each['area_m2']:,.1f} m2{sheet} at {where}; {each['state']}."
    for each in summary["objects"][:LISTED]:
        size, place = size_in_words(each["size_m"]), f"{each['x']:.1f}, {each['y']:.1f}"
        yield f"Object {each['object']}: {size} at {place}, in the {each['epoch']} scan only."


def _has_moved(summary: Summary) -> bool:
    """Whether a measured sheet has. The verdict is also "moved" for a surface that is gone."""
    return any(each["moved"] for each in summary["sheets"])


def _unmoved(summary: Summary) -> str:
    if summary["verdict"] != "offset":
        return unmoved_sentence(summary)
    return " ".join(offset_sentences(summary))


def offset_sentences(summary: Summary) -> list[str]:
    """For the verdict "offset": how the scans differ and by how much, both readings of that, and how to settle it."""
    difference = summary["difference"]
    size, non_rigid, removed, plausible = (
        f"{1e3 * difference[f'{name}_m']:,.{1 if difference[f'{name}_m'] > 0.001 else 2}f} mm"
        for name in ("size", "non_rigid", "removed", "plausible")
    )
    datum, sheet = summary["datum"], difference["sheet"]
    rest = f"A rigid shift and tilt {'explain all but' if difference['rigid'] else 'leave'} {non_rigid} of it."
    alignment = datum.get("alignment") or {}
    if difference["removed_too_much"] and alignment.get("unregistered"):
        return [
            "No part of the site has moved against the rest.",
            f"The scans were not registered, so {_aligned(alignment)}.",
            "A movement of everything together would have gone with that.",
            "To settle it, name a stable area that you can vouch for.",
        ]
    if difference["removed_too_much"]:
        distorted = alignment.get("scale_ppm") is not None
        kind = "a motion with a distortion" if distorted else "a rigid motion"
        sentences = [
            f"The scans differed as a whole by {removed}, which the alignment removed.",
            f"That is {kind}, and more than the {plausible} by which a registration is usually off.",
            f"Either the scans were {'distorted' if distorted else 'not registered'}, or everything moved together.",
        ]
    elif difference["alone"] and difference["rigid"]:
        sentences = [
            f"The surface {sheet} differs as a whole, by {size}.",
            f"{rest} The stable part of the site cannot show that direction.",
            f"Either {sheet} has moved, or the registration is off by as much in that direction.",
        ]
    elif difference["rigid"]:
        sentences = [
            f"The scans differ only as a whole, by {size}.",
            rest,
            "Either everything moved together, or the registration is off.",
        ]
    else:
        sentences = [
            f"The scans differ by {size}, which their registration could explain.",
            f"The difference is not rigid. {rest}",
            "Either the scans are slightly distorted, or the site has deformed by as much.",
        ]
    ways = ["state the registration error from your control network"] * (summary["registration_error_m"] is None)
    ways += ["align the scans on the stable area"] * (datum["drawn"] and not datum["aligned"])
    ways += [f"name a stable area that {'fixes that direction' if difference['alone'] else 'you can vouch for'}"] * (
        difference["alone"] or not datum["drawn"]
    )
    return sentences + [f"To settle it, {', or '.join(ways)}."] * bool(ways)


def _aligned(alignment: Summary) -> str:
    heading, shift = alignment["angles_deg"][2], math.hypot(*alignment["shift_m"])
    return (
        f"the later scan was turned by {abs(heading):.4f} degrees {'anti' * (heading > 0)}clockwise and shifted by "
        f"{shift:,.4f} m"
    )


def _registration(datum: Summary) -> Iterator[str]:
    alignment, misfit = datum["alignment"], math.hypot(datum["station_misfit_m"], datum["misfit_m"])
    start = f"Registration: {datum['stable_share']:.0%} of the surface is stable."
    start += f" It shows a misfit of {1e3 * misfit:.2f} mm"
    if alignment and alignment["unregistered"]:
        yield f"{start}, after {_aligned(alignment)}."
    elif alignment:
        yield f"{start}, and an offset of {1e3 * datum['removed_m']:.2f} mm that was removed."
    else:
        yield f"{start}, and an offset of {1e3 * datum['offset_m']:.2f} mm that is still in the values."
    if alignment and alignment["scale_ppm"] is not None:
        dome = alignment["dome"] and f", and a dome of {1e3 * alignment['dome']['heights_m'][0]:+.1f} mm was removed"
        yield f"The scale was corrected by {alignment['scale_ppm']:+.0f} ppm{dome or ''}."


def _place(place: Summary) -> str:
    chainage = "" if place["chainage_m"] is None else f"chainage {place['chainage_m']:.1f}, "
    area = f" ({place['named_area']})" if place.get("named_area") else ""
    return f"{chainage}easting {place['x']:.1f}, northing {place['y']:.1f}, level {place['z']:.1f}{area}"


def _body(body: Summary) -> str:
    parts = zip(body["shift_m"], body["shift_lod95_m"], ("east", "north", "up"))
    shift = ", ".join(f"{1e3 * value:+.1f} +- {1e3 * lod95:.1f} mm {axis}" for value, lod95, axis in parts)
    lean = f"{body['tilt_mm_per_m']:.2f} +- {body['tilt_lod95_mm_per_m']:.2f} mm/m to the {body['tilt_towards']}"
    return f"  Body {body['body']} ({', '.join(body['sheets'][:6])}) shifted {shift}, and leans {lean}."


def _form(form: Summary) -> Iterator[str]:
    tilt = f"{form['tilt_mm_per_m']:.2f} +- {form['tilt_lod95_mm_per_m']:.2f} mm/m to the {form['tilt_towards']}"
    yield f"As a whole it has a {form['tilt_kind']} of {tilt}."
    if "radius_m" in form:
        worst = max((each["out_of_roundness_m"] for each in form["rings"]), default=0)
        radius = f"{form['radius_m']:.4f} +- {max(form['radius_lod95_m'], 1e-4):.4f} m"
        yield f"The radius is {radius}, and it is out of round by up to {1e3 * worst:.1f} mm."
    if gap := form.get("straightedge"):
        yield f"The largest gap under {gap['length_m']:g} m is {1e3 * gap['value_m']:.1f} mm, at {_place(gap)}."


def _area_figures(area: Summary) -> str:
    state = f"; {area['limit_reached'].upper()}" * (area["limit_reached"] != "none")
    volumes = (
        f"; cut {area['cut_volume_m3']:,.3f}, fill {area['fill_volume_m3']:,.3f} m3" if "cut_volume_m3" in area else ""
    )
    return f"; peak {1e3 * area['peak_m']:+.2f} mm{volumes}{state}."


def _series(summary: Summary) -> Iterator[str]:
    def rate(name: str, sign: str = "") -> str:
        return f"{1e3 * summary[f'{name}_m_per_year']:{sign}.2f} mm a year"

    yield from failure_sentences(summary)
    if summary["verdict"] != "moved":
        yield _unmoved(summary)
    if not summary["load_test"]:
        if summary["verdict"] == "offset":
            yield f"No area has moved against the rest. The median rate is {rate('median_rate', '+')}."
        else:
            yield f"Movement of the worst area: {summary['behaviour']}. Largest mean rate {rate('peak_rate', '+')}."
        yield f"Median lod95 {rate('median_lod95')}."
    for area in summary["areas"][:3]:
        yield f"  Area {area['area']}: {area['behaviour']}; {1e3 * area['peak_m']:+.2f} mm by now, at {_place(area)}."
    yield from time_sentences(summary)
    yield f"{datum_sentence(summary)} Used: {summary['epochs'][0]['selection']}."


def verdict(summary: Summary) -> Iterator[str]:
    """The lines for the summary of any result."""

    def mm(name: str, sign: str = "") -> str:
        return f"{1e3 * summary[name]:{sign}.2f} mm"

    yield f"Frame: {summary['frame']} ({summary['frame_reason']}). {summary['sign']}"
    if summary["frame"] == "site":
        yield from _sheets(summary["sheets"], "Deviates" if summary.get("reference") else "Moved")
    if "control_points" in summary:
        (n, m), (along, across) = summary["control_points"], summary["knot_spacing_m"]
        subject = "The largest sheet has " if summary["frame"] == "site" else ""
        yield f"{subject}{n} x {m} spline control points, with knots {along:.3g} m and {across:.3g} m apart."
        yield f"Residual RMS {mm('residual_rms_m')}; {summary['rejected_share']:.1%} of the points rejected."
        yield f"Used: {summary['selection']}."
    if "missing" in summary:
        yield from (each.replace("²", "2").replace("°", " degrees") for each in account_sentences(summary))
    if "zones" in summary:
        zones = len(summary["zones"])
        peak = summary["peak_deformation_m"]
        size = mm("peak_deformation_m", "+") if peak else f"{mm('peak_against_rest_m', '+')} against the rest"
        found = f" in {zones} zone{'s' * (zones != 1)}, by up to {size}" if zones else ""
        verb = "deviates from the reference" if summary.get("reference") else "has moved"
        yield f"The surface {verb}{found}." if _has_moved(summary) else _unmoved(summary)
        if "form" in (summary.get("reference") or {}):
            yield from _form(summary["reference"])
        yield (
            f"Median {mm('median_deformation_m', '+')}, median lod95 {mm('median_lod95_m')}; "
            f"{summary['significant_share']:.1%} of {summary['measured_area_m2']:,.1f} m2 is significant; "
            f"net volume {summary['net_volume_m3']:+,.3f} m3."
        )
        yield (
            f"Used: {summary['earlier'].get('selection') or summary['later']['selection']}; "
            f"{summary['measured_share']:.0%} lie on measured cells."
        )
    if "bodies" in summary:
        yield (
            f"The surface has moved by up to {mm('peak_displacement_m')}." if _has_moved(summary) else _unmoved(summary)
        )
        yield from map(_body, summary["bodies"][:LISTED])
    if "behaviour" in summary:
        yield from (each.replace("±", "+-").replace("²", "2").replace("³", "3") for each in _series(summary))
    if "missing" in summary:
        yield from _account(summary)
    if (datum := summary.get("datum", {})).get("stable_share") and "epochs" not in summary:
        yield from _registration(datum)
    for kind, subject in (("limits", "limit"), ("rate_limits", "limit on the rate")):
        for name, limit in summary.get(kind, {}).items():
            yield f"The {name} {subject} is {'REACHED' if limit['reached'] else 'not reached'}."
    if (worst := summary.get("worst_place")) and worst["limit_reached"] != "none":
        size = f"{1e3 * worst['value_m']:+.2f} mm" + " a year" * (worst["quantity"] == "rate")
        yield f"The worst {worst['quantity']} is {size}, at {_place(worst)}."
    for area in summary.get("named_areas", ())[:LISTED]:
        yield f"  {area['name']}: {area['measured_share']:.0%} measured" + (
            _area_figures(area) if area["x"] is not None else "."
        )
    if rows := [each for each in summary.get("convergence", ()) if each["width_change_m"] is not None]:
        row = max(rows, key=lambda each: abs(each["width_change_m"]))
        yield f"The width changed most at chainage {row['chainage_m']:.10g}: by {1e3 * row['width_change_m']:+.2f} mm."
    if "measured_points" in summary:
        counts = f"{summary['measured_points']} of {len(summary['points'])}"
        yield f"{counts} points are measured; the largest change is {mm('largest_change_m', '+')}."
    if agreement := summary.get("agreement"):
        counts = f"{agreement['agreeing']} of {agreement['compared']}"
        yield f"{counts} readings agree; RMS difference {1e3 * agreement['rms_difference_m']:.2f} mm."
    if "cad_error_m" in summary:
        yield f"The B-spline in space is within {mm('cad_error_m')} of the fit."
    for note in summary.get("notes", ()):
        yield f"Note: {note}"
