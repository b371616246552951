"""The volumes of a pair of a series, brought into the datum of all epochs."""

from __future__ import annotations

import math

import numpy as np

from ..base.confidence import Z95
from ..monitoring.brief import NamedArea
from ..products.series import Series
from ..schema.areas import AreaSizes, MapVolumes, Volumes
from .rows import known
from .volumes import VOLUMES, sizes_and_bars, volumes_of


def volumes_in_datum(series: Series, at: int, given: MapVolumes | AreaSizes, area: NamedArea | None) -> Volumes:
    """The volumes that the comparison of an epoch has `given` for an area or the site, brought into the datum.

    Each interval keeps the pair's noise, and takes the datum's errors to be the same in every cell.
    """
    (volumes, bars), shared = sizes_and_bars(given), 0.0
    for name, pair in series.baseline[at - 1].sheets.items():
        seen = np.isfinite(pair.deformation).ravel()
        cells = area.cells.get(name, np.zeros(0, dtype=int)) if area else np.arange(len(seen))
        sizes = series.site.sheets[name].cell_areas.take(cells) * (area.shares.get(name, 1.0) if area else 1.0)
        cells, sizes = cells[seen[cells]], sizes[seen[cells]].astype(float)
        maps = (pair.deformation, pair.lod95), series.course.changes[at - 1][name]
        for way, (value, lod95) in enumerate(maps if len(cells) else ()):
            value, variance = value.take(cells), (lod95.take(cells) / Z95) ** 2 - pair.variance.take(cells)
            shared += way * Z95 * math.sqrt(max(variance.mean(), 0)) * sizes.sum()
            for kind, sign in VOLUMES.items():
                volumes[kind] += (2 * way - 1) * float(sizes @ (np.maximum(sign * value, 0) if sign else value))
    factor = math.hypot(known(given["net_volume_noise_lod95_m3"]), shared) / bars["net"] if bars["net"] else 1.0
    volumes |= {kind: max(volumes[kind], 0.0) for kind in ("fill", "cut")}
    return volumes_of(volumes, {kind: factor * each for kind, each in bars.items()})
