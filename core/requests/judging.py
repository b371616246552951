"""How two surfaces are compared, and on which dates they were scanned."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.dates import date_in, parse_dates
from ..base.errors import SplineDeformError
from ..base.geodata import Polygons
from ..base.progress import Progress
from ..deformation.change import Terms
from ..deformation.differencing import change_between
from ..epochs.surface import Surface
from ..io.saved import glance
from ..products.comparison import Comparison, Presentation
from ..products.maps import require_cell_size
from ..references.forms import FittedForm
from ..registration.assumption import FOUND_AREA, Assumption, Mode
from ..selection.criteria import CRITERIA, DEFAULT_CRITERION, Criterion, criterion_named
from ..sites.site import Site
from .aligning import require_alignment
from .briefing import brief_on, limits_of, require_on_site, require_units, with_reasons
from .places import cells_within, masked_cells
from .settings import Settings
from .sources import SurfaceLike


@dataclass(frozen=True, eq=False)
class Judging:
    """How to compare two surfaces, from a verb's `settings`."""

    criterion: Criterion
    stable: Polygons | str | None
    settings: Settings

    @classmethod
    def of(cls, settings: Settings) -> Judging:
        limits_of(settings.warning, settings.alarm)
        limits_of(settings.rate_warning, settings.rate_alarm)
        require_alignment(settings)
        if settings.dismiss:
            with_reasons(settings.dismiss)
        chosen, stable = criterion_named(settings.criterion), settings.stable
        criterion = CRITERIA[DEFAULT_CRITERION] if chosen.needs_points else chosen
        return cls(criterion, "auto" if settings.align and stable is None else stable, settings)

    def terms(self, earlier: Surface) -> Terms:
        """The same with the stable area and the masks as cells of this surface."""
        settings, error = self.settings, self.settings.registration_error
        if isinstance(self.stable, Polygons):
            cells = cells_within(self.stable, earlier.site, earlier.shapes)
            assumption = Assumption(Mode.DRAWN, error, settings.align, self.stable.name, cells)
        else:
            mode = Mode.STATED if error == 0 and not self.stable else Mode.FOUND
            assumption = Assumption(mode, error, settings.align, FOUND_AREA if self.stable else "")
        assumption = replace(assumption, distortion=settings.distortion)
        return Terms(self.criterion, assumption, self._masked(earlier))

    def _masked(self, earlier: Surface) -> dict[str, Array] | None:
        masks = self.settings.crop, self.settings.exclude
        return masked_cells(*masks, earlier.site, earlier.shapes) if any(masks) else None

    def presentation(self, earlier: Surface) -> Presentation:
        return Presentation(
            self.settings.cell_size,
            brief_on(self.settings, earlier.site, earlier.shapes),
            self.settings.straightedge,
            self._masked(earlier),
        )

    def following(self, *surfaces: SurfaceLike) -> Judging:
        """A surface that was aligned when it was fitted is compared with an alignment."""
        moved = any(
            not np.array_equal(each.pose, np.eye(4)) if isinstance(each, Surface) else glance(Path(each))[1]
            for each in surfaces
        )
        return Judging.of(replace(self.settings, align=True)) if moved else self

    def require_usable(self, site: Site) -> None:
        """Refuse sizes and drawings that do not suit the site, before the long part of the work."""
        require_cell_size(site.frames, self.settings.cell_size)
        require_units(self.settings, site)
        require_on_site(self.settings, site)

    def __call__(
        self,
        earlier: Surface,
        later: Surface,
        progress: Progress,
        form: FittedForm | None = None,
        executor: Executor | None = None,
        doubt: dict[str, Array] | None = None,
    ) -> Comparison:
        self.require_usable(earlier.site)
        presentation, dates = self.presentation(earlier), survey_dates(self.settings.dates, earlier, later)
        terms = replace(self.terms(earlier), doubt=doubt)
        change, account = change_between(earlier, later, terms, progress, executor=executor)
        return Comparison(earlier, later, change, account, presentation, dates, form=form)


def given_dates(dates: Sequence[str | date] | None, one_survey: bool = False) -> tuple[datetime, datetime] | None:
    """The two dates that the user gave for a pair, if any. Against a design or a form, one stands for both."""
    if not dates:
        return None
    if one_survey and not isinstance(dates, str) and len(dates) == 1:
        dates = [dates[0], dates[0]]
    if isinstance(dates, str) or len(dates) != 2:
        raise SplineDeformError("Give two dates: that of the earlier scan, and that of the later.")
    first, second = parse_dates(dates)
    if first > second:
        raise SplineDeformError(f"The earlier scan's date, {first:%Y-%m-%d}, is after the later scan's.")
    return first, second


def survey_dates(
    dates: Sequence[str | date] | None, earlier: Surface, later: Surface
) -> tuple[datetime, datetime] | None:
    """The dates that the user gave, or else those in the names of the surveys' files."""
    surveys = [each.source.name for each in (earlier, later) if not each.source.exact]
    if dates:
        return given_dates(dates, len(surveys) == 1)
    try:
        return date_in(surveys[0]), date_in(surveys[-1])
    except SplineDeformError:
        return None
