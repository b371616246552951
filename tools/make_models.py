"""Write the ready models in resources/models. Run it in the oldest supported QGIS, so that all later ones read them."""

import os
import sys
from pathlib import Path

from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterPointCloudLayer,
    QgsProcessingParameterVectorLayer,
)
from qgis.PyQt.QtCore import QPointF

import splinedeform
from splinedeform.algorithms import MODELS
from splinedeform.algorithms.common.enums import CLOUDS, POINTS, POLYGONS

Source = QgsProcessingModelChildParameterSource
MAP_OUTPUTS = {"OUTPUT": "Deformation map", "ZONES": "Zones of change", "REPORT": "Report"}


#: The parameters that decide a result. Every model offers them, and passes them to its steps.
DECIDING = {
    "terms": ("DATES", "WARNING_MM", "ALARM_MM", "WARNING", "ALARM", "PROJECT"),
    "frame": ("DIRECTION", "VIEWPOINT", "VIEWPOINT_Z", "VIEWPOINTS"),
    "registering": ("REGISTRATION_ERROR_MM", "REGISTRATION_ERROR", "STABLE", "STABLE_AUTO", "ALIGN"),
    "places": ("AREAS", "CENTRELINE", "START_CHAINAGE", "LINE", "STATIONS", "EVERY"),
}


JUDGING = "terms", "registering", "places"


def offered(*groups):
    """Model inputs like the parameters of compare in these groups."""
    compare = QgsApplication.processingRegistry().algorithmById("splinedeform:compare")
    inputs = [compare.parameterDefinition(name).clone() for group in groups for name in DECIDING[group]]
    for each in inputs:
        each.setName(each.name().lower())
    return inputs


def passed(*groups):
    return {name: name.lower() for group in groups for name in DECIDING[group]}


def write(file, name, description, inputs, steps):
    """A step is (id, algorithm, row, sources, outputs); a source is an input's name or (step, output)."""
    inputs = [*inputs, *offered(*DECIDING)]
    model = QgsProcessingModelAlgorithm(name, MODELS, "ready_models")
    model.setHelpContent({"ALG_DESC": description, "SHORT_DESCRIPTION": description.partition(". ")[0]})
    for column, definition in enumerate(inputs):
        component = QgsProcessingModelParameter(definition.name())
        component.setPosition(QPointF(150 + 260 * (column % 4), 60 - 60 * (column // 4)))
        model.addModelParameter(definition, component)
    model.setParameterOrder([each.name() for each in inputs])
    for at, (step, algorithm, row, sources, outputs) in enumerate(steps):
        child = QgsProcessingModelChildAlgorithm(algorithm)
        child.setChildId(step)
        child.setDescription(step.replace("_", " ").capitalize())
        child.setPosition(QPointF(150 + 380 * sum(each[2] == row for each in steps[:at]), 60 + 150 * row))
        for parameter, source in sources.items():
            child.addParameterSources(
                parameter,
                [Source.fromModelParameter(source) if isinstance(source, str) else Source.fromChildOutput(*source)],
            )
        exposed = {}
        for line, (output, title) in enumerate(outputs.items()):
            exposed[title] = QgsProcessingModelOutput(title, title)
            exposed[title].setChildOutputName(output)
            exposed[title].setPosition(child.position() + QPointF(300, 45 * line))
        child.setModelOutputs(exposed)
        model.addChildAlgorithm(child)
    model.updateDestinationParameters()
    model.toFile(str(Path(splinedeform.__file__).parent / "resources" / "models" / f"{file}.model3"))


def scans():
    return [QgsProcessingParameterPointCloudLayer(name, f"{name.capitalize()} scan") for name in ("earlier", "later")]


def main():
    write(
        "step_by_step",
        "Compare step by step",
        "Parameterizes the earlier scan, checks the options, fits both scans on that frame and differences them. It "
        "gives the same map as 'Compare two scans', and is the start for a chain of your own.",
        scans(),
        [
            ("parameterize", "splinedeform:parameterize", 1, {"INPUT": "earlier", **passed("frame")}, {}),
            ("check", "splinedeform:check", 1, {"INPUT": ("parameterize", "OUTPUT"), **passed(*JUDGING)}, {}),
            ("fit_earlier", "splinedeform:fit", 2, {"INPUT": "earlier", "FRAME_FILE": ("check", "OUTPUT")}, {}),
            ("fit_later", "splinedeform:fit", 2, {"INPUT": "later", "FRAME_FILE": ("check", "OUTPUT")}, {}),
            (
                "difference",
                "splinedeform:difference",
                3,
                {"EARLIER": ("fit_earlier", "OUTPUT"), "LATER": ("fit_later", "OUTPUT"), **passed(*JUDGING)},
                MAP_OUTPUTS,
            ),
        ],
    )
    write(
        "clip_and_compare",
        "Clip and compare",
        "Compares two scans inside polygons.",
        [*scans(), QgsProcessingParameterVectorLayer("area", "Area to keep", [POLYGONS])],
        [
            (
                "compare",
                "splinedeform:compare",
                1,
                {"EARLIER": "earlier", "LATER": "later", "CROP": "area", **passed(*DECIDING)},
                MAP_OUTPUTS,
            ),
        ],
    )
    write(
        "series_to_points",
        "Series to monitoring points",
        "Follows dated scans and reads their history at monitoring points.",
        [
            QgsProcessingParameterMultipleLayers("scans", "Scans", CLOUDS),
            QgsProcessingParameterFeatureSource("points", "Monitoring points", [POINTS]),
        ],
        [
            (
                "series",
                "splinedeform:series",
                1,
                {"EPOCHS": "scans", "POINTS": "points", **passed(*DECIDING)},
                {"OUTPUT": "Rate map", "REPORT": "Report"},
            ),
            (
                "sample",
                "splinedeform:sample",
                2,
                {"MAP": ("series", "OUTPUT"), "POINTS": "points"},
                {"OUTPUT": "Sampled points", "HISTORY": "History"},
            ),
        ],
    )


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QgsApplication([], False)
    application.initQgis()
    sys.path.append(str(Path(application.pkgDataPath()) / "python" / "plugins"))
    from processing.core.Processing import Processing

    Processing.initialize()
    plugin = splinedeform.classFactory(None)
    plugin.initProcessing()
    main()
    os._exit(0)  # QGIS does not survive Python's teardown
