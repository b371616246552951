"""The look of result layers."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsColorRampLegendNodeSettings,
    QgsColorRampShader,
    QgsDateTimeRange,
    QgsFillSymbol,
    QgsGradientColorRamp,
    QgsGradientStop,
    QgsMapLayer,
    QgsMarkerSymbol,
    QgsPalettedRasterRenderer,
    QgsPalLayerSettings,
    QgsPointCloudAttributeByRampRenderer,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterShader,
    QgsRendererCategory,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsTextBufferSettings,
    QgsTextFormat,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtCore import QDateTime, Qt
from qgis.PyQt.QtGui import QColor

from ...core.base.sheets import is_member
from ...core.delivery.outputs import ARROW_STYLE
from ...core.monitoring.limits import PERIODS
from ...core.report.palette import DIVERGING, LIMIT_COLOURS, MISSING, NEW, NO_CHANGE, OBJECT, RAMP, Scale
from ...core.schema.site import SignWords

Style = Callable[[Any], None]
#: What a "positive" and a "negative" change are called.
_STATE = """if("{0}" in ('warning', 'alarm', 'inconclusive'), ', ' || upper("{0}"), '')"""
_WIDTHS = {"none": 0.35, "dismissed": 0.15, "not measured": 0.35, "inconclusive": 0.5, "warning": 0.8, "alarm": 1.4}
_STATE_LABELS = {"none": "within the limits"}


class Styler(QgsProcessingLayerPostProcessorInterface):
    """Applies a style when Processing loads a layer."""

    _waiting: list[Styler] = []  # noqa: RUF012 - QGIS keeps no reference to the Python half

    def __init__(self, style: Style) -> None:
        super().__init__()
        self._style = style
        self._waiting.append(self)

    def postProcessLayer(self, layer: QgsMapLayer, context: Any, feedback: Any) -> None:
        self._style(layer)
        layer.triggerRepaint()


def shared_words(words: Mapping[str, SignWords]) -> SignWords:
    """The words for both signs of a change that suit all these sheets. Members have no say beside surfaces."""
    surfaces = [each for name, each in words.items() if not is_member(name)] or words.values()
    pairs = [(each["positive"], each["negative"]) for each in surfaces]
    positive, negative = (" / ".join([*dict.fromkeys(each)][:3]) for each in zip(*pairs))
    return {"positive": positive, "negative": negative}


def _shader(scale: Scale, words: SignWords, period: str) -> QgsColorRampShader:
    """A ramp over the scale, labelled in millimetres. With limits, its legend lists its steps and names them."""
    limit, places, colours = (
        scale.limit,
        np.linspace(0, 1, len(DIVERGING)).tolist(),
        [QColor(each) for each in DIVERGING],
    )
    stops = [QgsGradientStop(place, colour) for place, colour in zip(places[1:-1], colours[1:-1])]
    shader = QgsColorRampShader(-limit, limit, QgsGradientColorRamp(colours[0], colours[-1], False, stops))
    notes = {round(limit * (2 * place - 1), 12): "" for place in places} | {
        -limit: words["negative"],
        limit: words["positive"],
    }
    notes |= {sign * size: name for name, size in scale.marks.items() for sign in (-1, 1)}
    unit, times = f"mm a {period}" if period else "mm", PERIODS.get(period, 1)
    labels = {
        value: f"{1e3 * value / times:+.4g} {unit}" + f" ({note})" * bool(note) for value, note in sorted(notes.items())
    }
    shader.setColorRampItemList(
        [
            QgsColorRampShader.ColorRampItem(value, QColor(to_hex(RAMP(0.5 + 0.5 * value / limit))), label)
            for value, label in labels.items()
        ]
    )
    legend = QgsColorRampLegendNodeSettings()
    legend.setMinimumLabel(labels[-limit])
    legend.setMaximumLabel(labels[limit])
    legend.setUseContinuousLegend(not scale.marks)
    shader.setLegendSettings(legend)
    return shader


def diverging_raster(scale: Scale, words: SignWords, period: str = "") -> Style:
    def style(layer: Any) -> None:
        shader = QgsRasterShader(-scale.limit, scale.limit)
        shader.setRasterShaderFunction(_shader(scale, words, period))
        renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
        renderer.setClassificationMin(-scale.limit)
        renderer.setClassificationMax(scale.limit)
        layer.setRenderer(renderer)

    return style


def no_change_veil(layer: Any) -> None:
    """Grey over the cells of a `significant` band that are 0. Unmeasured cells stay clear."""
    classes = [QgsPalettedRasterRenderer.Class(0, QColor(NO_CHANGE), "grey; blank is not measured")]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))


def diverging_cloud(attribute: str, scale: Scale, words: SignWords, period: str = "") -> Style:
    def style(layer: Any) -> None:
        renderer = QgsPointCloudAttributeByRampRenderer()
        renderer.setAttribute(attribute)
        renderer.setMinimum(-scale.limit)
        renderer.setMaximum(scale.limit)
        renderer.setColorRampShader(_shader(scale, words, period))
        layer.setRenderer(renderer)

    return style


def zones(words: Mapping[str, SignWords]) -> Style:
    """Numbered outlines in the ramp's end colours; thicker where a limit is reached."""
    shared = shared_words(words)

    def style(layer: Any) -> None:
        state = _state_field(layer)
        categories, reached = [], layer.uniqueValues(layer.fields().indexOf(_field(layer, state)))
        for direction, word, colour in (
            ("towards", shared["positive"], DIVERGING[-1]),
            ("away", shared["negative"], DIVERGING[0]),
        ):
            for limit, width, label in (
                (name, width, f", {name}" * (name != "none")) for name, width in _WIDTHS.items()
            ):
                if limit == "none" or limit in reached:
                    symbol = QgsFillSymbol.createSimple(
                        {"style": "no", "outline_color": colour, "outline_width": str(width)}
                    )
                    categories.append(QgsRendererCategory(f"{direction} {limit}", symbol, word + label))
        layer.setRenderer(
            QgsCategorizedSymbolRenderer(_fitted(layer, f""""direction" || ' ' || "{state}" """), categories)
        )
        if layer.fields().indexOf("behaviour") >= 0:
            _label_by(layer, f""""zone" || ': ' || {_millimetres('"peak_m"')} || ' mm, ' || "behaviour" """)
        else:
            size = _millimetres('if("masked", "against_rest_m", "peak_m")')
            _label_by(layer, f""""zone" || ': ' || {size} || if("masked", ' mm against the rest', ' mm')""")

    return style


