"""The numbers of a result as plain data: the content of summary.json. Lengths are in metres."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import singledispatch
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Array, weighted_median
from ..base.sheets import is_member
from ..base.version import VERSION
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..frames.frame import SheetFrame
from ..io.crs import describe
from ..io.grid_scale import NOTABLE, grid_scales
from ..io.rasters import FILLED
from ..io.units import unit_name
from ..monitoring.brief import Brief
from ..monitoring.limits import STATES
from ..monitoring.record import Record
from ..products.comparison import MOVED
from ..products.exports import Export
from ..selection.search import Selection
from ..sites.atlas import movement_words
from ..sites.site import Site
from .numbers import figure, in_ascii, percent, square_metres

Summary = dict[str, Any]
#: The subjects of a report in which volumes lead.
EARTHWORKS = "earthworks", "stockpiles"
#: An epoch that loses more than this share of its points to the frame's outline gets a note.
NOTABLE_SHARE = 0.02
#: So does one that loses more than this share as clutter.
MUCH = 0.2
#: A rate is given a year over at least so many days, and a month over so many. Otherwise it is given a day.
YEARLY, MONTHLY = 180, 30


class Note(NamedTuple):
    """A `fact` for the client, and any `advice` for whoever runs the program."""

    fact: str
    advice: str = ""


def noted(notes: Sequence[Note]) -> Summary:
    """The `notes` have both parts. The `remarks` are the facts alone, as a report prints them."""
    return {"notes": [in_ascii(" ".join(filter(None, x))) for x in notes], "remarks": [x.fact for x in notes if x.fact]}


#: The module that summarizes each kind of result.
_MODULES = {
    "Comparison": "comparison",
    "Series": "series",
    "Tracking": "tracking",
    "Samples": "points",
    "Profiles": "sections",
}
_KNOWN: WeakKeyDictionary[object, Summary] = WeakKeyDictionary()


def summarize(result: object) -> Summary:
    """The figures of any result, also of one that was loaded from a file, as JSON-ready data."""
    if result not in _KNOWN:
        import_module(f"{__package__}.{_MODULES.get(type(result).__name__, 'summaries')}")
        _KNOWN[result] = summary_of(result)
    return dict(_copied(_KNOWN[result]))


def _copied(data: Any) -> Any:
    """As `deepcopy`, which is several times slower on the summary of hundreds of epochs."""
    if isinstance(data, dict):
        return {key: _copied(each) for key, each in data.items()}
    return [_copied(each) for each in data] if isinstance(data, list) else data


@singledispatch
def summary_of(result: object) -> Summary:
    raise TypeError(f"There is no summary of a {type(result).__name__}.")


@summary_of.register(Site)
def _site(site: Site) -> Summary:
    """With several sheets, the extent and the cell size are those of the largest."""
    main, guessed = site.frames[0], [each.name for each in site.surfaces if each.guessed]
    several = {
        "frame": "site",
        "frame_reason": f"the scan shows {len(site.sheets)} sheets",
        "sign": "Positive is towards the open side of each surface, the side that the scanner saw."
        if not guessed
        else "Positive is towards the open side of each surface.",
        "open_side_guessed": bool(guessed),
        "map": "plan" if any(each.ground for each in site.frames) else "unrolled",
    }
    return {
        "version": VERSION,
        **_frame(main),
        **(several if len(site.sheets) > 1 else {}),
        "crs": describe(site.reference),
        "sheets": [sheet_summary(site, name) for name in site.sheets],
        "words": {each.name: dict(zip(("positive", "negative"), movement_words(each))) for each in site.frames},
        "units": {"plan": unit_name(site.reference.horizontal_unit), "level": unit_name(site.reference.vertical_unit)},
        **noted(site_notes(site)),
    }


def site_notes(site: Site) -> list[Note]:
    guessed = ", ".join([each.name for each in site.surfaces if each.guessed][:5])
    side = f"The open side of {guessed} is a guess, since nothing shows where the scanner stood."
    excess = float(grid_scales(site.reference, site.frames[0].origin).prod()) - 1
    size = f"{percent(abs(excess), 1)} {'larger' if excess > 0 else 'smaller'}"
    scale = Note(f"Areas and volumes are those of the grid, and are {size} than on the ground.")
    # A report names the positive side of such a surface by its compass point, which is no guess.
    return [Note("", f"{side} Give a viewpoint to settle it.")] * bool(guessed) + [scale] * (abs(excess) > NOTABLE)


def rate_period(days: float, brief: Brief) -> str:
    """The period of the limits on the rate, or else one that suits the length of the campaign."""
    suited = "year" if days >= YEARLY else "month" if days >= MONTHLY else "day"
    return next(reversed(brief.rate_periods.values()), suited)


def standing_findings(summary: Summary) -> list[Summary]:
    """The zones of a comparison or the areas of a series, without those that were dismissed."""
    return [each for key in ("zones", "areas") for each in summary.get(key, ()) if not each["dismissed"]]


def listed_sheets(sheets: list[Summary], most: int) -> tuple[list[Summary], str]:
    """The sheets that get a line of their own, those that moved first to be chosen; and a sentence on the others."""
    wanted = [each for each in sheets if each.get("moved") or each.get("limit_reached") in STATES[1:]]
    wanted += [each for each in sheets if not (each["member"] or each in wanted)]
    names = {each["name"] for each in wanted[:most]}
    listed, others = ([each for each in sheets if (each["name"] in names) == kept] for kept in (True, False))
    kinds = Counter(each["name"].split()[0] if each["member"] else "smaller surface" for each in others)
    counts = ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in kinds.items())
    moved = sum(bool(each.get("moved")) for each in others)
    state = (f" Of them, {moved} moved." if moved else " No movement was found there.") * any(
        "moved" in x for x in others
    )
    return (
        listed,
        f"Not listed: {counts}, with {square_metres(sum(x['area_m2'] for x in others))} m² in all.{state}"
        * bool(others),
    )


def _frame(frame: SheetFrame) -> Summary:
    return {
        "frame": frame.kind,
        "frame_reason": frame.reason,
        "sign": frame.sign,
        "open_side_guessed": frame.guessed,
        "map": "plan" if frame.ground else "unrolled",
        "extent_m": list(frame.domain.extent),
        "frame_cell_size_m": frame.cell,
    }


def sheet_summary(site: Site, name: str) -> Summary:
    """Which sheet this is, and where. Its area is that of its facets, until a fit or a comparison knows better."""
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


@summary_of.register(Surface)
def _surface(surface: Surface) -> Summary:
    sheets = [
        sheet_summary(surface.site, name)
        | {"area_m2": float(each.frame.cell_areas[each.cells.covered].sum(dtype=float)), "points_used": each.used}
        | _shape(each)
        | {"residual_rms_m": each.residual_rms}
        for name, each in surface.sheets.items()
    ]
    return {
        **summarize(surface.site),
        **epoch_summary(surface),
        "sheets": sheets,
        **noted(site_notes(surface.site) + epoch_notes(surface)),
    }


def epoch_summary(surface: Surface) -> Summary:
    """The counts are those of all sheets, and the lattice is that of the largest. A design or a form has neither."""
    named = {"file": surface.source.name, "kind": surface.source.kind, "sha256": surface.source.sha256}
    if surface.source.exact:
        return named | {"covered_area_m2": covered_area(surface)}
    return named | {
        "selection": ", ".join(filter(None, (surface.source.selection, surface.source.outlines))),
        "stored_points": surface.points + sum(surface.source.left_out.values()),
        "left_out": dict(surface.source.left_out),
        "points": surface.points,
        "covered_area_m2": covered_area(surface),
        **{f"points_{count}": surface.total(count) for count in ("used", "outside", "repeated", "rejected")},
        "points_on_no_sheet": surface.on_no_sheet,
        "points_on_other_sheets": surface.on_other_sheets,
        "rejected_share": surface.rejected_share,
        "stations": surface.stations.count,
        "station_misfit_m": surface.stations.misfit,
        **_shape(next(iter(surface.sheets.values()))),
        "residual_rms_m": surface.residual_rms,
    }


def covered_area(surface: Surface) -> float:
    return sum(float(each.frame.cell_areas[each.cells.covered].sum(dtype=float)) for each in surface.sheets.values())


def _shape(surface: SheetSurface) -> Summary:
    return {
        "criterion": surface.selection.criterion,
        "candidates": len(surface.selection.candidates),
        "control_points": list(surface.spline.control_points.shape),
        "knot_spacing_m": list(surface.spline.knot_spacing),
        "at_limit": surface.selection.at_limit,
    }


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


def brief_figures(site: Site, brief: Brief) -> Summary:
    """The project's entries, and where its chainage starts."""
    chainage, walls = (
        brief.chainage,
        [each for each in site.frames if not each.ground and (brief.chainage.stated or not each.is_upright)],
    )
    start, sheet = None if chainage.centreline is None else chainage.centreline[0], None
    if start is None and walls:
        start, sheet = walls[0].middle(np.array(walls[0].domain.origin[:1]))[:2, 0], walls[0].name
    origin = None if start is None else dict(zip("xy", (start / site.reference.horizontal_unit).tolist()))
    return {
        "project": {key: each for key, each in asdict(brief.project).items() if each and key != "logo"},
        "chainage": origin
        and {"start_m": chainage.start, **origin, "along": sheet or "centreline", "stated": chainage.stated},
    }


