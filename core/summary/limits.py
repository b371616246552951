"""How a change stands against the client's limits, and the figures of the client's areas."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..base.arrays import Array
from ..epochs.surface import Surface
from ..monitoring.brief import Brief, NamedArea
from ..monitoring.limits import STATES, Limits, peak_index, worst
from ..products.comparison import Comparison
from .summaries import Summary, records

#: A value and its lod95 over the cells of each sheet.
Values = Mapping[str, tuple[Array, Array]]


def place_of(surface: Surface, brief: Brief, sheet: str, cell: int) -> Summary:
    """Where a cell lies: its sheet, the client's area if any, its coordinates and its chainage."""
    own = surface.sheets[sheet]
    area = next((each.name for each in brief.areas if cell in each.mostly_inside(sheet)), None)
    return {"sheet": sheet, "named_area": area, **records(brief.place(own.frame, own.place_of(np.array([cell]))))[0]}


def limit_figures(surface: Surface, values: Values, brief: Brief, quantity: str = "change") -> Summary:
    """The state, the area on which each limit is reached, and the `worst_place`: that furthest into its limits."""
    limits: dict[str, Summary] = {}
    places = []
    for name, (value, lod95) in values.items():
        frame, size = surface.site.sheets[name], np.abs(value)
        thresholds = brief.thresholds(frame)
        for limit, sizes in thresholds.items():
            row = limits.setdefault(limit, {"limit_m": brief.limits.given.get(limit), "reached": False})
            row["by_area"] = any(each.given.get(limit) != row["limit_m"] for each in brief.all_limits)
            row["reached"] |= bool(np.any(size >= sizes))
            for key, reach in (
                ("area_m2", size),
                ("certain_area_m2", size - lod95),
                ("possible_area_m2", size + lod95),
            ):
                row[key] = row.get(key, 0.0) + float(frame.cell_areas[reach >= sizes].sum(dtype=float))
        if thresholds and np.isfinite(value).any():
            ranks, nearest = brief.ranks(frame, value).ravel(), np.minimum.reduce(list(thresholds.values())).ravel()
            cell = peak_index(value.ravel() / nearest, lod95.ravel() / nearest, ranks)
            found = finding(quantity, float(value.flat[cell]), float(lod95.flat[cell]), brief.limits_at(frame, cell))
            places.append(found | place_of(surface, brief, name, cell))
    ordered = {name: limits[name] for name in STATES if name in limits}
    return {
        "limit_reached": worst(each["limit_reached"] for each in places),
        "limits": ordered,
        "worst_place": worst_of(places),
    }


def finding(quantity: str, value: float, lod95: float, limits: Limits) -> Summary:
    """One value against the limit that it reaches, or else against the next."""
    state = limits.reached(value)
    limit = limits.given.get(state) or min(limits.given.values(), default=None)
    return {"quantity": quantity, "value_m": value, "lod95_m": lod95, "limit_reached": state, "limit_m": limit}


def worst_of(findings: Sequence[Summary | None]) -> Summary | None:
    """The finding in the highest state that goes furthest beyond its limit."""
    return max(
        (each for each in findings if each and each["limit_m"]),
        key=lambda each: (STATES.index(each["limit_reached"]), abs(each["value_m"]) / each["limit_m"]),
        default=None,
    )


def with_findings(figures: Summary, findings: Sequence[Summary | None]) -> Summary:
    """The limit figures with other findings counted in, such as the closure of a tunnel."""
    place, limits = worst_of([figures["worst_place"], *findings]), dict(figures["limits"])
    state = place["limit_reached"] if place else "none"
    limits = {
        name: row | {"reached": row["reached"] or STATES.index(state) >= STATES.index(name)}
        for name, row in limits.items()
    }
    return {"limit_reached": state, "limits": limits, "worst_place": place}


