"""splinedeform:series"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import ClassVar

from qgis.core import (
    QgsProcessingParameterFile,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterPointCloudDestination,
)

from ..core.base.errors import SplineDeformError
from ..core.base.progress import Progress
from ..core.delivery.outputs import SERIES_FILES, aligned_files, pair_name, pairs_to_write, surface_files
from ..core.monitoring.record import date_label
from ..core.products.series import Series as Campaign
from ..core.report.palette import change_scale, scale_for
from ..core.requests.aligning import NOT_ALIGNED
from ..core.requests.campaign import require_same_campaign
from ..core.schema.site import SignWords
from ..core.summary.summaries import Summarized, summarize
from ..core.verbs.series import dated, later_clouds, series
from .common import styles
from .common.delivery import Delivery
from .common.enums import ANY_LAYER, FOLDER
from .common.mapping import ReportingAlgorithm
from .common.parameters import Values

#: Only the latest epochs are loaded as layers. All are written.
MOST_LAYERS = 60


class Series(ReportingAlgorithm):
    ID = "series"
    TAGS = "time,epochs,rate,velocity,creep,acceleration,temporal,4d"
    HELP = (
        "Follows a surface through any number of dated scans. It maps the mean rate with its error bar, tells steady "
        "creep from acceleration and from a sudden step, and gives each epoch's change as layers for the temporal "
        "controller; switch off the rate map to see them.",
        "With a file of loads, such as a water level, it tells the reversible movement from the lasting one. It says "
        "whether the last scan is as expected, forecasts a failure or an alarm, and lists the falls of rock. The "
        "stages of a load test get their deflections and the recovery, and the map is then that of the fullest stage.",
        "Dates are read from file names such as dam_2024-03-01.laz, or you can type them.",
        "To add a scan later, choose only that scan, and the 'surfaces' folder of the last run under 'Earlier epochs'. "
        "The old scans are not needed again, and the options of that run are kept.",
    )
    FIGURES: ClassVar[dict[str, tuple[type, str]]] = {
        "moved": (bool, "Whether anything moved"),
        "verdict": (str, "moved, offset or none"),
        "behaviour": (str, "none, reversible, steady, accelerating, slowing, step or irregular"),
        "unexpected": (bool, "Whether the last epoch departs from what the earlier ones predict"),
        "failure_date": (str, "Earliest forecast of a failure; empty if there is none"),
        "peak_rate_m_per_year": (float, "Largest mean rate (m a year)"),
        "median_lod95_m_per_year": (float, "Median lod95 of the rate (m a year)"),
        "missing_area_m2": (float, "Surface that is gone or was not scanned (m²)"),
        "limit_reached": (str, "Highest limit reached in any epoch: none, warning or alarm"),
        "present_state": (str, "Limit state now: none, inconclusive, warning or alarm"),
    }

    def add_inputs(self) -> None:
        self.addParameter(QgsProcessingParameterMultipleLayers("EPOCHS", "Scans or DEMs", ANY_LAYER, optional=True))
        self.addParameter(
            QgsProcessingParameterFile("SURFACES", "Earlier epochs: a folder of saved surfaces", FOLDER, optional=True)
        )

    def add_outputs(self) -> None:
        self.add_maps("Rate map")
        self.add_zones("Areas that moved")
        self.addParameter(
            QgsProcessingParameterFolderDestination("FOLDER", "Folder for the epochs' surfaces and maps", None, True)
        )
        self.addParameter(QgsProcessingParameterPointCloudDestination("CLOUD", "Rate cloud", None, True, False))
        self.add_report()
        self.addParameter(
            QgsProcessingParameterFolderDestination("ALIGNED", "Folder for the later scans, aligned", None, True, False)
        )

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        clouds, saved = values.clouds("EPOCHS"), values.get("File", "SURFACES")
        options = self.options(values, clouds[0] if clouds else None)
        dates, epochs = dated([*([saved] if saved else []), *clouds], options.pop("dates"))
        delivery = self.delivery(values, *epochs)
        if "ALIGNED" in delivery.paths and not options["align"]:
            raise SplineDeformError(NOT_ALIGNED)
        result = series(epochs, dates=dates, **options, progress=progress)
        words = styles.shared_words(summarize(result)["words"])
        self._promise_maps(delivery, result, words)
        delivery.site_layers(result.map)
        self.promise_terms(delivery, result)
        self._promise_events(delivery, result)
        self.promise(delivery, result, SERIES_FILES, {"REPORT": "report.html", "SUMMARY": "summary.json"})
        self.promise_job(delivery, options | {"dates": dates}, epochs=epochs)
        if aligned := delivery.folder("ALIGNED"):
            for name, write in aligned_files(dates, later_clouds(epochs, options["crs"]), progress).items():
                delivery.extra_file(aligned / Path(name).name, partial(write, result))
        if folder := delivery.folder("FOLDER"):
            require_same_campaign(folder, dates, epochs, result.settings)
            for name, write in surface_files(dates, result.campaign.files, folder).items():
                delivery.extra_file(folder / name, partial(write, result))
            self._promise_epochs(delivery, result, words)
        return delivery, result

    def _promise_maps(self, delivery: Delivery, series: Campaign, words: SignWords) -> None:
        brief = series.presentation.brief
        if series.is_load_test:
            scale = change_scale(series.movement(series.course.changes[series.fullest - 1]), brief)
            band, period, title, file = "deformation", "", "Deflection map", "deflection.laz"
            delivery.file_beside(".stages.csv", partial(SERIES_FILES["stages.csv"], series))
        else:
            scale = scale_for(series.movement(series.rate.values), [brief.rate_limits])
            band, period, title, file = "rate", summarize(series)["rate_period"], "Rate map", "rate.laz"
        delivery.maps(series.rasters, styles.diverging_raster(scale, words, period), title, series.record)
        delivery.cloud("CLOUD", partial(SERIES_FILES[file], series), styles.diverging_cloud(band, scale, words, period))

    def _promise_events(self, delivery: Delivery, series: Campaign) -> None:
        layers, title = series.event_layers, "Material lost or gained"
        delivery.file_beside(".events.csv", partial(SERIES_FILES["events.csv"], series))
        delivery.layer_beside(".events.gpkg", layers.main, styles.events, title)
        if series.rasters.plan:
            delivery.layer_beside(".unrolled-events.gpkg", layers.unrolled, styles.events, f"{title} (unrolled)")

    def _promise_epochs(self, delivery: Delivery, series: Campaign, words: SignWords) -> None:
        """Each map holds from its own date until the next epoch's, and all share one ramp."""
        dates, folder = series.dates, delivery.paths["FOLDER"]
        brief = series.presentation.brief
        scales = (change_scale(each.values, brief) for each in series.baseline[-MOST_LAYERS:])
        ramp = styles.diverging_raster(max(scales, key=lambda each: each.limit), words)
        both = bool(series.rasters.plan and series.rasters.unrolled)
        ends = [*dates[2:], dates[-1] + (dates[-1] - dates[-2])]
        maps = [styles.dated(ramp, start, end) for start, end in zip(dates[1:], ends)]
        for kind, at, unrolled in pairs_to_write(dates, series.campaign.files, folder):
            if both or not unrolled:
                path = folder / pair_name(kind, dates[at + 1], unrolled)
                delivery.extra_raster(path, partial(series.pair_raster, kind, at, unrolled), maps[at])
        for at in range(len(maps))[-MOST_LAYERS:] if delivery.loads("OUTPUT") else ():
            for unrolled in (False, True)[: 1 + both]:
                path, group = folder / pair_name("baseline", dates[at + 1], unrolled), "Change since the baseline"
                delivery.also_load(path, date_label(dates[at + 1]), maps[at], at, group + " (unrolled)" * unrolled)
