"""What a result rests on, and what it says if the scans differ only as a whole."""

from __future__ import annotations

import math

from .numbers import decimals, figure, millimetres
from .series_words import datum_sentence
from .summaries import Summary


def offset_sentences(summary: Summary) -> list[str]:
    """For the verdict "offset": how the scans differ and by how much, and both readings of that."""
    difference = summary["difference"]
    size, non_rigid, removed, plausible = (
        f"{millimetres(difference[f'{name}_m'])} mm" for name in ("size", "non_rigid", "removed", "plausible")
    )
    sheet, alignment = difference["sheet"], summary["datum"].get("alignment") or {}
    rest = f"A rigid shift and tilt {'explain all but' if difference['rigid'] else 'leave'} {non_rigid} of it."
    if difference["removed_too_much"] and alignment.get("unregistered"):
        return [
            "No part of the site has moved against the rest.",
            f"The scans were not registered, so {aligned_clause(alignment)}.",
            "A movement of everything together would have gone with that.",
        ]
    if difference["removed_too_much"]:
        distorted = alignment.get("scale_ppm") is not None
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


def offset_advice(summary: Summary) -> list[str]:
    """How whoever runs the program can tell the two readings apart."""
    datum, difference = summary["datum"], summary["difference"]
    unregistered = difference["removed_too_much"] and (datum.get("alignment") or {}).get("unregistered")
    ways = ["state the registration error from your control network"] * (
        summary["registration_error_m"] is None and not unregistered
    )
    ways += ["align the scans on the stable area"] * (datum["drawn"] and not datum["aligned"])
    ways += [f"name a stable area that {'fixes that direction' if difference['alone'] else 'you can vouch for'}"] * (
        difference["alone"] or not datum["drawn"]
    )
    return [f"To settle it, {', or '.join(ways)}."] * bool(ways)


def aligned_clause(alignment: Summary) -> str:
    heading, shift = alignment["angles_deg"][2], math.hypot(*alignment["shift_m"])
    return (
        f"the later scan was turned by {decimals(abs(heading), 4)} degrees {'anti' * (heading > 0)}clockwise and "
        f"shifted by {decimals(shift, 4)} m"
    )


def basis_sentence(summary: Summary) -> str:
    """Names the one basis of all figures in the client's part of a report."""
    datum, reference, error = summary["datum"], summary["reference"] or {}, summary["registration_error_m"]
    if "series_datum" in summary:
        return datum_sentence(summary)
    if reference.get("form") == "toe":
        return "Each pile is measured above a base that is drawn through the ground round its foot."
    if "stable" not in datum and (reference.get("kind") == "design" or "level" in reference):
        return (
            f"The {'level' if 'level' in reference else 'design'} is taken to be exact. The error bars allow for "
            f"{figure(1e3 * error, 2)} mm of error in the scan's georeferencing."
        )
    if "stable" not in datum:
        fitted = "The form was fitted to the scan itself, so no registration is involved."
        return fitted if reference.get("kind") == "form" else "The registration was stated to be free of error."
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
