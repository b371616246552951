"""The figures of the client's areas, and volumes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import LinearNDInterpolator

from ..base.arrays import Array
from ..epochs.surface import Surface
from ..monitoring.brief import Brief, NamedArea
from ..monitoring.counted import Counted
from ..monitoring.judgement import judge
from ..monitoring.limits import INCONCLUSIVE, NOT_MEASURED
from ..products.comparison import Comparison
from .limits import MAIN_SURFACE, state_figures
from .summaries import EARTHWORKS, Summary

VOLUMES = {"fill": 1, "cut": -1, "net": 0}


def volume_figures(
    result: Comparison, cells: Mapping[str, Array], shares: Mapping[str, Array] | None = None
) -> Summary:
    """Fill, cut and their difference, the net volume, over measured cells. Every cell counts, so the three add up."""
    figures: Summary = {}
    for kind, sign in VOLUMES.items():
        own = {name: sign * result.sheets[name].deformation.take(each) >= 0 for name, each in cells.items()}
        parts = shares and {name: shares[name][each] for name, each in own.items()}
        volume = result.change.volume({name: cells[name][each] for name, each in own.items()}, parts)
        figures[f"{kind}_volume_m3"] = abs(volume.size) if sign else volume.size
        figures[f"{kind}_volume_lod95_m3"] = volume.lod95
    return figures | {"net_volume_noise_lod95_m3": volume.noise_lod95}


def tonnes(volumes: Summary, density: float | None) -> Summary:
    """The masses of a row's volumes, if it has a density. The error bars take that to be exact."""
    if not density:
        return {}
    sizes = {f"{kind}_tonnes{x}": volumes[f"{kind}_volume{x}_m3"] for kind in VOLUMES for x in ("", "_lod95")}
    return {"density_t_per_m3": density} | {key: each and density * each for key, each in sizes.items()}


def on_surface(area: NamedArea, sheet: str) -> NamedArea:
    return replace(area, cells={sheet: area.cells[sheet]}, shares={sheet: area.shares[sheet]})


def area_state(counts: Mapping[str, Counted], area: NamedArea, share: float, surface: Surface, brief: Brief) -> Summary:
    cells = {name: area.mostly_inside(name) for name in area.cells}
    figures = state_figures(judge(counts, surface.site.sheets, cells, area.limits, share), surface, brief)
    return figures | {"warning_m": area.limits.warning, "alarm_m": area.limits.alarm}


def with_surfaces(row: Summary, surfaces: Sequence[Summary]) -> Summary:
    """An area that spans several surfaces has a row for each. A main one that is in doubt leaves the area so."""
    largest = max((each["surface_area_m2"] for each in surfaces), default=0)
    rows = [
        each | {"main": int(each["surface_area_m2"] >= MAIN_SURFACE * largest or each["against_rest_m"] is not None)}
        for each in surfaces
    ]
    limited = row["limit_reached"] == "none" and (row["warning_m"] or row["alarm_m"])
    doubt = next((x for x in rows if x["main"] and x["limit_reached"] in (INCONCLUSIVE, NOT_MEASURED)), None)
    state = (
        {"limit_reached": INCONCLUSIVE, "inconclusive": doubt["inconclusive"] or NOT_MEASURED}
        if doubt and limited
        else {}
    )
    return row | state | {"surfaces": rows}


def area_figures(result: Comparison, area: NamedArea, counts: Mapping[str, Counted]) -> Summary:
    """An area in which nothing was measured has no figures."""
    surfaces, shown = [], {name: _shown(result.earlier, area, name) for name in area.cells}
    for name in (each for each in shown if shown[each] and sum(map(bool, shown.values())) > 1):
        part = _row(result, on_surface(area, name), counts, shown[name])
        surfaces.append({"name": area.name, "surface": name} | part | {"surface_area_m2": shown[name]})
    return with_surfaces(_row(result, area, counts, None), surfaces)


def _shown(surface: Surface, area: NamedArea, name: str) -> float:
    """How much of one sheet within an area the earlier epoch shows."""
    sheet = surface.sheets[name]
    return float((sheet.frame.cell_areas * sheet.cells.covered).take(area.cells[name]) @ area.shares[name])


def _row(result: Comparison, area: NamedArea, counts: Mapping[str, Counted], shown: float | None) -> Summary:
    """Its measured share is that of the area which is `shown`, or else of its outline."""
    known = {
        name: result.sheets[name].observations.measured.take(each)
        for name, each in area.cells.items()
        if name in result.sheets
    }
    cells, shares = ({name: values[name][own] for name, own in known.items()} for values in (area.cells, area.shares))
    measured = sum(float(result.sheets[name].areas.take(each) @ shares[name]) for name, each in cells.items())
    share = min(measured / shown, 1.0) if shown else _measured_share(result, area, cells, shares)
    volumes, brief = volume_figures(result, cells, shares), result.presentation.brief
    state = area_state(counts, area, share, result.earlier, brief)
    sizes = {f"mean{part}_m": volumes[f"net_volume{part}_m3"] / (measured or 1) for part in ("", "_lod95")} | volumes
    if result.earlier.source.exact and len(cells) == 1:
        sizes["gap_volume_m3"] = _in_gaps(result, area, next(iter(cells)), (1 - share) * area.drawn)
    sizes = {key: None if state["peak_m"] is None else each for key, each in sizes.items()}
    row = {"name": area.name, "measured_share": share, "measured_area_m2": measured}
    return row | {key: state[key] for key in ("peak_m", "peak_lod95_m")} | sizes | tonnes(sizes, area.density) | state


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


def area_rows(summary: Summary) -> list[Summary]:
    """The rows of areas.csv: one for each area and later epoch and, except in earthworks, for each of its surfaces."""
    rows, whole = [], summary["subject"] in EARTHWORKS
    for area in summary["named_areas"]:
        course = {key: each for key, each in area.items() if "rate" in key or key == "behaviour"}
        for epoch in area.get("history", [area]):
            latest = course if epoch.get("date") == area.get("date") else dict.fromkeys(course)
            for part in [epoch] if whole else epoch["surfaces"] or [epoch]:
                own = {key: each for key, each in part.items() if key not in ("main", "surface_area_m2", "surfaces")}
                rows.append({"name": area["name"]} | own | latest | {"surface": part.get("surface", "")})
    return rows
