"""Fill, cut and net volumes, and their masses, as a summary's rows have them."""

from __future__ import annotations

from collections.abc import Mapping

from ..schema.areas import AreaVolumes, Tonnes, Volumes
from ..schema.unions import WithVolumes
from .rows import known

VOLUMES = {"fill": 1, "cut": -1, "net": 0}
NO_VOLUMES: AreaVolumes = {
    "fill_volume_m3": None,
    "fill_volume_lod95_m3": None,
    "cut_volume_m3": None,
    "cut_volume_lod95_m3": None,
    "net_volume_m3": None,
    "net_volume_lod95_m3": None,
}


def volumes_of(sizes: Mapping[str, float], bars: Mapping[str, float]) -> Volumes:
    """From the size and the error bar of each of the `VOLUMES`."""
    return {
        "fill_volume_m3": sizes["fill"],
        "fill_volume_lod95_m3": bars["fill"],
        "cut_volume_m3": sizes["cut"],
        "cut_volume_lod95_m3": bars["cut"],
        "net_volume_m3": sizes["net"],
        "net_volume_lod95_m3": bars["net"],
    }


def sizes_and_bars(row: WithVolumes) -> tuple[dict[str, float], dict[str, float]]:
    """The reverse, for a row in which something was measured."""
    sizes = row["fill_volume_m3"], row["cut_volume_m3"], row["net_volume_m3"]
    bars = row["fill_volume_lod95_m3"], row["cut_volume_lod95_m3"], row["net_volume_lod95_m3"]
    return {kind: known(x) for kind, x in zip(VOLUMES, sizes)}, {kind: known(x) for kind, x in zip(VOLUMES, bars)}


def means(volumes: Volumes, area: float) -> tuple[float, float]:
    """The mean change over a measured area, and its lod95."""
    return volumes["net_volume_m3"] / (area or 1), volumes["net_volume_lod95_m3"] / (area or 1)


def tonnes(volumes: Volumes | AreaVolumes, density: float | None) -> Tonnes:
    """The masses of a row's volumes, if it has a density. The error bars take that to be exact."""
    if not density:
        return {}

    def mass(volume: float | None) -> float | None:
        return volume and density * volume

    return {
        "density_t_per_m3": density,
        "fill_tonnes": mass(volumes["fill_volume_m3"]),
        "fill_tonnes_lod95": mass(volumes["fill_volume_lod95_m3"]),
        "cut_tonnes": mass(volumes["cut_volume_m3"]),
        "cut_tonnes_lod95": mass(volumes["cut_volume_lod95_m3"]),
        "net_tonnes": mass(volumes["net_volume_m3"]),
        "net_tonnes_lod95": mass(volumes["net_volume_lod95_m3"]),
    }
