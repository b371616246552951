"""What a reader should know about a site and about each epoch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..epochs.surface import Surface
from ..io.grid_scale import NOTABLE, grid_scales
from ..io.rasters import FILLED
from ..schema.site import Notes
from ..sites.site import Site
from .numbers import figure, in_ascii, percent

#: An epoch that loses more than this share of its points to the frame's outline gets a note.
NOTABLE_SHARE = 0.02
#: So does one that loses more than this share as clutter.
MUCH = 0.2


class Note(NamedTuple):
    """A `fact` for the client, and any `advice` for whoever runs the program."""

    fact: str
    advice: str = ""


def noted(notes: Sequence[Note]) -> Notes:
    return {"notes": [in_ascii(" ".join(filter(None, x))) for x in notes], "remarks": [x.fact for x in notes if x.fact]}


def site_notes(site: Site) -> list[Note]:
    guessed = ", ".join([each.name for each in site.surfaces if each.guessed][:5])
    side = f"The open side of {guessed} is a guess, since nothing shows where the scanner stood."
    excess = float(grid_scales(site.reference, site.frames[0].origin).prod()) - 1
    size = f"{percent(abs(excess), 1)} {'larger' if excess > 0 else 'smaller'}"
    scale = Note(f"Areas and volumes are those of the grid, and are {size} than on the ground.")
    # A report names the positive side of such a surface by its compass point, which is no guess.
    return [Note("", f"{side} Give a viewpoint to settle it.")] * bool(guessed) + [scale] * (abs(excess) > NOTABLE)


def epoch_notes(surface: Surface) -> list[Note]:
    """What a reader should know about one epoch."""
    if surface.source.exact:
        return []
    name, notes, outside = surface.source.name, [], surface.total("outside") / surface.points
    if outside > NOTABLE_SHARE:
        notes.append(f"{percent(outside)} of the points of {name} lie outside the compared surfaces and were left out.")
    if (loose := surface.on_no_sheet / surface.points) > MUCH:
        notes.append(f"{percent(loose)} of the points of {name} lie on no surface, as those of plants and objects do.")
    if surface.rejected_share > MUCH:
        notes.append(f"{percent(surface.rejected_share)} of the points of {name} were rejected as not on the surface.")
    if lost := surface.source.left_out.get("withheld", 0) + surface.source.left_out.get("classified as noise", 0):
        notes += [f"{figure(lost)} points of {name} are withheld or classified as noise, and were left out."] * (
            lost > MUCH * surface.points
        )
    notes += [
        f"{figure(count)} pixels of {name} are {reason}, which was taken to mean that they have no height."
        for reason, count in surface.source.left_out.items()
        if reason.startswith(FILLED)
    ]
    main = next(iter(surface.sheets.values()))
    if (step := surface.source.resolution(main.frame.normals)) > max(2 * math.sqrt(main.point_variance), 2e-4):
        coarse = (
            f"The coordinates of {name} are rounded to {figure(1e3 * step, 2)} mm, which is coarse beside its noise."
        )
        return [
            *map(Note, notes),
            Note(f"{coarse} The error bars allow for that.", "A finer export would narrow them."),
        ]
    return [*map(Note, notes)]