def _millimetres(metres: str) -> str:
    """An expression for a label. From a tenth of a metre, it has no decimal."""
    return f"format_number(1000 * {metres}, if(abs({metres}) < 0.1, 1, 0))"


def _state_field(layer: Any) -> str:
    """A layer of a series shows the present state."""
    return "present_state" if layer.fields().indexOf(_field(layer, "present_state")) >= 0 else "limit_reached"


def named_areas(layer: Any) -> None:
    """Dashed outlines in the colour of their limit state, named at their top."""
    colours = {
        "none": "#00694a",
        **LIMIT_COLOURS,
        "inconclusive": MISSING,
        "not measured": "#909090",
        "dismissed": "#909090",
    }
    outline = {"style": "no", "outline_style": "dash", "outline_width": "0.6"}
    categories = [
        QgsRendererCategory(
            state, QgsFillSymbol.createSimple(outline | {"outline_color": colour}), _STATE_LABELS.get(state, state)
        )
        for state, colour in colours.items()
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer(_state_field(layer), categories))
    _label_by(layer, f"""concat("name", {_STATE.format(_state_field(layer))})""", heading=True)
    _place_label(layer, "make_point(x_min($geometry), y_max($geometry))", Qgis.LabelPlacement.OverPoint)


def arrows(layer: Any) -> None:
    layer.loadNamedStyle(str(ARROW_STYLE))


def chainage(layer: Any) -> None:
    layer.setRenderer(
        QgsSingleSymbolRenderer(
            QgsMarkerSymbol.createSimple({"name": "cross", "outline_color": "black", "size": "2.5"})
        )
    )
    _label_by(layer, """'ch. ' || "chainage_m" """)
    _place_label(layer, "$geometry", Qgis.LabelPlacement.OverPoint, Qgis.LabelQuadrantPosition.BelowRight)


def sheets(layer: Any) -> None:
    """Named outlines in plan: black for sheets, and green for objects."""
    symbols = {
        "sheet": {"style": "no", "outline_color": "#303030", "outline_width": "0.25"},
        "object, in one scan only": {"style": "b_diagonal", "color": OBJECT, "outline_color": OBJECT},
    }
    categories = [
        QgsRendererCategory(int(label == "sheet"), QgsFillSymbol.createSimple(each), label)
        for label, each in symbols.items()
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer('if("sheet" > 0, 1, 0)', categories))
    _name_at(layer, "'moved'", "closest_point($geometry, centroid($geometry))", Qgis.LabelPlacement.AroundPoint)


def missing(layer: Any) -> None:
    """Hatched patches, labelled with their area and what is known of them."""
    categories = [
        QgsRendererCategory(
            kind,
            QgsFillSymbol.createSimple(
                {"style": "diagonal_x", "color": colour, "outline_color": colour, "outline_width": "0.6"}
            ),
            f"{kind} surface",
        )
        for kind, colour in (("missing", MISSING), ("new", NEW))
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer("kind", categories))
    _label_by(layer, """format_number("area_m2", 1) || ' m² ' || "state" """)


