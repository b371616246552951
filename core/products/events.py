"""The inventory of events as a table."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from ..base.arrays import Array
from ..history.course import Course
from ..history.precursors import precursors
from ..monitoring.brief import Brief
from ..monitoring.record import date_label


def event_table(course: Course, dates: Sequence[datetime], brief: Brief) -> dict[str, Array]:
    events, frames = course.events, course.datum.stack.frames
    shapes = [each.geometry(frames[each.sheet]) for each in events]
    places = [brief.place(frames[each.sheet], place[:, None]) for each, (place, _) in zip(events, shapes)]
    sizes, before = np.reshape([x for _, x in shapes], (-1, 3)).T, precursors(events, course.datum)
    return {
        "event": np.arange(1, len(events) + 1, dtype=np.int32),
        "date_from": np.array([date_label(dates[each.start]) for each in events], dtype=str),
        "date_to": np.array([date_label(dates[each.end]) for each in events], dtype=str),
        **{key: np.array([each[key][0] for each in places], dtype=float) for key in "xyz"},
        "volume_m3": np.array([each.volume for each in events], dtype=float),
        "volume_lod95_m3": np.array([each.lod95 for each in events], dtype=float),
        **dict(zip(("length_m", "width_m", "depth_m"), sizes)),
        **dict(zip(("moved_before_m", "moved_before_lod95_m"), before)),
        "sheet": np.array([each.sheet for each in events], dtype=str),
        **{key: np.array([each[key][0] for each in places], dtype=float) for key in ("u", "v", "chainage_m")},
    }
