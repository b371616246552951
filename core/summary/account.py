"""What only one scan shows, as figures and in words."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..accounting.account import Account
from ..accounting.displaced import Displaced
from ..accounting.patches import ABSENT, UNKNOWN, Patch
from ..base.arrays import Array
from ..frames.sides import compass_point
from ..sites.objects import box_of
from ..sites.site import Site
from .summaries import Summary

#: The entries that every summary of a pair of scans has.
ACCOUNT = "missing", "missing_area_m2", "new_surface", "hidden_area_m2", "objects", "displaced"
GONE, MAYBE_GONE, NEW, MAYBE_NEW = "gone", "gone or not scanned", "new", "new or not scanned before"


def account_figures(account: Account, site: Site) -> Summary:
    def place(point: Array) -> Summary:
        return dict(zip("xyz", (point / site.reference.units).tolist()))

    def patches(found: Sequence[Patch], states: dict[str, str]) -> list[Summary]:
        return [
            {
                "patch": number,
                "sheet": each.sheet,
                "area_m2": each.area,
                **place(each.place),
                "state": states[each.state],
            }
            for number, each in enumerate(found, 1)
        ]

    boxes = (each.box for each in account.objects)
    return {
        "missing": patches(account.missing, {ABSENT: GONE, UNKNOWN: MAYBE_GONE}),
        "missing_area_m2": float(sum(each.area for each in account.missing)),
        "new_surface": patches(account.new, {ABSENT: NEW, UNKNOWN: MAYBE_NEW}),
        "hidden_area_m2": account.shadows,
        "objects": [
            {"object": number, "epoch": each.epoch, **place(centre), "size_m": size.tolist()}
            for number, (each, (centre, size)) in enumerate(zip(account.objects, boxes), 1)
        ],
        "displaced": [place(each.centre) | _displaced(each) for each in account.displaced],
    }


def _displaced(thing: Displaced) -> Summary:
    return {
        "size_m": box_of(thing.facets)[1].tolist(),
        "shift_m": thing.shift.tolist(),
        "length_m": float(np.linalg.norm(thing.shift)),
        "length_lod95_m": thing.lod95,
        "towards": compass_point(thing.shift) if math.hypot(*thing.shift[:2]) > thing.lod95 else None,
        "turn_deg": -math.degrees(thing.turn),
        "portable": thing.portable,
    }


def account_sentences(summary: Summary) -> list[str]:
    """What a reader must hear before any verdict: a sentence for the missing surface, and one for each displacement."""
    sentences = []
    for state, verb in ((GONE, "is gone"), (MAYBE_GONE, "is gone or was not scanned")):
        if rows := [each for each in summary["missing"] if each["state"] == state]:
            names = ", ".join([*dict.fromkeys(each["sheet"] or "other surfaces" for each in rows)][:4])
            places = f", in {len(rows)} places" * (len(rows) > 1)
            sentences.append(f"Of {names}, {sum(each['area_m2'] for each in rows):,.1f} m² {verb}{places}.")
    for each in summary["displaced"][:3]:
        what, size = "An object" if each["portable"] else "A part of the structure", size_in_words(each["size_m"])
        way = f" to the {each['towards']}" if each["towards"] else ""
        turn = f", and turned by {abs(each['turn_deg']):.0f}°" * (abs(each["turn_deg"]) > 5)
        sentences.append(f"{what} of {size} was displaced by {each['length_m']:.2f} m{way}{turn}.")
    return sentences


def unmoved_sentence(summary: Summary) -> str:
    """For the verdict "none". It never claims more than was measured."""
    what, share = (
        "deviation" if summary.get("reference") else "movement",
        f"{summary['measured_share']:.0%}",
    )
    if summary["missing"] or summary["displaced"]:
        return f"The {share} of the scan that could be measured shows no {what}."
    return f"No {what} was detected. That speaks for the {share} of the scan that was measured."


def size_in_words(size: Sequence[float]) -> str:
    return " x ".join(f"{side:.1f}" for side in size) + " m"
