"""splinedeform:form"""

from __future__ import annotations

from qgis.core import QgsProcessingParameterEnum

from ..core.references.forms import FORMS
from ..core.requests.settings import Settings
from .compare import Compare


class Form(Compare):
    ID = "form"
    OPTIONS_OF = "compare"
    UNUSED = (Settings.stable, Settings.align, Settings.distortion)
    LESS_USED = (Settings.registration_error,)
    TAGS = "flatness,plumb,verticality,roundness,tank,floor,straightedge,as-built"
    HELP = (
        "Maps how one scan deviates from the plane, level plane, plumb plane or cylinder that fits it best. Pipes, "
        "dents and the ground have no say in the fit.",
        "The report gives the radius, the lean and the out-of-roundness of a cylinder, the lean along a plumb wall, "
        "and the largest gap under a straightedge on a plane or a level floor. Give your tolerances as the limits.",
        "The form is that of the largest sheet that has it. To check another, name it under Sheets.",
    )

    def add_inputs(self) -> None:
        self.addParameter(
            QgsProcessingParameterEnum("EARLIER", "Form", list(FORMS), False, "plane", usesStaticStrings=True)
        )
        self.add_epoch("LATER", "Scan")
