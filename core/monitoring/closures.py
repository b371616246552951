"""Where a tunnel's width and its height have changed most, from rings all along it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..frames.chainage import round_values
from ..frames.frame import SheetFrame
from .brief import Brief
from .convergence import FINDING, OFFSET, convergence_table, tunnel_of
from .limits import peak_index
from .record import Record

#: The width and the height are read at up to so many chainages. Without sections, about so many are listed.
RINGS, LISTED = 150, 10
#: A ring is listed besides if it has changed so many times as much as any that is.
CLEARLY = 1.05
SPANS = "width", "height"


@dataclass(frozen=True, eq=False)
class Closures:
    """A convergence `table` of the last epoch, and the row in it of the `largest` change of each span that counts.

    One that only the offset shows is passed over, unless it reaches a limit.
    """

    frame: SheetFrame
    table: dict[str, Array]
    largest: dict[str, int]

    @classmethod
    def of(cls, record: Record, brief: Brief, sections: dict[str, Array]) -> Closures | None:
        """The table has the chainages of the convergence at the `sections`, or round ones, and those of the largest."""
        tunnel = tunnel_of(record := record.latest)
        if not (tunnel and (span := brief.chainage.span(tunnel.frame))):
            return None
        listed = sections["chainage_m"] if sections else round_values(*span, LISTED)
        rings = np.linspace(*span, min(tunnel.frame.grid.shape[0] // 2, RINGS) + 2)[1:-1].round(2)
        if not (table := convergence_table(record, tunnel, brief.chainage, np.union1d(rings, listed), brief.limits)):
            return None
        kept, sizes = np.isin(table["chainage_m"], listed), {}
        for name in SPANS:
            size, shown_by = np.abs(table[f"{name}_change_m"]), table[f"{name}_shown_by"]
            counts = (shown_by == FINDING) | ((shown_by == OFFSET) & (size >= brief.limits.lowest))
            if counts.any():
                sizes[name] = np.where(counts, size, np.nan)
                top, known = (
                    peak_index(sizes[name], table[f"{name}_change_lod95_m"]),
                    np.max(size[kept & counts], initial=0),
                )
                kept[top] |= size[top] > CLEARLY * known or brief.limits.reached(size[top]) != brief.limits.reached(
                    known
                )
        largest = {name: int(np.nanargmax(each[kept])) for name, each in sizes.items()}
        return cls(tunnel.frame, {title: each[kept] for title, each in table.items()}, largest)
