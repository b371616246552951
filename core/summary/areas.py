"""The figures of the client's areas, and volumes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..base.arrays import Array
from ..epochs.surface import Surface
from ..monitoring.brief import Brief, NamedArea
from ..monitoring.counted import Counted
from ..monitoring.judgement import judge
from ..monitoring.limits import INCONCLUSIVE, NOT_MEASURED
from ..products.comparison import Comparison
from ..schema.areas import (
    AreaFigures,
    AreaSizes,
    AreaState,
    ComparedArea,
    ComparedPart,
    DatedArea,
    MapVolumes,
    NamedState,
    TrackedArea,
)
from ..schema.unions import AnyArea, Judged
from .limits import DOUBTFUL, MAIN_SURFACE, state_figures
from .terms import EARTHWORKS
from .volumes import NO_VOLUMES, VOLUMES, means, tonnes, volumes_of

WholeArea = TypeVar("WholeArea", ComparedArea, TrackedArea, DatedArea)


def volume_figures(
    result: Comparison, cells: Mapping[str, Array], shares: Mapping[str, Array] | None = None
) -> MapVolumes:
    """Fill, cut and their difference, the net volume, over measured cells. Every cell counts, so the three add up."""
    sizes, bars = {}, {}
    for kind, sign in VOLUMES.items():
        own = {name: sign * result.sheets[name].deformation.take(each) >= 0 for name, each in cells.items()}
        parts = shares and {name: shares[name][each] for name, each in own.items()}
        volume = result.change.volume({name: cells[name][each] for name, each in own.items()}, parts)
        sizes[kind], bars[kind] = abs(volume.size) if sign else volume.size, volume.lod95
    return {**volumes_of(sizes, bars), "net_volume_noise_lod95_m3": volume.noise_lod95}


def on_surface(area: NamedArea, sheet: str) -> NamedArea:
    return replace(area, cells={sheet: area.cells[sheet]}, shares={sheet: area.shares[sheet]})


def area_state(
    counts: Mapping[str, Counted], area: NamedArea, share: float, surface: Surface, brief: Brief
) -> AreaState:
    cells = {name: area.mostly_inside(name) for name in area.cells}
    figures = state_figures(judge(counts, surface.site.sheets, cells, area.limits, share), surface, brief)
    return {**figures, "warning_m": area.limits.warning, "alarm_m": area.limits.alarm}


def judged_by_surfaces(area: WholeArea) -> WholeArea:
    """Marks the main surfaces of an area that spans several. One of those that is in doubt leaves the area so."""
    largest = max((each["surface_area_m2"] for each in area["surfaces"]), default=0)
    for each in area["surfaces"]:
        each["main"] = int(each["surface_area_m2"] >= MAIN_SURFACE * largest or each["against_rest_m"] is not None)
    doubt = next((each for each in area["surfaces"] if each["main"] and each["limit_reached"] in DOUBTFUL), None)
    if doubt and area["limit_reached"] == "none" and (area["warning_m"] or area["alarm_m"]):
        area["limit_reached"], area["inconclusive"] = INCONCLUSIVE, doubt["inconclusive"] or NOT_MEASURED
    return area


def area_figures(result: Comparison, area: NamedArea, counts: Mapping[str, Counted]) -> ComparedArea:
    """An area in which nothing was measured has no figures."""
    shown = {name: size for name in area.cells if (size := _shown(result.earlier, area, name))}
    parts: list[ComparedPart] = [
        {
            "name": area.name,
            "surface": name,
            **_row(result, on_surface(area, name), counts, size),
            "surface_area_m2": size,
            "main": 0,
        }
        for name, size in shown.items()
        if len(shown) > 1
    ]
    whole: ComparedArea = {**_row(result, area, counts, None), "surfaces": parts}
    return judged_by_surfaces(whole)


def _shown(surface: Surface, area: NamedArea, name: str) -> float:
    """How much of one sheet within an area the earlier epoch shows."""
    sheet = surface.sheets[name]
    return float((sheet.frame.cell_areas * sheet.cells.covered).take(area.cells[name]) @ area.shares[name])


def _row(result: Comparison, area: NamedArea, counts: Mapping[str, Counted], shown: float | None) -> AreaFigures:
    """Its measured share is that of the area which is `shown`, or else of its outline."""
    seen = {
        name: result.sheets[name].observations.measured.take(each)
        for name, each in area.cells.items()
        if name in result.sheets
    }
    cells, shares = ({name: values[name][own] for name, own in seen.items()} for values in (area.cells, area.shares))
    measured = sum(float(result.sheets[name].areas.take(each) @ shares[name]) for name, each in cells.items())
    share = min(measured / shown, 1.0) if shown else _measured_share(result, area, cells, shares)
    state = area_state(counts, area, share, result.earlier, result.presentation.brief)
    sizes: AreaSizes = {"mean_m": None, "mean_lod95_m": None, **NO_VOLUMES, "net_volume_noise_lod95_m3": None}
    if has_figures := state["peak_m"] is not None:
        volumes = volume_figures(result, cells, shares)
        sizes = {**sizes, **volumes}
        sizes["mean_m"], sizes["mean_lod95_m"] = means(volumes, measured)
    if result.earlier.source.exact and len(cells) == 1:
        sizes["gap_volume_m3"] = (
            _in_gaps(result, area, next(iter(cells)), (1 - share) * area.drawn) if has_figures else None
        )
    return {
        "name": area.name,
        "measured_share": share,
        "measured_area_m2": measured,
        "peak_m": state["peak_m"],
        "peak_lod95_m": state["peak_lod95_m"],
        **sizes,
        **tonnes(sizes, area.density),
        **state,
    }


def _in_gaps(result: Comparison, area: NamedArea, name: str, lacking: float) -> float | None:
    """The net volume that the holes of an area would add, if they were bridged by triangles.

    None unless those span most of the area that is `lacking`, which they do not where the scan ends within a pile.
    """
    sheet, cells = result.sheets[name], area.cells[name]
    grid, holes = sheet.frame.grid, ~sheet.observations.measured.take(cells)
    rim = np.flatnonzero(grid.around(cells[holes], 1) & sheet.observations.measured) if holes.any() else cells[:0]
    places, wanted = (np.column_stack(np.divmod(each, grid.shape[1])) for each in (rim, cells[holes]))
    if len(rim) < 3 or np.linalg.matrix_rank(places - places[0]) < 2:
        return None
    from scipy.interpolate import LinearNDInterpolator  # slow to import, and most jobs do without

    heights = LinearNDInterpolator(places, sheet.deformation.take(rim))(wanted)
    sizes = area.shares[name][holes] * sheet.frame.cell_areas.take(cells[holes])
    return float(np.nan_to_num(heights) @ sizes) if sizes @ np.isfinite(heights) > lacking / 2 else None


def _measured_share(
    result: Comparison, area: NamedArea, cells: Mapping[str, Array], shares: Mapping[str, Array]
) -> float:
    """The share of the outline as it was drawn. Round a wall in plan, it is that of the wall within the outline."""
    frames, flat, upright = result.site.sheets, 0.0, 0.0
    for name, own in cells.items():
        frame = frames[name]
        seen = float(frame.cell_areas.take(own) @ shares[name])
        if area.unrolled:
            flat += float(shares[name].sum()) * frame.cell**2
        elif frame.ground:
            row, column = np.divmod(own, frame.grid.shape[1])
            rise = frame.base.geometry(frame.grid.centres(0)[row], frame.grid.centres(1)[column])[3][:, 2]
            flat += float((frame.cell_areas.take(own) * np.abs(rise)) @ shares[name])
        else:
            upright += seen
    walls = sum(
        float(frames[name].cell_areas.take(each) @ area.shares[name])
        for name, each in area.cells.items()
        if not frames[name].ground
    )
    return min(upright / walls if upright > flat / 2 else flat / max(area.drawn, 1e-12), 1.0)


def area_rows(summary: Judged) -> list[dict[str, object]]:
    """The rows of areas.csv: one for each area and later epoch and, except in earthworks, for each of its surfaces."""
    rows, whole = [], summary["subject"] in EARTHWORKS
    areas: Sequence[AnyArea] = summary["named_areas"]
    for area in areas:
        course = {key: each for key, each in area.items() if "rate" in key or key == "behaviour"}
        epochs: Sequence[AnyArea | DatedArea] = area["history"] if "history" in area else [area]
        for epoch in epochs:
            latest = course if epoch.get("date") == area.get("date") else dict.fromkeys(course)
            parts: Sequence[NamedState] = [] if whole else epoch["surfaces"]
            for each in parts or [epoch]:
                own = {key: x for key, x in each.items() if key not in ("main", "surface_area_m2", "surfaces")}
                rows.append({"name": area["name"], **own, **latest, "surface": each.get("surface", "")})
    return rows
