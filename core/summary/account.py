"""What only one scan shows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..accounting.displaced import Displaced
from ..accounting.patches import ABSENT, UNKNOWN, Patch
from ..base.arrays import Array
from ..frames.sides import compass_point
from ..products.comparison import Comparison
from ..schema.account import AccountFigures, DisplacedRow, PatchRow
from ..schema.findings import Position
from ..sites.objects import box_of
from .findings import displaced_frames, reason_to_dismiss

GONE, MAYBE_GONE, NEW, MAYBE_NEW = "gone", "gone or not scanned", "new", "new or not scanned before"


def account_figures(result: Comparison) -> AccountFigures:
    account, site, brief = result.account, result.site, result.presentation.brief

    def place(point: Array) -> Position:
        x, y, z = (point / site.reference.units).tolist()
        return {"x": x, "y": y, "z": z}

    def patches(found: Sequence[Patch], states: dict[str, str]) -> list[PatchRow]:
        return [
            {
                "patch": number,
                "sheet": each.sheet,
                "area_m2": each.area,
                **place(each.place),
                "state": states[each.state],
                "dismissed": reason_to_dismiss(
                    each.facets.centres, site.sheets.get(each.sheet or "", site.frames[0]), brief
                ),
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
        "displaced": [
            _displaced(each, place(each.centre), reason_to_dismiss(each.facets.centres, frame, brief))
            for each, frame in zip(account.displaced, displaced_frames(result))
        ],
    }


def _displaced(thing: Displaced, place: Position, dismissed: str) -> DisplacedRow:
    return {
        **place,
        "size_m": box_of(thing.facets)[1].tolist(),
        "shift_m": thing.shift.tolist(),
        "length_m": float(np.linalg.norm(thing.shift)),
        "length_lod95_m": thing.lod95,
        "towards": compass_point(thing.shift) if math.hypot(*thing.shift[:2]) > thing.lod95 else None,
        "turn_deg": -math.degrees(thing.turn),
        "portable": thing.portable,
        "dismissed": dismissed,
    }
