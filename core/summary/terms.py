"""The client's terms as a summary states them."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np

from ..frames.chainage import Chainage
from ..monitoring.brief import Brief
from ..schema.comparison import BriefFigures, ChainageFigures
from ..sites.site import Site

#: The subjects of a report in which volumes lead.
EARTHWORKS = "earthworks", "stockpiles"
#: A rate is given a year over at least so many days, and a month over so many. Otherwise it is given a day.
YEARLY, MONTHLY = 180, 30


def rate_period(days: float, brief: Brief) -> str:
    """The period of the limits on the rate, or else one that suits the length of the campaign."""
    suited = "year" if days >= YEARLY else "month" if days >= MONTHLY else "day"
    return next(reversed(brief.rate_periods.values()), suited)


def brief_figures(site: Site, brief: Brief) -> BriefFigures:
    """The project's entries, and where its chainage starts."""
    project = {key: each for key, each in asdict(brief.project).items() if each and key != "logo"}
    return {"project": project, "chainage": _chainage(site, brief.chainage)}


def _chainage(site: Site, chainage: Chainage) -> ChainageFigures | None:
    walls = [each for each in site.frames if not each.ground and (chainage.stated or not each.is_upright)]
    if chainage.centreline is not None:
        start, along = chainage.centreline[0], "centreline"
    elif walls:
        start, along = walls[0].middle(np.array(walls[0].domain.origin[:1]))[:2, 0], walls[0].name
    else:
        return None
    x, y = (start / site.reference.horizontal_unit).tolist()
    return {"start_m": chainage.start, "x": x, "y": y, "along": along, "stated": chainage.stated}
