"""splinedeform:preview"""

from __future__ import annotations

from functools import partial
from typing import ClassVar

from ..core.base.progress import Progress
from ..core.summary.summaries import Summarized
from ..core.verbs.preview import preview
from .common.base import Algorithm
from .common.delivery import Delivery
from .common.parameters import Values


class Preview(Algorithm):
    ID = "preview"
    TAGS = "3d,view,open3d,control net,picture"
    HELP = (
        "Shows a scan, a fitted surface or a result in 3D, in a window of its own. It needs the Python package open3d.",
        "Drag to turn, and use the wheel to zoom. The up and down arrows change the exaggeration, and C shows the "
        "control net. If you name a picture, it is written and no window opens.",
    )

    _windows: ClassVar[list[object]] = []  # their processes outlive the run

    def add_inputs(self) -> None:
        self.add_source()

    def add_outputs(self) -> None:
        self.add_file("PNG", "Picture, in place of a window", "PNG files (*.png)")

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        source = values.source()
        delivery = self.delivery(values, source)
        show = partial(preview, source, **self.options(values), progress=progress)
        if "PNG" in delivery.paths:
            delivery.file("PNG", show)
        else:
            self._windows.append(show())
        return delivery, None