def events(layer: Any) -> None:
    """Outlines in the ramp's end colours, labelled with their volume and the date that first showed them."""
    categories = [
        QgsRendererCategory(
            kind, QgsFillSymbol.createSimple({"style": "no", "outline_color": colour, "outline_width": "0.4"}), kind
        )
        for kind, colour in (("lost", DIVERGING[0]), ("gained", DIVERGING[-1]))
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer("""if("volume_m3" < 0, 'lost', 'gained')""", categories))
    digits = 'max(0, 1 - floor(log10(abs("volume_m3"))))'
    _label_by(layer, f"""format_number("volume_m3", {digits}) || ' m³, ' || "date_to" """)


def unrolled_sheets(layer: Any) -> None:
    """The frame of each sheet, with its name over its upper left corner."""
    layer.setRenderer(QgsSingleSymbolRenderer(QgsFillSymbol.createSimple({"style": "no", "outline_color": "#909090"})))
    _name_at(layer, '"finding"', "make_point(x_min($geometry), y_max($geometry))", Qgis.LabelPlacement.OverPoint)


def _name_at(layer: Any, finding: str, place: str, placement: Any) -> None:
    """Label each sheet at a place, with a finding if it has moved. Both are expressions."""
    _label_by(layer, f"""concat("name", if("finding" <> '', ': ' || {finding}, ''))""", heading=True)
    _place_label(layer, place, placement)


def _place_label(layer: Any, place: str, placement: Any, side: Any = Qgis.LabelQuadrantPosition.AboveRight) -> None:
    settings = layer.labeling().settings()
    settings.geometryGenerator, settings.autoWrapLength = place, 36
    settings.geometryGeneratorEnabled, settings.geometryGeneratorType = True, Qgis.GeometryType.Point
    settings.placement, settings.quadOffset = placement, side
    layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))


def monitoring_points(layer: Any) -> None:
    shades = {
        "towards": DIVERGING[-2],
        "away": DIVERGING[1],
        "possibly towards": DIVERGING[-4],
        "possibly away": DIVERGING[3],
        "no detectable change": NO_CHANGE,
        "not measured": "white",
    }
    symbols = {
        state: QgsMarkerSymbol.createSimple({"color": colour, "outline_color": "black", "size": "3"})
        for state, colour in shades.items()
    }
    layer.setRenderer(
        QgsCategorizedSymbolRenderer(
            "state", [QgsRendererCategory(state, each, state) for state, each in symbols.items()]
        )
    )
    size, state = _millimetres('"deformation_m"'), _STATE.format(_state_field(layer))
    _label_by(layer, f"""concat("name", ': ' || {size} || ' mm', {state})""")


def dated(style: Style, start: datetime, end: datetime) -> Style:
    """The style, and a period in which the temporal controller shows the raster."""

    def with_period(layer: Any) -> None:
        style(layer)
        first, last = (QDateTime.fromString(f"{each.isoformat()}Z", Qt.DateFormat.ISODate) for each in (start, end))
        timing = layer.temporalProperties()
        timing.setMode(Qgis.RasterTemporalMode.FixedTemporalRange)
        timing.setFixedTemporalRange(QgsDateTimeRange(first, last, True, False))
        timing.setIsActive(True)

    return with_period


def _field(layer: Any, name: str) -> str:
    """What a field is called in this layer. A Shapefile cuts names to ten letters."""
    return name if layer.fields().indexOf(name) >= 0 else name[:10]


def _fitted(layer: Any, expression: str) -> str:
    """The expression with the layer's own names for its fields."""
    return re.sub(r'"(\w+)"', lambda name: f'"{_field(layer, name[1])}"', expression)


def _label_by(layer: Any, expression: str, *, heading: bool = False) -> None:
    halo, text, settings = QgsTextBufferSettings(), QgsTextFormat(), QgsPalLayerSettings()
    halo.setEnabled(True)
    text.setBuffer(halo)
    if heading:
        text.setForcedBold(True)
        text.setSize(12)
        settings.priority = 10
    settings.fieldName, settings.isExpression = _fitted(layer, expression), True
    settings.setFormat(text)
    if layer.geometryType() == Qgis.GeometryType.Polygon:  # beside a small zone, not over it
        settings.placement = Qgis.LabelPlacement.Horizontal
        settings.setPolygonPlacementFlags(
            settings.polygonPlacementFlags() | Qgis.LabelPolygonPlacementFlag.AllowPlacementOutsideOfPolygon
        )
    layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))
    layer.setLabelsEnabled(True)
