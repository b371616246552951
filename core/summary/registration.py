"""What a comparison says of its registration: the stable part, the offset and the error budget."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..base.arrays import Array, rms, weighted_median
from ..deformation.budget import Budget
from ..deformation.change import Change
from ..products.comparison import Comparison
from ..registration.alignment import Alignment
from ..registration.assumption import FOUND_AREA, Mode
from ..registration.rigid import RigidFit
from ..schema.registration import (
    BudgetRow,
    DatumFigures,
    DifferenceFigures,
    RegistrationFigures,
    RigidFigures,
    RigidWithRest,
)
from ..sites.site import Site
from .alignment import alignment_figures, was_unregistered
from .notes import Note
from .numbers import figure, millimetres

#: A difference is called rigid if a shift and a tilt leave less than this share of it.
RIGID = 0.5
#: The size of a difference is not taken from a sheet with less than this share of the site.
SMALL_SHEET = 0.02
#: A stable part of less than this share of the site gets a note.
SMALL_PART = 0.1
#: The median of a component is taken from about so many cells.
SAMPLED = 50_000
NONE_STABLE = "No part of the site was found to be stable"


def rigid_figures(result: Comparison) -> RigidWithRest:
    distortion = rms(np.concatenate([each.distortion[each.observations.measured] for each in result.sheets.values()]))
    return {**_rigid(result.rigid, result.site), "distortion_rms_m": distortion}


def registration_figures(result: Comparison, rigid: RigidWithRest) -> RegistrationFigures:
    return {
        "datum": datum_figures(result, result.whole_alignment),
        "difference": _difference(result.change, rigid["distortion_rms_m"]),
        "budget": _budget(result.change),
    }


def _rigid(fit: RigidFit, site: Site) -> RigidFigures:
    return {
        "centre": (fit.centre / site.reference.units).tolist(),
        "motions": [
            {"name": x.name, "axis": list(x.axis), "value": x.value, "lod95": x.lod95, "unit": "m" if k < 3 else "rad"}
            for k, x in enumerate(fit.motions)
        ],
        "unobservable": [each.name for each in fit.motions if each.value is None],
    }


def datum_figures(result: Comparison, alignment: Alignment | None) -> DatumFigures:
    datum, area = result.datum, result.change.assumption.area
    if datum is None:
        return {"checked": False, "aligned": False}
    return {
        "checked": bool(area),
        "aligned": datum.aligned,
        "stable": area or FOUND_AREA,
        "stable_share": datum.share,
        "offset_m": datum.offset,
        "offset": _rigid(datum.motion, result.site),
        "station_misfit_m": datum.station_misfit,
        "misfit_m": datum.misfit,
        "bias_m": datum.bias,
        "spread_m": datum.spread,
        "added_error_m": datum.error,
        "alignment": alignment_figures(alignment, result.change, result.site) if alignment else None,
        "drawn": result.change.assumption.mode is Mode.DRAWN,
        "removed_m": datum.removed,
        "unfixed_sheets": datum.unfixed,
    }


def _difference(change: Change, distortion: float) -> DifferenceFigures | None:
    if change.datum is None:
        return None
    areas = {name: each.observations.area for name, each in change.sheets.items()}
    sizes = {name: rms(each.deformation[each.observations.measured]) for name, each in change.sheets.items()}
    whole = math.sqrt(np.average(np.square(list(sizes.values())), weights=list(areas.values())))
    sheet = max((name for name in areas if areas[name] >= SMALL_SHEET * max(areas.values())), key=sizes.__getitem__)
    return {
        "size_m": sizes[sheet],
        "sheet": sheet,
        "alone": sheet in change.datum.unfixed and change.datum.share > 0,
        "rigid": distortion < RIGID * whole,
        "non_rigid_m": distortion,
        "removed_m": change.datum.removed,
        "removed_too_much": change.is_doubtful(),
        "plausible_m": change.ceilings.plausible,
    }


def _budget(change: Change) -> list[BudgetRow]:
    """The components that have any size. Each is its median over the measured area, as a standard deviation."""
    sheets, assumption, ceilings = change.sheets.values(), change.assumption, change.ceilings
    skip = sum(np.count_nonzero(each.observations.measured) for each in sheets) // SAMPLED + 1
    cells = [np.nonzero(each.observations.measured) for each in sheets]
    cells = [(row[::skip], column[::skip]) for row, column in cells]
    areas = np.repeat([each.frame.cell**2 for each in sheets], [len(row) for row, _ in cells])

    def size(variance: Callable[[Budget], Array | float]) -> float:
        values = [np.broadcast_to(variance(each.budget), each.frame.grid.shape)[at] for each, at in zip(sheets, cells)]
        return math.sqrt(weighted_median(np.concatenate(values), areas))

    main, estimated = next(iter(sheets)), change.datum is not None
    bounded = estimated and assumption.mode is not Mode.DRAWN
    rows = {
        "offset left in the values": (
            size(lambda each: np.square(each.kept)),
            ceilings.plausible if bounded and not assumption.error else None,
            "The known errors of the registration and between the stations. They are added in full.",
        ),
        "offset": (
            size(lambda each: np.maximum(each.offset, each.stated)),
            ceilings.offset if estimated else None,
            _offset_evidence(change),
        ),
        "stations": (size(lambda each: each.stations), None, "A tenth of the misfit in the overlaps of the stations."),
        "misfit": (size(lambda each: each.misfit), ceilings.misfit if bounded else None, _misfit_evidence(change)),
        "noise": (
            size(lambda each: each.noise),
            None,
            "The scatter of the points in each cell, after smoothing, with the error of the smoothing.",
        ),
        "correlated noise": (
            math.sqrt(main.field.noise.sill),
            math.sqrt(2) * main.observations.point_noise,
            "The quiet parts of the difference on the largest surface, before smoothing. It is not added, since what "
            "remains of it is in the noise.",
        ),
        "rounding and clutter": (
            size(lambda each: each.scan),
            None,
            "The step in which the coordinates are stored, and the points just outside the surface's layer.",
        ),
    }
    return [
        {"component": name, "size_m": value, "ceiling_m": ceiling, "rests_on": evidence}
        for name, (value, ceiling, evidence) in rows.items()
        if value or (name in ("offset", "misfit") and estimated)
    ]


def _offset_evidence(change: Change) -> str:
    if change.datum is None:
        return "The stated error of the registration. Against a design it is otherwise the noise of one point."
    prior = "the stated error" if change.assumption.error else "the noise of one point"
    if not change.datum.share:
        return f"No part is stable, so each shift and each tilt has {prior}."
    least = " It is at least the stated error." * bool(change.assumption.error)
    return f"The fit to the stable part. A direction that this does not fix has {prior}.{least}"


def _misfit_evidence(change: Change) -> str:
    if change.assumption.mode is Mode.DRAWN:
        return "What the offset leaves on the stable area that was drawn."
    otherwise = "the stated error" if change.assumption.error else "the noise of one point"
    overlap = change.ceilings.overlap
    source = "the overlaps of the stations" + f" and {otherwise}" * (overlap < 1) if overlap else otherwise
    shown = "What the offset leaves on the stable part" if change.datum and change.datum.share else "No part is stable"
    return f"{shown}. The ceiling comes from {source}."


def _dome_notes(height: float | None) -> list[Note]:
    if height is None:
        return []
    fact = (
        f"The pattern looks like a dome{', upside down' * (height < 0)}: its middle is {figure(1e3 * abs(height), 2)} "
        f"mm {'above' if height > 0 else 'below'} its rim. Drone surveys are often distorted in that way. A real "
        "movement of that shape looks the same."
    )
    return [Note(fact, "--align --distortion dome would remove it.")]


def registration_notes(result: Comparison) -> list[Note]:
    datum, notes = result.datum, _dome_notes(result.change.dome)
    if datum is None:
        return notes
    unregistered = result.whole_alignment is not None and was_unregistered(result.whole_alignment)
    if not datum.share:
        left = f" The scans were left as {'they fit best' if datum.removed else 'registered'}." * datum.aligned
        allowed = "the stated error" if result.change.assumption.error else "the largest plausible errors"
        fact = f"{NONE_STABLE}, so the error bars allow for {allowed} of the registration.{left}"
        return [*notes, Note("", f"{fact} If you know of a stable area, name it.")]  # a report has it as its basis
    if datum.aligned and datum.unfixed:
        names = ", ".join(datum.unfixed[:5]) + " and others" * (len(datum.unfixed) > 5)
        notes.append(
            Note(f"The stable part does not fix every shift and tilt of {names}. Those were left as registered.")
        )
    if result.moved and result.change.is_doubtful() and unregistered:
        notes.append(Note("The scans were not registered, so a movement of the whole site together cannot be seen."))
    elif result.moved and result.change.is_doubtful():
        fact = (
            f"The alignment removed {millimetres(datum.removed)} mm, which is more than a registration is usually off. "
            "If the scans were registered, that may be a movement of the whole site."
        )
        notes.append(Note(fact))
    if datum.aligned and result.change.assumption.distortion == "none" and datum.offset > result.site.frames[0].cell:
        fact = "The surfaces were fitted too far apart to be aligned well."
        notes.append(Note(fact, "Align the clouds with compare instead."))
    if result.whole_alignment and not result.whole_alignment.distortion.fixed[1:].all():
        fact = "The stable part says little about a dome, which widens the error bars."
        notes.append(Note(fact, "It should surround the site."))
    if result.change.assumption.mode is Mode.DRAWN and datum.misfit > result.change.ceilings.plausible / 2:
        fact = f"The stable area itself is distorted by {millimetres(datum.misfit)} mm, which widens every error bar."
        notes.append(Note(fact, "Check that all of it has stayed still."))
    if datum.share < SMALL_PART:
        fact = "The stable area is less than a tenth of the surface, so it says little about errors far from it."
        notes.append(Note(fact))
    return notes
