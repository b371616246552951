"""The summary of a comparison."""

from __future__ import annotations

from ..base.confidence import SIGNIFICANCE
from ..base.progress import Progress
from ..history.drivers import years
from ..monitoring.judgement import Judgement
from ..monitoring.limits import Limits
from ..monitoring.record import date_label
from ..products.comparison import Comparison
from ..references.forms import TOE
from ..schema.account import AccountFigures
from ..schema.areas import ComparedArea, PileTotals
from ..schema.comparison import ComparedSheet, ComparisonSummary, EstimateFigures, PairFigures, PairSummary, ZoneRow
from ..schema.findings import DismissedFinding
from ..tracking.sliding import looks_slid
from .account import account_figures
from .annexes import annex_figures
from .areas import area_figures
from .change import change_figures, estimate_figures
from .findings import closure_figures, closure_findings, displaced_findings, place_of, plain_finding
from .limits import area_doubts, judged_sheets, missing_doubts, sheet_standing, standing, with_doubts
from .memory import remembered
from .notes import Note, epoch_notes, noted, site_notes
from .numbers import percent
from .reference import reference_figures, reference_words
from .registration import registration_figures, registration_notes, rigid_figures
from .rows import known, part, records
from .site import sheets_by_name, sign_words, site_summary
from .surface import covered_area, epoch_figures
from .terms import EARTHWORKS, brief_figures, rate_period
from .volumes import tonnes

#: An epoch that shows less than this share of the area that the other shows gets a note.
MUCH_LESS = 0.75
#: So many of the largest sheets are examined for a slide.
SLID_SHEETS = 8
SLID = (
    "The map of {} repeats the relief, as it does where a surface has slid along itself. It shows only a part of that "
    "movement."
)
#: Ground whose largest zone is so many metres deep or high is reported as earthworks.
DUG = 0.25


@remembered
def comparison_summary(result: Comparison, progress: Progress | None = None) -> ComparisonSummary:
    return figures_of(result, _slid(result), progress)


def pair_summary(result: Comparison, against_baseline: bool) -> PairSummary:
    """That of a pair of a series, which prints only the notes of the pairs that are `against_baseline`."""
    summary = figures_of(result, _slid(result) if against_baseline else [])
    closures, displacements = closure_findings(summary["closure"]), displaced_findings(result)
    return {**part(summary, PairFigures), "closures": closures, "displacements": displacements}


def figures_of(result: Comparison, slid: list[str], progress: Progress | None = None) -> ComparisonSummary:
    """The summary, given the sheets that look as if they have `slid`, which takes long to find out.

    The noise, the model and the smallest detectable change at the top level are those of the largest sheet.
    """
    poll = progress or Progress()
    poll()
    site, brief, subject = result.site, result.presentation.brief, _subject(result)
    poll()
    judged, account, on_site = _judged(result), account_figures(result), site_summary(site)
    closure, reference = closure_figures(result.closures, brief), reference_figures(result, subject in EARTHWORKS)
    gap = reference.get("straightedge") if reference else None
    others = [gap, *closure_findings(closure), *displaced_findings(result)]
    own, named = {name: change_figures(result, [name]) for name in result.sheets}, sheets_by_name(site)
    sheets: list[ComparedSheet] = [
        {
            **named[name],
            "area_m2": figures["measured_area_m2"],
            "moved": figures["p_value"] < SIGNIFICANCE,
            **figures,
            **estimate_figures(result.sheets[name]),
            **sheet_standing(name, result.counts, judged, result.earlier, brief, others, account["missing"]),
        }
        for name, figures in own.items()
    ]
    poll()
    whole = own[sheets[0]["name"]] if len(own) == 1 else change_figures(result, list(own))
    areas = [area_figures(result, each, result.counts) for each in brief.areas]
    state = standing(result.counts, judged, result.earlier, brief, "change", others)
    dug = {each.name: sign_words("fill", "cut") for each in site.frames if each.ground}
    time, rigid = float(years(result.dates)[1]) if result.dates else 0.0, rigid_figures(result)
    return {
        **on_site,
        "words": on_site["words"] | (dug if subject in EARTHWORKS and not reference else reference_words(result)),
        "moved": result.moved,
        **whole,
        **tonnes(whole, brief.density),
        **with_doubts(state, area_doubts(areas, brief) + missing_doubts(account["missing"], brief)),
        "dates": [date_label(each) for each in result.dates] if result.dates else None,
        "interval_days": 365.25 * time if result.dates else None,
        "rate_period": rate_period(365.25 * time, brief),
        "peak_rate_m_per_year": whole["peak_deformation_m"] / time if time > 0 else None,
        "median_rate_m_per_year": whole["median_deformation_m"] / time if time > 0 else None,
        "peak_rate_lod95_m_per_year": (whole["peak_deformation_lod95_m"] or 0) / time if time > 0 else None,
        **brief_figures(site, brief),
        "reference": reference,
        "subject": subject,
        "closure": closure,
        "piles": _piles(areas) if subject == "stockpiles" else None,
        "sliding": bool(slid),
        "verdict": result.verdict,
        "alignment": None if result.alignment is None else result.alignment.tolist(),
        "measured_share": result.measured_share,
        "sheets": sheets,
        "sheets_not_measured": [name for name in site.sheets if name not in result.sheets],
        **account,
        "zones": _zones(result),
        "dismissed": _dismissed(result),
        "named_areas": areas,
        **annex_figures(result.samples, result.profiles),
        "rigid": rigid,
        **registration_figures(result, rigid),
        **part(sheets[0], EstimateFigures),
        "cell_size_m": result.map.cell_size,
        "registration_error_m": result.change.assumption.error,
        "earlier": epoch_figures(result.earlier),
        "later": epoch_figures(result.later),
        **noted(_notes(result, slid, account)),
    }


