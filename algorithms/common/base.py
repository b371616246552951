"""What all algorithms share: options, progress, errors and numeric outputs."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from html import escape
from typing import Any, ClassVar

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputBoolean,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterPointCloudLayer,
    QgsProcessingParameterRasterDestination,
)

from ...core.base.errors import Cancelled, SplineDeformError
from ...core.base.progress import Progress
from ...core.delivery.outputs import Files
from ...core.delivery.reports import Page
from ...core.io.clouds import CloudFile
from ...core.requests.calls import OPTIONS
from ...core.requests.groups import Option
from ...core.requests.options import ChainageOptions, CuttingOptions, LimitOptions, RegistrationOptions
from ...core.requests.settings import Settings
from ...core.schema.unions import Summary
from ...core.summary.summaries import Summarized, summarize
from ...core.summary.verdicts import verdict
from .delivery import Delivery
from .entry import Entry
from .enums import ADVANCED, CLOUDS, LINES, MESHES, RASTERS
from .parameters import Values, definitions, saved_file

_OUTPUT_TYPES = {bool: QgsProcessingOutputBoolean, float: QgsProcessingOutputNumber, str: QgsProcessingOutputString}
#: These come first in a dialog, in this order.
_LEADING = (
    *(
        Settings.dates,
        *LimitOptions.options,
        Settings.rate_warning,
        Settings.rate_alarm,
        Settings.project,
        Settings.direction,
    ),
    *(
        Settings.viewpoint,
        *RegistrationOptions.options,
        Settings.areas,
        Settings.points,
        *ChainageOptions.options,
        *CuttingOptions.options,
    ),
)


class Algorithm(Entry):
    """A subclass declares its inputs and outputs, and does its work in `run_verb`."""

    #: Paragraphs of help, and words that find the algorithm in the toolbox.
    HELP: tuple[str, ...] = ()
    TAGS = ""
    #: Entries of the summary that become outputs, by the entry's name in capitals: their type and label.
    FIGURES: ClassVar[dict[str, tuple[type, str]]] = {}

    #: Options that other dialogs show on their first page, and this one under Advanced.
    LESS_USED: tuple[Option, ...] = ()
    #: If it names any, these are all that its first page shows.
    FIRST_PAGE: tuple[Option, ...] = ()
    #: The verb whose options it has, if not that of its own name; and those of them that it leaves out.
    OPTIONS_OF = ""
    UNUSED: tuple[Option, ...] = ()

    @property
    def _options(self) -> list[Option]:
        """In the order of the dialog. The PDF is an output there."""
        own = [each for each in OPTIONS.get(self.OPTIONS_OF or self.ID, ()) if each not in (*self.UNUSED, Settings.pdf)]
        first = self.FIRST_PAGE or _LEADING
        return sorted(own, key=lambda each: first.index(each) if each in first else len(first))

    def add_inputs(self) -> None:
        """Add the parameters that come before the options."""

    def add_outputs(self) -> None:
        """Add the destinations."""

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        """Do the work and promise the outputs. Returns them, and the result to summarize or None."""
        raise NotImplementedError

    def shortHelpString(self) -> str:
        return "".join(f"<p>{escape(paragraph)}</p>" for paragraph in self.HELP)

    def shortDescription(self) -> str:
        return self.HELP[0].partition(". ")[0].rstrip(".") + "."

    def tags(self) -> list[str]:
        return f"deformation,monitoring,point cloud,lidar,laser scan,spline,{self.TAGS}".split(",")

    def initAlgorithm(self, configuration: Any = None) -> None:
        self.add_inputs()
        for option in self._options:
            prominent = option in self.FIRST_PAGE if self.FIRST_PAGE else option.prominent
            for parameter in definitions(option, prominent and option not in self.LESS_USED):
                self.addParameter(parameter)
        self.add_outputs()
        if Settings.pdf in OPTIONS.get(self.OPTIONS_OF or self.ID, ()) and self.destinationParameterDefinitions():
            self.add_file("PDF", "Report as a PDF", "PDF files (*.pdf)")
        for name, (kind, label) in self.FIGURES.items():
            self.addOutput(_OUTPUT_TYPES[kind](name.upper(), label))

    def add_cloud(self, name: str, label: str) -> None:
        self.addParameter(QgsProcessingParameterPointCloudLayer(name, label))

    def add_epoch(self, name: str, label: str) -> None:
        self.addParameter(QgsProcessingParameterMapLayer(name, label, types=[CLOUDS, RASTERS, MESHES]))

    def add_map(self, *, optional: bool = False) -> None:
        self.addParameter(
            QgsProcessingParameterMapLayer(
                "MAP", "Deformation map, rate map or displacement arrows", None, optional, [RASTERS, LINES]
            )
        )

    def add_source(self) -> None:
        self.add_map(optional=True)
        self.addParameter(saved_file("SURFACE", "Or a fitted surface", optional=True))
        self.addParameter(QgsProcessingParameterPointCloudLayer("SCAN", "Or a scan", optional=True))

    def add_file(
        self, name: str, label: str, file_filter: str, *, optional: bool = True, by_default: bool = False
    ) -> None:
        self.addParameter(
            QgsProcessingParameterFileDestination(name, label, file_filter, None, optional, by_default or not optional)
        )

    def add_maps(self, label: str) -> None:
        self.addParameter(QgsProcessingParameterRasterDestination("OUTPUT", label))
        unrolled = QgsProcessingParameterRasterDestination(
            "UNROLLED", "Unrolled map of a site's walls", None, True, False
        )
        unrolled.setHelp("A site of several sheets has a second map. By default it is written beside the first.")
        unrolled.setFlags(unrolled.flags() | ADVANCED)
        self.addParameter(unrolled)

    def add_report(self) -> None:
        self.add_file("REPORT", "Report", "HTML files (*.html)", by_default=True)
        self.add_file("SUMMARY", "Summary", "JSON files (*.json)")

    def checkParameterValues(self, parameters: dict[str, Any], context: QgsProcessingContext) -> tuple[bool, str]:
        """As QGIS does it, except that clouds are left to SplineDeform, which reads more and says why it cannot."""
        for definition in self.parameterDefinitions():
            value = parameters.get(definition.name())
            if definition.type() in ("pointcloud", "multilayer", "layer") and definition.name() != "MAP":
                if not (value or definition.checkValueIsAcceptable(None)):
                    return False, f"Choose a point cloud for '{definition.description()}'."
                # Opened here without an index, a file gets none beside it when QGIS opens it for its history.
                self.parameterAsLayerList(
                    parameters, definition.name(), context, QgsProcessing.LayerOptionsFlag.SkipIndexGeneration
                )
            elif definition.type() == "distance" and isinstance(value, str):
                continue  # it may carry a unit, and the verb says what is wrong with it
            elif not definition.checkValueIsAcceptable(value, context):
                return (
                    False,
                    f"The value of '{definition.description()}' ({definition.name()}) is missing or cannot be used.",
                )
        return True, ""

    def validateInputCrs(self, parameters: dict[str, Any], context: QgsProcessingContext) -> bool:
        """SplineDeform checks the scans' systems itself, and other layers may be in any."""
        return True

    def options(self, values: Values, cloud: CloudFile | None = None) -> dict[str, Any]:
        return {each.name: values.option(each, cloud) for each in self._options}

    def delivery(self, values: Values, *inputs: object) -> Delivery:
        """The outputs, checked against these inputs and against every file that a parameter names."""
        named = [
            values.get("String", each.name()).partition("|")[0]
            for each in self.parameterDefinitions()
            if each.type() in ("file", "source") and each.name() != "SURFACES"
        ]
        return Delivery(self, values.parameters, values.context, [*inputs, *filter(None, named)])

    def promise(self, delivery: Delivery, result: Any, files: Files, names: dict[str, str]) -> None:
        """Have the outputs `names` written as the command line writes the files that they map to."""
        for name, file in names.items():
            if isinstance(write := files[file], Page):
                delivery.page(name, write, result)
            else:
                delivery.file(name, partial(write, result))

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        steps: set[str] = set()

        def report(done: float, step: str) -> None:
            if feedback.isCanceled():
                raise Cancelled
            feedback.setProgress(100 * done)
            if step not in steps:
                steps.add(step)
                feedback.setProgressText(step)

        working, writing = Progress(report).split(7, 1)
        try:
            delivery, result = self.run_verb(Values(self, parameters, context), working)
            summary: Summary | None = None if result is None else summarize(result, writing)
            outputs = delivery.finish(writing)
        except (SplineDeformError, Cancelled) as error:
            context.setLayersToLoadOnCompletion({})
            raise QgsProcessingException(str(error) or "Cancelled; no result was written.") from None
        for line in verdict(summary) if summary else ():
            feedback.pushInfo(line)
        for path in (each for each in delivery.beside if each.exists()):
            feedback.pushInfo(f"Wrote {path}")
        figures: Mapping[str, object] = summary or {}
        return outputs | {name.upper(): figures[name] for name in self.FIGURES}
