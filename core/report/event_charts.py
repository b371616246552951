"""The inventory of events: on a timeline, and their frequency against their volume."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from ..base.arrays import Array
from ..history.events import Event
from ..schema.series import PowerLaw
from .figures import chart, date_axis, finished, plain_log_axes
from .palette import DIVERGING

#: The sign, the name and the colour of each kind.
_KINDS = (-1, "lost", DIVERGING[1]), (1, "gained", DIVERGING[-2])


def event_timeline(dates: Sequence[datetime], events: Sequence[Event]) -> str:
    """Each event is a line between its two dates."""
    figure, axes = chart(2.6)
    for sign, name, colour in _KINDS:
        if own := [each for each in events if sign * each.volume > 0]:
            volumes = [abs(each.volume) for each in own]
            starts, ends = (np.array([dates[getattr(each, key)] for each in own]) for key in ("start", "end"))
            axes.hlines(volumes, starts, ends, color=colour, linewidth=0.8)
            axes.plot(ends, volumes, "o", markersize=3, color=colour, label=name)
    axes.set_yscale("log")
    axes.set_xlim(dates[0], dates[-1] + (dates[-1] - dates[0]) / 50)  # type: ignore[arg-type]
    plain_log_axes(axes.yaxis)
    date_axis(axes)
    return finished(figure, axes, "", "Volume (m³)")


def frequency_figure(volumes: Array, law: PowerLaw | None) -> str:
    figure, axes = chart(2.6)
    for sign, name, colour in _KINDS:
        if len(own := np.sort(sign * volumes[sign * volumes > 0])[::-1]):
            axes.plot(own, np.arange(1, len(own) + 1), "o", markersize=3, color=colour, label=name)
    if law:
        ends = np.array([law["from_m3"], law["from_m3"] * law["count"] ** (1 / law["exponent"])])
        axes.plot(ends, [law["count"], 1], color="black", linewidth=0.8, label="power law")
    axes.set(xscale="log", yscale="log")
    plain_log_axes(axes.xaxis, axes.yaxis)
    return finished(figure, axes, "Volume (m³)", "Events of this volume or more")
