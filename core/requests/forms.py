"""The word that stands in the place of the earlier scan, and the reference surface that it gives."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..epochs.surface import Surface
from ..monitoring.brief import NamedArea
from ..references.exact import form_surface, toe_surface
from ..references.forms import FORMS, TOE, FittedForm, fit_form
from ..references.toe import PileBase
from ..sites.site import Site
from .briefing import brief_on
from .settings import Settings
from .sources import SurfaceLike

#: A scan shows heaps if this share of it slopes by an angle between these two, in degrees.
HEAPED, REPOSE = 0.03, (15, 60)
#: Two piles may have this share of the smaller in common.
OVERLAP = 0.1


@dataclass(frozen=True, eq=False)
class FormEpoch:
    """A form as an epoch. The bases of piles have no `form`, but the variance of each cell in `doubt`."""

    surface: Surface
    form: FittedForm | None = None
    doubt: dict[str, Array] | None = None


def form_named(earlier: SurfaceLike, later: SurfaceLike, settings: Settings) -> str | None:
    """A file of the same name outranks a form."""
    first, second = (
        None if isinstance(each, Surface) or Path(each).exists() else str(Path(each)).strip().lower()
        for each in (earlier, later)
    )
    words, levelled = (*FORMS, TOE), settings.level is not None
    if second in words:
        raise SplineDeformError(f"The form '{second}' must come first, in the place of the earlier scan.")
    if levelled and first != "level":
        raise SplineDeformError(
            "A level (--level) belongs to the form 'level'. Put that word in the place of the earlier scan."
        )
    if first in words and (settings.align or settings.stable or (settings.registration_error and not levelled)):
        raise SplineDeformError(
            "A form is fitted to the scan itself, so it takes no stable area, alignment or registration error."
        )
    if first == TOE and not settings.areas:
        raise SplineDeformError("The form 'toe' needs a polygon round the toe of each pile (--areas).")
    return first if first in words else None


def shows_heaps(site: Site, outlined: bool) -> bool:
    """Whether a site is one of earthworks in the open, whose sheets would not lie square to a level.

    A stack with a flat top is a sheet of its own, and is known by being `outlined`.
    """
    roofed = any(each.name.startswith(("ceiling", "overhang")) for each in site.frames)
    flats = sum(not each.is_upright for each in site.frames)
    if outlined and flats > 1 and not (roofed and flats < len(site.frames)):
        return True
    if roofed or not site.facets:
        return False
    slopes = np.degrees(np.arccos(np.minimum(np.abs(site.facets.normals[:, 2]), 1)))
    return bool(np.average((slopes > REPOSE[0]) & (slopes < REPOSE[1]), weights=site.facets.areas) > HEAPED)


def reference_for(name: str, scan: Surface, settings: Settings, progress: Progress) -> FormEpoch:
    if name == TOE:
        return _bases(scan, brief_on(settings, scan.site, scan.shapes).areas, progress)
    form = fit_form(name, scan, _level(settings.level, scan))
    return FormEpoch(form_surface(form, scan, progress), form)


def _level(level: float | None, scan: Surface) -> float | None:
    """In metres."""
    if level is None:
        return None
    unit, levels = scan.site.reference.vertical_unit, scan.facets.centres[:, 2]
    if not levels.min() - scan.site.size / 2 < level * unit < levels.max() + scan.site.size / 2:
        raise SplineDeformError(
            f"The level {level:g} is far from {scan.source.name}, whose levels run from {levels.min() / unit:.2f} to "
            f"{levels.max() / unit:.2f}. Give it in the scan's own height datum and unit."
        )
    return level * unit


def _bases(scan: Surface, areas: tuple[NamedArea, ...], progress: Progress) -> FormEpoch:
    """A pile whose toe was hardly scanned gets none, and so is not measured."""
    ((name, sheet),), unit = scan.sheets.items(), scan.site.reference.horizontal_unit
    owner, doubt, piles = np.full(sheet.frame.grid.size, -1), np.zeros(sheet.frame.grid.shape, dtype=np.float32), []
    for number, area in enumerate(areas):
        progress()
        others, counts = np.unique(owner[(inner := area.mostly_inside(name))], return_counts=True)
        for other, count in zip(others[others >= 0], counts[others >= 0]):
            if count > OVERLAP * min(len(inner), len(areas[other].mostly_inside(name))):
                raise SplineDeformError(
                    f"The piles {areas[other].name!r} and {area.name!r} overlap. Give each its own boundary, and leave "
                    "other polygons out of that layer."
                )
        owner[inner] = number
    for number, area in enumerate(areas):
        progress()
        rings, others = [x[0] * unit for x in area.outline.rings], np.flatnonzero((owner >= 0) & (owner != number))
        if len(area.mostly_inside(name)) and (base := PileBase.of(sheet, area.cells[name], rings, others)):
            piles.append((area.cells[name], base))
            doubt.flat[area.cells[name]] = base.variance
    if not piles or not (surface := toe_surface(piles, scan, progress)).sheets:
        raise SplineDeformError(
            f"{scan.source.name} shows too little of the toe of any pile. Draw each boundary on scanned ground, round "
            "the whole pile."
        )
    return FormEpoch(surface, doubt={name: doubt})
