"""What a result rests on, and what it says if the scans differ only as a whole."""

from __future__ import annotations

import math

from ..schema.registration import AlignmentFigures, DatumFigures
from ..schema.series import SeriesSummary
from ..schema.unions import Judged
from .numbers import decimals, figure, millimetres, percent
from .rows import known


def offset_sentences(summary: Judged) -> list[str]:
    """For the verdict "offset": how the scans differ and by how much, and both readings of that."""
    difference = known(summary["difference"])
    sizes = difference["size_m"], difference["non_rigid_m"], difference["removed_m"], difference["plausible_m"]
    size, non_rigid, removed, plausible = (f"{millimetres(each)} mm" for each in sizes)
    sheet, alignment = difference["sheet"], alignment_in(summary["datum"])
    rest = f"A rigid shift and tilt {'explain all but' if difference['rigid'] else 'leave'} {non_rigid} of it."
    if difference["removed_too_much"] and alignment and alignment["unregistered"]:
        return [
            "No part of the site has moved against the rest.",
            f"The scans were not registered, so {aligned_clause(alignment)}.",
            "A movement of everything together would have gone with that.",
        ]
    if difference["removed_too_much"]:
        distorted = alignment and alignment["scale_ppm"] is not None
        kind = "a motion with a distortion" if distorted else "a rigid motion"
        return [
            f"The scans differed as a whole by {removed}, which the alignment removed.",
            f"That is {kind}, and more than the {plausible} by which a registration is usually off.",
            f"Either the scans were {'distorted' if distorted else 'not registered'}, or everything moved together.",
        ]
    if difference["alone"] and difference["rigid"]:
        return [
            f"The surface {sheet} differs as a whole, by {size}.",
            f"{rest} The stable part of the site cannot show that direction.",
            f"Either {sheet} has moved, or the registration is off by as much in that direction.",
        ]
    if difference["rigid"]:
        return [
            f"The scans differ only as a whole, by {size}.",
            rest,
            "Either everything moved together, or the registration is off.",
        ]
    return [
        f"The scans differ by {size}, which their registration could explain.",
        f"The difference is not rigid. {rest}",
        "Either the scans are slightly distorted, or the site has deformed by as much.",
    ]


def offset_advice(summary: Judged) -> list[str]:
    """How whoever runs the program can tell the two readings apart."""
    datum, difference = summary["datum"], known(summary["difference"])
    unregistered, drawn = difference["removed_too_much"] and is_unregistered(datum), "drawn" in datum and datum["drawn"]
    ways = ["state the registration error from your control network"] * (
        summary["registration_error_m"] is None and not unregistered
    )
    ways += ["align the scans on the stable area"] * (drawn and not datum["aligned"])
    ways += [f"name a stable area that {'fixes that direction' if difference['alone'] else 'you can vouch for'}"] * (
        difference["alone"] or not drawn
    )
    return [f"To settle it, {', or '.join(ways)}."] * bool(ways)


def alignment_in(datum: DatumFigures) -> AlignmentFigures | None:
    return datum["alignment"] if "alignment" in datum else None


def is_unregistered(datum: DatumFigures) -> bool:
    return bool((alignment := alignment_in(datum)) and alignment["unregistered"])


def aligned_clause(alignment: AlignmentFigures) -> str:
    heading, shift = alignment["angles_deg"][2], math.hypot(*alignment["shift_m"])
    return (
        f"the later scan was turned by {decimals(abs(heading), 4)} degrees {'anti' * (heading > 0)}clockwise and "
        f"shifted by {decimals(shift, 4)} m"
    )


def basis_sentence(summary: Judged) -> str:
    """Names the one basis of all figures in the client's part of a report."""
    datum, reference, error = summary["datum"], summary["reference"], summary["registration_error_m"]
    if "series_datum" in summary:
        return datum_sentence(summary)
    if reference and reference.get("form") == "toe":
        return "Each pile is measured above a base that is drawn through the ground round its foot."
    if "stable" not in datum and reference and (reference["kind"] == "design" or "level" in reference):
        return (
            f"The {'level' if 'level' in reference else 'design'} is taken to be exact. The error bars allow for "
            f"{figure(1e3 * known(error), 2)} mm of error in the scan's georeferencing."
        )
    if "stable" not in datum:
        fitted = "The form was fitted to the scan itself, so no registration is involved."
        return (
            fitted if reference and reference["kind"] == "form" else "The registration was stated to be free of error."
        )
    allowed = f"the stated registration error of {figure(1e3 * error, 2)} mm (standard deviation)" if error else ""
    if not datum["stable_share"]:
        allowed = allowed or "the largest errors that a registration usually has"
        how = "fit best as a whole" if datum["removed_m"] else "were registered, without further alignment"
        return (
            f"The values are as the scans {how}. No part was found to be stable, so the error bars allow for {allowed}."
        )
    if datum["aligned"]:
        return f"The later scan was aligned on the stable area ({datum['stable']}), so change is relative to that area."
    shown = f"an offset of {millimetres(datum['offset_m'])} mm (root mean square) between the scans"
    allowed = allowed if error and not datum["checked"] else shown
    return (
        f"The values are as the scans were registered, without further alignment. The error bars allow for {allowed}, "
        "and for their misfit."
    )


def datum_sentence(summary: SeriesSummary) -> str:
    """Names the datum of all figures."""
    datum, last = summary["series_datum"], summary["datum"]
    if datum["kind"] == "as registered":
        vouched, found = "stable" not in last, is_unregistered(last)
        reason = "which was stated to be free of error" if vouched else "since no part stays still throughout"
        return f"The datum is the {'alignment' if found else 'registration'} of the scans, {reason}."
    part = (
        f"the stable area ({last['stable']})"
        if datum["kind"] == "stable area" and "stable" in last
        else "the stable part"
    )
    part += f", which is {percent(datum['stable_share'])} of the surface"
    part = part if datum["stable_share"] else "the registration of all surveys together, since no part stays still"
    offsets = known(datum["offsets"])
    rest, offset = ", apart from the movement of the whole" * offsets["in_values"], millimetres(offsets["largest_m"])
    return f"The datum is {part}. Each survey's offset from it, of up to {offset} mm, is taken out{rest}."