def closure_findings(result: Comparison) -> list[Summary]:
    """The largest change of a tunnel's width and of its height."""
    findings, brief = [], result.presentation.brief
    for tunnel, table in result.closures:
        along = brief.chainage.along(tunnel)
        for quantity in ("width", "height"):
            value, lod95 = table[f"{quantity}_change_m"], table[f"{quantity}_change_lod95_m"]
            if along and np.isfinite(value).any():
                row = peak_index(value, lod95, brief.limits.ranks(value))
                u = np.interp(table["chainage_m"][row : row + 1], *along)
                place = records(brief.place(tunnel, np.array([*tunnel.middle(u), u, u * np.nan])))[0]
                found = finding(quantity, float(value[row]), float(lod95[row]), brief.limits)
                findings.append(found | {"sheet": tunnel.name, "named_area": None} | place)
    return findings


def displaced_findings(result: Comparison) -> list[Summary]:
    """The displacement of each part of the structure that has left its place."""
    findings, brief, site = [], result.presentation.brief, result.site
    for each in (each for each in result.account.displaced if not each.portable):
        frame = site.frames[max(int(np.median(result.earlier.owner[each.indices[0]])), 0)]
        place = records(brief.place(frame, np.vstack([centre := each.centre[:, None], frame.project(centre)[:2]])))[0]
        found = finding("displacement", float(np.linalg.norm(each.shift)), each.lod95, brief.limits)
        findings.append(found | {"sheet": frame.name, "named_area": None} | place)
    return findings


def volume_figures(
    result: Comparison, cells: Mapping[str, Array], shares: Mapping[str, Array] | None = None
) -> Summary:
    """Fill, cut and their difference, the net volume, over measured cells. Every cell counts, so the three add up."""
    figures: Summary = {}
    for kind, sign in (("fill", 1), ("cut", -1), ("net", 0)):
        own = {name: sign * result.sheets[name].deformation.take(each) >= 0 for name, each in cells.items()}
        parts = shares and {name: shares[name][each] for name, each in own.items()}
        volume, lod95 = result.change.volume({name: cells[name][each] for name, each in own.items()}, parts)
        figures |= {f"{kind}_volume_m3": abs(volume) if sign else volume, f"{kind}_volume_lod95_m3": lod95}
    return figures


def peak_within(values: Values, cells: Mapping[str, Array], limits: Limits) -> tuple[str, int, float, float] | None:
    """The sheet, the cell, the value and the lod95 of the peak among some cells; None if none was measured."""
    names = [name for name in cells if name in values and len(cells[name])]
    value, lod95 = (
        np.concatenate([np.zeros(0), *(values[name][k].take(cells[name]) for name in names)]) for k in (0, 1)
    )
    if not np.isfinite(value).any():
        return None
    top = peak_index(value, lod95, limits.ranks(value))
    sheet = names[int(np.searchsorted(np.cumsum([len(cells[name]) for name in names]), top, "right"))]
    return sheet, int(np.concatenate([cells[name] for name in names])[top]), float(value[top]), float(lod95[top])


def area_figures(result: Comparison, area: NamedArea) -> Summary:
    """One row of areas.csv. An area in which nothing was measured has no figures."""
    known = {
        name: result.sheets[name].observations.measured.take(each)
        for name, each in area.cells.items()
        if name in result.sheets
    }
    cells, shares = ({name: values[name][own] for name, own in known.items()} for values in (area.cells, area.shares))
    measured = sum(float(result.sheets[name].areas.take(each) @ shares[name]) for name, each in cells.items())
    peak = peak_within(result.values, {name: area.mostly_inside(name) for name in cells}, area.limits)
    volumes, share = volume_figures(result, cells, shares), _measured_share(result, area, cells, shares)
    row: Summary = {"name": area.name, "measured_share": share, "measured_area_m2": measured}
    sizes = {"peak_m": peak and peak[2], "peak_lod95_m": peak and peak[3]}
    sizes |= {f"mean{part}_m": volumes[f"net_volume{part}_m3"] / (measured or 1) for part in ("", "_lod95")}
    row |= {key: each if peak else None for key, each in (sizes | volumes).items()}
    row |= {"warning_m": area.limits.warning, "alarm_m": area.limits.alarm}
    row["limit_reached"] = area.limits.reached(peak[2]) if peak else "not measured"
    place = place_of(result.earlier, result.presentation.brief, *peak[:2]) if peak else {}
    return row | {key: place.get(key) for key in ("sheet", "x", "y", "z", "chainage_m")}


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
    return min(upright / walls if upright > flat else flat / max(area.drawn, 1e-12), 1.0)
