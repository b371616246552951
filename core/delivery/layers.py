"""The layers and tables that hold a summary's figures for areas."""

from __future__ import annotations

from ..base.geodata import UNROLLED_WKT, Features, multipolygon_wkb
from ..products.comparison import Comparison
from ..products.series import Series
from ..products.site_map import MapLayers
from ..products.tracking import Tracking
from ..summary.rows import columns
from ..summary.summaries import summarize

#: A layer without features still has these fields.
_ZONE = {"zone": 0, "direction": "", "behaviour": "", "peak_m": 0.0, "limit_reached": ""}
#: These entries are no fields, even where they are empty.
_GROUPS = "step_between", "last_epoch", "surfaces"


def zone_layers(result: Comparison | Series) -> MapLayers:
    """The zones of a comparison, or the moving areas of a series."""
    if isinstance(result, Comparison):
        return result.zone_layers
    rows = [
        {
            "zone": each["area"],
            "direction": "towards" if each["peak_m"] > 0 else "away",
            **{key: value for key, value in each.items() if key != "area"},
            "failure_date": each["forecast"]["failure"] or "",
            "alarm_date": each["forecast"]["alarm"] or "",
        }
        for each in summarize(result)["areas"]
    ]
    fields = columns(rows) or {key: each[:0] for key, each in columns([_ZONE]).items()}
    fields = {name: each for name, each in fields.items() if name not in _GROUPS}
    return result.map.patches([(each.sheet, each.cells) for each in result.areas], fields)


def missing_layer(result: Comparison | Series | Tracking, unrolled: bool = False) -> Features | None:
    """The missing and the new surface, if there is any: all of it in plan, or that of upright sheets `unrolled`."""
    site, patches = result.site, [*result.account.missing, *result.account.new]
    upright = [name for name, each in site.sheets.items() if not each.ground]
    chosen = [k for k, each in enumerate(patches) if not unrolled or each.sheet in upright]
    if not chosen:
        return None
    summary = summarize(result)
    kinds = {"missing": summary["missing"], "new": summary["new_surface"]}
    rows = [{"kind": kind, **row, "sheet": row["sheet"] or ""} for kind, own in kinds.items() for row in own]
    shapes = [multipolygon_wkb(result.map.around_patch(patches[k], unrolled)) for k in chosen]
    wkt = UNROLLED_WKT if unrolled else site.reference.wkt
    return Features("MultiPolygon", shapes, columns([rows[k] for k in chosen]), wkt)


def named_area_layer(result: Comparison | Series | Tracking) -> Features | None:
    """The client's areas as they were drawn, with their figures."""
    areas = result.presentation.brief.areas
    if not areas:
        return None
    fields = {name: each for name, each in columns(summarize(result)["named_areas"]).items() if name not in _GROUPS}
    return Features(
        "MultiPolygon", [multipolygon_wkb(each.outline.rings) for each in areas], fields, areas[0].outline.wkt
    )


def chainage_layers(result: Comparison | Series | Tracking) -> MapLayers:
    """Marks of the chainage, if the user gave one."""
    chainage = result.presentation.brief.chainage
    return result.map.chainage_marks(chainage) if chainage.stated else MapLayers(None, None)