def annex_figures(samples: object | None, profiles: object | None) -> Summary:
    """The monitoring points and the sections that are a part of a result."""
    wanted = "points", "measured_points", "largest_change_m", "agreement", "sections", "convergence"
    return {key: each for part in (samples, profiles) if part for key, each in summarize(part).items() if key in wanted}


@summary_of.register(Record)
def _record(record: Record) -> Summary:
    """What a saved result still holds: its figures for the last epoch, and in a series those of its rate."""
    sheets, verdict = record.sheets.values(), record.verdicts and record.verdicts[-1]
    known = [np.isfinite(each.changes[-1, 0]) for each in sheets]
    value, lod95 = np.concatenate([each.changes[-1][:, own] for each, own in zip(sheets, known)], axis=1, dtype=float)
    areas = np.concatenate([each.frame.cell_areas[own] for each, own in zip(sheets, known)], dtype=float)
    squares = np.repeat([each.frame.cell**2 for each in sheets], [each.sum() for each in known])
    certain = np.abs(value) - lod95
    counted, found = np.concatenate([x.counted[-1][:, own] for x, own in zip(sheets, known)], axis=1, dtype=float)
    shown = np.where(np.isfinite(found) & (certain > 0), counted, 0)
    summary = {
        **summarize(record.site),
        "files": record.names,
        "dates": record.dates and record.labels,
        "verdict": verdict,
        "moved": MOVED[verdict] if verdict else None,
        "median_deformation_m": weighted_median(value, squares),
        "median_lod95_m": weighted_median(lod95, squares),
        "peak_deformation_m": float(shown[np.abs(shown).argmax()]),
        "significant_share": float(areas @ (certain > 0) / areas.sum()),
        "measured_area_m2": float(areas.sum()),
    }
    if rates := [each.rate[0][np.isfinite(each.rate[0])] for each in sheets if each.rate is not None]:
        summary["median_rate_m_per_year"] = float(np.median(np.concatenate(rates)))
    return summary


