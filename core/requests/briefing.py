"""From the client's terms as the user gave them to the brief on a site."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import UNROLLED_NAME, UNROLLED_WKT, Places, Polygons, name_field
from ..frames.chainage import Chainage
from ..io.crs import polygons_in, to_site
from ..monitoring.brief import Brief, NamedArea, Project
from ..monitoring.limits import Limits
from ..sites.site import Site
from .lengths import require_sensible
from .options import BriefOptions
from .places import Shapes, is_unrolled, shares_within
from .settings import Settings

MOST_AREAS = 500
_OFF_THE_SITE = "No area of {} lies on the scanned surface. Check its coordinate system."


def limits_of(warning: float | None, alarm: float | None, where: str = "") -> Limits:
    if warning and alarm and warning > alarm:
        raise SplineDeformError(f"The warning limit{where} ({warning:g} m) is above the alarm limit ({alarm:g} m).")
    return Limits(warning, alarm)


def require_on_site(settings: Settings, site: Site) -> None:
    """Refuse, before any fit, a centreline or polygons that lie far from the site."""
    if line := settings.centreline:
        _centreline(line, site)
    low, high = (each([x.box[k, :2] for x in site.frames], axis=0) for k, each in enumerate((np.min, np.max)))
    for drawn in filter(None, (settings.areas, settings.dismiss)):
        if not is_unrolled(np.concatenate([each[0] for each in drawn.rings]), drawn.wkt, site.frames):
            corners = np.concatenate([x[0] for x in polygons_in(drawn, site.reference).rings]) * site.reference.units[0]
            if np.any(corners.min(axis=0) > high + site.size) or np.any(corners.max(axis=0) < low - site.size):
                raise SplineDeformError(_OFF_THE_SITE.format(drawn.name))


def require_units(settings: Settings, site: Site) -> None:
    """Refuse bare numbers that make no sense as metres on this site."""
    for option in (each for each in settings.options if each.small):
        require_sensible(settings[option], option.label.lower(), site.size, option.kind == "rate")


def brief_on(settings: Settings, site: Site, shapes: Shapes) -> Brief:
    """`shapes` holds the shape of each sheet in the first epoch."""
    require_units(settings, site)
    limits, rates = limits_of(settings.warning, settings.alarm), limits_of(settings.rate_warning, settings.rate_alarm)
    line, start, drawn, dismissed = settings.centreline, settings.start_chainage, settings.areas, settings.dismiss
    return Brief(
        project=Project(**settings.project or {}),
        chainage=Chainage(_centreline(line, site) if line else None, start or 0.0, bool(line) or start is not None),
        limits=limits,
        rate_limits=rates,
        areas=_named_areas(drawn, limits, settings.density, site, shapes) if drawn else (),
        colour_range=settings.colour_range,
        settings=settings.stored(BriefOptions.options),
        dismissals=_named_areas(with_reasons(dismissed), Limits(), None, site, shapes) if dismissed else (),
        rate_periods={name: getattr(each, "period", None) or "year" for name, each in rates.given.items()},
        density=settings.density,
    )


def with_reasons(dismissed: Polygons) -> Polygons:
    """The polygons round dismissed findings, each named by its reason."""
    rows = ({key.strip().lower(): x for key, x in each.items()} for each in dismissed.attributes or [{}])
    reasons = [str(each.get("reason") or "").strip() for each in rows]
    if not all(reasons):
        raise SplineDeformError(
            f"Polygon {reasons.index('') + 1} of {dismissed.name} gives no reason for dismissing a finding. Write one "
            "in a text field called reason."
        )
    return replace(dismissed, attributes=[{"name": each} for each in reasons])


def _joined(parts: list[Array]) -> Array | None:
    """The one line that these make end to end, if they do.

    CAD keeps pieces in any order, and every arc anticlockwise. So the line runs the way of its first straight piece.
    """
    left = parts.copy()
    chain = [left.pop(next((k for k, each in enumerate(parts) if len(each) == 2), 0))]
    for _ in range(2):
        while left:
            gaps = np.linalg.norm([each[[0, -1]] - chain[-1][-1] for each in left], axis=2)
            number, end = divmod(int(gaps.argmin()), 2)
            if gaps[number, end] > 0.01:
                break
            chain.append(left.pop(number)[:: -1 if end else 1][1:])
        chain = [np.concatenate(chain)[::-1]]
    return None if left else chain[0]


def _centreline(line: Places, site: Site) -> Array:
    """The vertices in metres."""
    parts = [
        to_site(each[:, :2], line.wkt, site.reference) * site.reference.horizontal_unit for each in line.coordinates
    ]
    if UNROLLED_NAME in line.wkt or (vertices := _joined(parts)) is None:
        raise SplineDeformError("The centreline must be one line, drawn in plan, without gaps or branches.")
    vertices = vertices[np.append(True, np.linalg.norm(np.diff(vertices, axis=0), axis=1) > 1e-6)]
    if len(vertices) < 2:
        raise SplineDeformError("The centreline has no length.")
    chainage, main = Chainage(vertices), site.frames[0]
    at = chainage.at(main, main.origin[:2, None], np.zeros(1))
    foot = chainage.on_centreline(np.clip(at, 0, np.linalg.norm(np.diff(vertices, axis=0), axis=1).sum()))[0][0]
    if not (distance := np.linalg.norm(foot - main.origin[:2])) < 3 * site.size + 100:
        raise SplineDeformError(
            f"The centreline passes {distance:,.0f} m from the site. Check its coordinate system and the order of x "
            f"and y."
        )
    return vertices


def _named_areas(
    drawn: Polygons, general: Limits, density: float | None, site: Site, shapes: Shapes
) -> tuple[NamedArea, ...]:
    """Polygons of one name make one area. Without names they are numbered."""
    unrolled = is_unrolled(np.concatenate([each[0] for each in drawn.rings]), drawn.wkt, site.frames)
    rings = drawn.rings if unrolled else polygons_in(drawn, site.reference).rings
    attributes, members = drawn.attributes or [{}] * len(rings), defaultdict(list)
    for number, fields in enumerate(attributes):
        title = name_field(list(fields))
        members[str(fields[title]) if title else f"area {number + 1}"].append(number)
    if len(members) > MOST_AREAS:
        raise SplineDeformError(
            f"{drawn.name} has {len(members):,} areas, which is more than the limit of {MOST_AREAS}."
        )
    wkt, unit = (UNROLLED_WKT, 1) if unrolled else (site.reference.wkt, site.reference.horizontal_unit)
    outlines = [Polygons([rings[k] for k in own], wkt, name) for name, own in members.items()]
    areas = tuple(
        NamedArea(
            each.name,
            each,
            unrolled,
            each.area * unit**2,
            *found,
            _own_limits(attributes[own[0]], each.name, general, site),
            _own_density(attributes[own[0]], each.name) or density,
        )
        for each, own, found in zip(outlines, members.values(), shares_within(outlines, unrolled, site, shapes))
    )
    if not any(each.cells for each in areas):
        raise SplineDeformError(_OFF_THE_SITE.format(drawn.name))
    return areas


def _own_density(fields: Mapping[str, Any], name: str) -> float | None:
    try:
        return Settings.density.read({key.lower(): value for key, value in fields.items()}.get("density") or None)
    except SplineDeformError as error:
        raise SplineDeformError(f"In the area {name!r}: {error}") from None


def _own_limits(fields: Mapping[str, Any], name: str, general: Limits, site: Site) -> Limits:
    """From the fields `warning` and `alarm`, or `warning_mm` and `alarm_mm`. An empty one leaves the general limit."""
    fields, own = {key.lower(): value for key, value in fields.items()}, {}
    for option in (Settings.warning, Settings.alarm):
        with_units = (f"{fields[key]}{unit}" for unit in ("mm", "m") if fields.get(key := f"{option.name}_{unit}"))
        try:
            own[option.name] = option.read(next(with_units, fields.get(option.name) or None))
            require_sensible(own[option.name], option.label.lower(), site.size)
        except SplineDeformError as error:
            raise SplineDeformError(f"In the area {name!r}: {error}") from None
    alarm = own["alarm"] or general.alarm
    # A general warning that lies beyond an area's own alarm would never be seen there.
    inherited = None if general.warning and alarm and general.warning > alarm else general.warning
    return limits_of(own["warning"] or inherited, alarm, f" of {name!r}")
