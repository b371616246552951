"""The summary of a site, with which every other begins."""

from __future__ import annotations

import math

import numpy as np

from ..base.sheets import is_member
from ..base.version import VERSION
from ..frames.frame import SheetFrame
from ..io.crs import describe
from ..io.units import unit_name
from ..schema.site import FrameFigures, SignWords, SiteSheet, SiteSummary
from ..sites.atlas import movement_words
from ..sites.site import Site
from .memory import remembered
from .notes import noted, site_notes


@remembered
def site_summary(site: Site) -> SiteSummary:
    """With several sheets, the extent and the cell size are those of the largest."""
    frame, guessed = _frame(site.frames[0]), any(each.guessed for each in site.surfaces)
    if len(site.sheets) > 1:
        seen = ", the side that the scanner saw" * (not guessed)
        frame |= {
            "frame": "site",
            "frame_reason": f"the scan shows {len(site.sheets)} sheets",
            "sign": f"Positive is towards the open side of each surface{seen}.",
            "open_side_guessed": guessed,
            "map": "plan" if any(each.ground for each in site.frames) else "unrolled",
        }
    return {
        "version": VERSION,
        **frame,
        "crs": describe(site.reference),
        "sheets": [_sheet(site, name) for name in site.sheets],
        "words": {each.name: sign_words(*movement_words(each)) for each in site.frames},
        "units": {"plan": unit_name(site.reference.horizontal_unit), "level": unit_name(site.reference.vertical_unit)},
        **noted(site_notes(site)),
    }


def sheets_by_name(site: Site) -> dict[str, SiteSheet]:
    return {each["name"]: each for each in site_summary(site)["sheets"]}


def sign_words(positive: str, negative: str) -> SignWords:
    return {"positive": positive, "negative": negative}


def _frame(frame: SheetFrame) -> FrameFigures:
    return {
        "frame": frame.kind,
        "frame_reason": frame.reason,
        "sign": frame.sign,
        "open_side_guessed": frame.guessed,
        "map": "plan" if frame.ground else "unrolled",
        "extent_m": list(frame.domain.extent),
        "frame_cell_size_m": frame.cell,
    }


def _sheet(site: Site, name: str) -> SiteSheet:
    """Its area is that of its facets, until a fit or a comparison knows better."""
    frame, number = site.sheets[name], site.number(name)
    own = site.facets[site.owner == number - 1] if site.facets else None
    middle = np.add(frame.domain.origin, np.divide(frame.domain.extent, 2))[:, None]
    centre = own.centres.mean(axis=0) if own else frame.place(middle[0], middle[1], np.zeros(1))[:, 0]
    return {
        "sheet": number,
        "name": name,
        "member": is_member(name),
        "area_m2": float(own.areas.sum(dtype=float)) if own else math.prod(frame.domain.extent),
        "centre": (centre / site.reference.units).tolist(),
        "normal": frame.normals.mean(axis=0).tolist(),
        **_frame(frame),
        "unrolled_corner_m": None if frame.ground else list(frame.domain.origin),
    }