def _judged(result: Comparison) -> dict[str, Judgement]:
    """Against a reference, what there was to measure is what the survey shows and the reference covers."""
    earlier, later = result.earlier, result.later
    both = (earlier, later) if earlier.source.kind != later.source.kind else (earlier,)
    return judged_sheets(result.counts, both, result.presentation, result.presentation.brief)


def _subject(result: Comparison) -> str:
    """What a report is about, and so what leads it."""
    brief, zone = result.presentation.brief, next((each for each in result.zones if not each.dismissed), None)
    weighed = brief.density or any(each.density for each in brief.areas)
    dug = zone and result.site.sheets[zone.sheet].ground and abs(zone.peak) >= DUG
    levelled = result.form and result.form.level is not None
    if (result.earlier.source.name == TOE and result.earlier.source.exact) or (
        levelled and brief.areas and (dug or weighed)
    ):
        return "stockpiles"
    return "tunnel" if result.closures else "earthworks" if dug or weighed else "structure"


def _piles(areas: list[ComparedArea]) -> PileTotals:
    """The sum of the piles that were measured. They share the errors of the scan, so their error bars add up."""
    piles = [each for each in areas if each["net_volume_m3"] is not None]
    weighed = all("net_tonnes" in each for each in piles)
    return {
        "volume_m3": sum(known(each["net_volume_m3"]) for each in piles),
        "volume_lod95_m3": sum(known(each["net_volume_lod95_m3"]) for each in piles),
        "tonnes": sum(known(each["net_tonnes"]) for each in piles) if weighed else None,
        "tonnes_lod95": sum(known(each["net_tonnes_lod95"]) for each in piles) if weighed else None,
    }


def _zones(result: Comparison) -> list[ZoneRow]:
    rows, areas = records(result.zone_table, ZoneRow), result.presentation.brief.areas
    for row, zone in zip(rows, result.zones):
        row["named_area"] = next((x.name for x in areas if zone.peak_cell in x.mostly_inside(zone.sheet)), None)
        row["offset_decides"] = bool(zone.judgement.worst and zone.judgement.worst.offset_decides)
    return rows


def _dismissed(result: Comparison) -> list[DismissedFinding]:
    """The zones that the user has set aside, each with its reason."""
    rows: list[DismissedFinding] = []
    brief = result.presentation.brief
    for zone in (each for each in result.zones if each.dismissed):
        place = place_of(result.earlier, brief, zone.sheet, zone.peak_cell)
        rows.append({"reason": zone.dismissed, **plain_finding("change", zone.peak, zone.peak_lod95, Limits(), place)})
    return rows


def _slid(result: Comparison) -> list[str]:
    if result.earlier.source.exact or result.later.source.exact:
        return []
    return [name for name, each in list(result.sheets.items())[:SLID_SHEETS] if looks_slid(each)]


def _notes(result: Comparison, slid: list[str], account: AccountFigures) -> list[Note]:
    notes = [*site_notes(result.site), *epoch_notes(result.earlier), *epoch_notes(result.later)]
    less, more = sorted((result.earlier, result.later), key=covered_area)
    if (
        (share := covered_area(less) / covered_area(more)) < MUCH_LESS
        and less.source.kind != "form"
        and not result.form
    ):
        shows = f"{less.source.name} shows only {percent(share)} of the area that {more.source.name} shows."
        notes.append(Note(f"{shows} The rest is not measured."))
    if result.form and len(result.later.sheets) > 1:
        names = ", ".join(result.form.sheets[:8])
        notes.append(Note(f"The form is that of {names}. The other surfaces were not checked."))
    if slid:
        notes.append(Note(SLID.format(", ".join(slid[:5])), "Use track to measure all of it."))
    if result.dates and result.dates[0] > result.dates[1]:
        reversed_ = "By the dates in their names, the earlier scan is the later one. Every sign would then be reversed."
        notes.append(Note(reversed_))
    if result.earlier.source.sha256 == result.later.source.sha256:
        notes.append(Note("The earlier and the later scan are the same file."))
    brief = result.presentation.brief
    used = {x.dismissed for x in result.zones} | {x["dismissed"] for x in account["missing"]}
    used |= {x["dismissed"] for x in account["displaced"]}
    if not result.presentation.in_series and (idle := [x.name for x in brief.dismissals if x.name not in used]):
        notes.append(Note("", f"No finding lies wholly within the polygon for {idle[0]!r}, so that dismisses nothing."))
    return notes + registration_notes(result)