@summary_of.register(Export)
def _export(export: Export) -> Summary:
    splines = [each.spline for each in export.sheets.values()]
    spline, error = splines[0][0], max(each[1] for each in splines)
    notes = [] if find_spec("rhino3dm") else ["For a B-spline that CAD reads, add the Python package rhino3dm."]
    cad = {"cad_control_points": list(spline.control_points.shape[:2]), "cad_error_m": error}
    return {**summarize(export.surface.site), "cell_size_m": export.map.cell_size, **cad, "notes": notes}


def records(table: dict[str, Array]) -> list[Summary]:
    """Rows of plain values, with None for a missing number."""
    rows = zip(*(each.tolist() for each in table.values()))
    return [
        {name: None if isinstance(each, float) and math.isnan(each) else each for name, each in zip(table, row)}
        for row in rows
    ]


def columns(rows: Sequence[Summary]) -> dict[str, Array]:
    """The reverse of `records`, without the entries that are lists or groups. A missing text is empty."""
    table = {key: [row.get(key) for row in rows] for key in dict.fromkeys(key for row in rows for key in row)}
    texts = {key for key, values in table.items() if any(isinstance(each, str) for each in values)}
    return {
        key: np.array([each or "" for each in values], dtype=str)
        if key in texts
        else np.array(values, dtype=int if all(type(each) is int for each in values) else float)
        for key, values in table.items()
        if not any(isinstance(each, (list, dict)) for each in values)
    }


def scores(surface: Surface) -> dict[str, list[Any]]:
    """One row for each candidate lattice of each sheet."""
    tables = {name: _scores(each.selection) for name, each in surface.sheets.items()}
    return {"sheet": [name for name, each in tables.items() for _ in each["weight"]]} | {
        title: [x for each in tables.values() for x in each[title]] for title in next(iter(tables.values()))
    }


def _scores(selection: Selection) -> dict[str, list[Any]]:
    candidates, best = selection.candidates, selection.best
    return {
        "control_points_u": [each.control_points[0] for each in candidates],
        "control_points_v": [each.control_points[1] for each in candidates],
        "supported": [each.supported for each in candidates],
        "residual_sum_m2": [each.residual_sum for each in candidates],
        selection.criterion: [each.score for each in candidates],
        "weight": selection.weights.tolist(),
        "selected": [int(each is best) for each in candidates],
    }
