"""The summaries of a fitted surface and of its export."""

from __future__ import annotations

from importlib.util import find_spec

from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..products.exports import Export
from ..schema.site import EpochFigures, ExportSummary, FittedSheet, LatticeFigures, SurfaceSummary
from .memory import remembered
from .notes import epoch_notes, noted, site_notes
from .site import sheets_by_name, site_summary


@remembered
def surface_summary(surface: Surface) -> SurfaceSummary:
    on_site = sheets_by_name(surface.site)
    sheets: list[FittedSheet] = [
        {
            **on_site[name],
            "area_m2": float(each.frame.cell_areas[each.cells.covered].sum(dtype=float)),
            "points_used": each.used,
            **_shape(each),
            "residual_rms_m": each.residual_rms,
        }
        for name, each in surface.sheets.items()
    ]
    return {
        **site_summary(surface.site),
        **epoch_figures(surface),
        "sheets": sheets,
        **noted(site_notes(surface.site) + epoch_notes(surface)),
    }


def epoch_figures(surface: Surface) -> EpochFigures:
    """The counts are those of all sheets, and the lattice is that of the largest. A design or a form has neither."""
    source, area = surface.source, covered_area(surface)
    if source.exact:
        return {"file": source.name, "kind": source.kind, "sha256": source.sha256, "covered_area_m2": area}
    return {
        "file": source.name,
        "kind": source.kind,
        "sha256": source.sha256,
        "selection": ", ".join(filter(None, (source.selection, source.outlines))),
        "stored_points": surface.points + sum(source.left_out.values()),
        "left_out": dict(source.left_out),
        "points": surface.points,
        "covered_area_m2": area,
        "points_used": surface.total("used"),
        "points_outside": surface.total("outside"),
        "points_repeated": surface.total("repeated"),
        "points_rejected": surface.total("rejected"),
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


def _shape(surface: SheetSurface) -> LatticeFigures:
    return {
        "criterion": surface.selection.criterion,
        "candidates": len(surface.selection.candidates),
        "control_points": list(surface.spline.control_points.shape),
        "knot_spacing_m": list(surface.spline.knot_spacing),
        "at_limit": surface.selection.at_limit,
    }


@remembered
def export_summary(export: Export) -> ExportSummary:
    splines = [each.spline for each in export.sheets.values()]
    return {
        **site_summary(export.surface.site),
        "cell_size_m": export.map.cell_size,
        "cad_control_points": list(splines[0][0].control_points.shape[:2]),
        "cad_error_m": max(each[1] for each in splines),
        "notes": [] if find_spec("rhino3dm") else ["For a B-spline that CAD reads, add the Python package rhino3dm."],
    }
