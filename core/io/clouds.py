"""An epoch's file decoded once into a store, in metres."""

from __future__ import annotations

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..base.arrays import Array, first_of_runs
from ..base.cloud import GROUND_POINTS, Cloud, Reference, Source
from ..base.errors import CroppedAway, NoOverlap, SplineDeformError
from ..base.geodata import UNROLLED_NAME, Polygons
from ..base.poses import posed
from ..base.progress import Progress
from ..base.store import Store
from ..frames.patches import FlatPatches
from .bands import BandOpener, rasterio_band
from .crs import polygons_in, require_same_system
from .exchange import open_e57, open_ply
from .grid_scale import require_true_scale
from .labels import stated_reference
from .las import open_las
from .layers import file_and_layer, suffix_of
from .meshes import MESHES, open_mesh
from .ptx import open_ptx
from .rasters import FILLED, Window, open_raster, raster_window
from .reader import NO_VALUE, Chunk, Reader
from .text import is_esri_grid, open_text_cloud
from .tiles import tiles_of

READERS: dict[str, Callable[[Path, Reference | None], Reader]] = {
    **dict.fromkeys((".las", ".laz"), open_las),
    ".e57": open_e57,
    ".ptx": open_ptx,
    ".ply": open_ply,
    **dict.fromkeys((".xyz", ".pts", ".csv", ".txt", ".asc"), open_text_cloud),
    **dict.fromkeys(MESHES, open_mesh),
}
GROUND_CLASS, NOISE_CLASSES = 2, (7, 18)
MOST_STATIONS = 100
NOISE, OTHER_CLASSES = "classified as noise", "in other classes"
BEYOND = "beyond the other epoch"
CROPPED, EXCLUDED = "outside the crop polygons", "inside the exclusion polygons"


@dataclass(frozen=True)
class CloudFile:
    """A cloud's path, with a coordinate system that replaces the one in the file, and what opens it if it is a
    raster.
    """

    path: str | os.PathLike[str]
    crs: str | None = None
    opener: BandOpener = rasterio_band

    def __fspath__(self) -> str:
        return os.fspath(self.path)


@dataclass(frozen=True, eq=False)
class Filter:
    """Which points to use. Without `classes`, all but noise; if `automatic`, any classified ground.

    The polygons apply where a `pose`, which is in metres, will put the points.
    """

    classes: tuple[int, ...] | None = None
    automatic: bool = True
    crop: Polygons | None = None
    exclude: Polygons | None = None
    pose: Array | None = None


@dataclass(frozen=True, eq=False)
class Scan:
    """A decoded epoch, and its classified ground if that is what it shows."""

    whole: Cloud
    ground: Cloud | None


def choose_points(scans: Sequence[Scan], ground: bool = True) -> list[Cloud]:
    """The ground of all scans if it is wanted and all have it classified, and otherwise all their points."""
    ground = ground and all(each.ground or each.whole.source.kind != "scan" for each in scans)
    return [each.ground if ground and each.ground else each.whole for each in scans]


def is_raster(path: Path) -> bool:
    """Any file of no other known type is left to GDAL."""
    tile = tiles_of(path)[0]
    reader = READERS.get(suffix_of(tile))
    return reader is None or (reader is open_text_cloud and is_esri_grid(tile))


def window_round(points: Array, reference: Reference, name: str) -> Window:
    """The box of world points, shape (n, 3), without the odd stray and with a margin."""
    low, high = np.quantile(points[:, :2], [1e-4, 1 - 1e-4], axis=0)
    return Window(np.array([low, high]) + np.array([[-0.02], [0.02]]) * np.max(high - low), reference, name)


def window_of(file: CloudFile) -> Window:
    """The box of a raster, or of a folder of them."""
    path = Path(file.path)
    windows = [raster_window(each, stated_reference(file.crs, path.name), file.opener) for each in tiles_of(path)]
    return window_round(np.concatenate([each.corners for each in windows]), windows[0].reference, path.name)


def read_scan(file: CloudFile, wanted: Filter, progress: Progress, window: Window | None = None) -> Scan:
    """Of a raster, only the pixels in the `window` are read."""
    path = Path(file.path)
    tiles, stated = tiles_of(path), stated_reference(file.crs, path.name)
    store, digest, found = Store(), hashlib.sha256(), np.zeros(256, dtype=bool)
    reference, steps, chunk, viewpoints = Reference(), np.zeros(3), 0, []
    chunks_of: dict[tuple[Path, int], list[int]] = defaultdict(list)
    left_out: Counter[str] = Counter()
    for tile, reading in zip(tiles, progress.split(*(file_and_layer(each)[0].stat().st_size for each in tiles))):
        reader = _open(tile, stated, file.opener, reading, window, len(tiles) > 1)
        wanted = wanted if reader.kind == "scan" else replace(wanted, classes=None)
        left_out[BEYOND] += reader.skipped
        if tile is not tiles[0]:
            require_same_system(reference, reader.reference, tiles[0].name, tile.name)
        reference = reference if reference.wkt else reader.reference
        in_plan = (
            None if each is None or UNROLLED_NAME in each.wkt else each for each in (wanted.crop, wanted.exclude)
        )
        crop, exclude = (each and polygons_in(each, reference) for each in in_plan)
        for read in reader.chunks:
            xyz, stations = np.asarray(read.xyz, dtype=float), read.stations
            classes = np.zeros(xyz.shape[1], dtype=np.uint8) if read.classes is None else read.classes
            found[_values_in(classes)] = True
            used = np.ones(xyz.shape[1], dtype=bool)
            units = reader.reference.units[:, None]
            plan = xyz if wanted.pose is None else posed((xyz * units).T, wanted.pose).T / units
            for reason, kept in _conditions(
                read, reader.void, classes, wanted.classes, plan[:2], crop, exclude
            ).items():
                left_out[reason] += int(np.count_nonzero(used & ~kept))
                used &= kept
            xyz = xyz * units if np.any(units != 1) else xyz
            ground = classes == GROUND_CLASS
            for station, own in _by_station(stations, used):
                for part in (own & ground, own & ~ground):  # ground goes to the even chunks
                    if part.any():
                        store.append(chunk, xyz if part.all() else xyz.compress(part, axis=1))
                        chunks_of[tile, station].append(chunk)
                    chunk += 1
            reading(0.95 * read.done, f"Reading {tile.name}")
        viewpoints += [each * reader.reference.units for each in reader.viewpoints]
        steps = np.maximum(steps, reader.steps * np.abs(reader.reference.units))
        for part_file in reader.files or [file_and_layer(tile)[0]]:
            with part_file.open("rb") as stream:
                while block := stream.read(1 << 24):
                    digest.update(block)
                    reading()
        reading(1)
    if not store.count and window and left_out[BEYOND]:
        raise _beyond(window, window_of(file), len(+left_out) > 1)
    if not store.count:
        error = CroppedAway if left_out[CROPPED] or left_out[EXCLUDED] else SplineDeformError
        raise error(_why_empty(path.name, +left_out, np.flatnonzero(found).tolist()))
    selection = f"classes {', '.join(map(str, wanted.classes))}" if wanted.classes else reader.selection
    sample = _sample(store)
    if not reference.wkt:
        _refuse_degrees(sample, path.name)
    require_true_scale(reference, np.median(sample, axis=0), path.name)
    steps = reader.rounding(sample, store.count, steps, reference.units, path.name)
    described = tuple(steps.tolist()), selection, digest.hexdigest(), _outlines(wanted), dict(+left_out)
    source = Source(path.absolute().name, *described, reader.kind)
    whole = Cloud(store, reference, source, np.reshape(viewpoints, (-1, 3)), _stations(chunks_of))
    return Scan(whole, _ground(whole) if wanted.automatic else None)


def _conditions(
    read: Chunk,
    void: str,
    classes: Array,
    wanted: tuple[int, ...] | None,
    plan: Array,
    crop: Polygons | None,
    exclude: Polygons | None,
) -> dict[str, Array]:
    """For each reason to leave points out, the points to which it does not apply."""
    kept = {void: np.isfinite(read.xyz).all(axis=0)}
    kept |= {reason: ~each for reason, each in (read.unusable or {}).items()}
    kept[OTHER_CLASSES if wanted else NOISE] = _class_table(wanted).take(classes)
    if crop:
        kept[CROPPED] = crop.contain(*plan)
    if exclude:
        kept[EXCLUDED] = ~exclude.contain(*plan)
    return kept


def _sample(store: Store) -> Array:
    """A few thousand points, shape (n, 3), from chunks all through the store."""
    chunks = (store[each] for each in store.chunks[:: len(store.chunks) // 4 + 1])
    return np.concatenate([each[:, :: each.shape[1] // 2000 + 1].T for each in chunks])


def _values_in(labels: Array) -> list[int]:
    """Classes and stations come in long runs, so few of the labels need counting."""
    return np.flatnonzero(np.bincount(labels[first_of_runs(labels)])).tolist()


def _by_station(stations: Array | None, used: Array) -> list[tuple[int, Array]]:
    """The used points of each station. Numbers that are too many for stations mean something else."""
    numbers = [] if stations is None else _values_in(stations)
    return [(each, used & (stations == each)) for each in numbers] if 0 < len(numbers) <= MOST_STATIONS else [(0, used)]


def _stations(chunks_of: dict[tuple[Path, int], list[int]]) -> tuple[tuple[int, ...], ...]:
    """The chunks of each station: of each number if the files have several, and otherwise of each file."""
    numbered = len({number for _, number in chunks_of}) > 1
    stations: dict[object, tuple[int, ...]] = defaultdict(tuple)
    for (tile, number), chunks in chunks_of.items():
        stations[number if numbered else tile] += tuple(chunks)
    return tuple(stations.values()) if len(stations) <= MOST_STATIONS else ()


def _open(
    path: Path, stated: Reference | None, opener: BandOpener, progress: Progress, window: Window | None, tiled: bool
) -> Reader:
    if is_raster(path):
        return open_raster(path, stated, opener, window, tiled, progress)
    return READERS[suffix_of(path)](path, stated)


def _class_table(classes: tuple[int, ...] | None) -> Array:
    return np.isin(np.arange(256), classes or NOISE_CLASSES, invert=not classes)


def _ground(whole: Cloud) -> Cloud | None:
    """The classified ground, unless it is only a margin beside a structure."""
    ground, rest = (whole.points.view(each for each in whole.points.chunks if each % 2 == parity) for parity in (0, 1))
    if ground.count < 50:
        return None
    if (
        ground.count < 0.2 * whole.points.count
        and FlatPatches.of(replace(whole, points=rest).sample(50_000)).flat_share > 0.7
    ):
        return None
    left_out = whole.source.left_out | ({"not classified as ground": rest.count} if rest.count else {})
    return replace(whole, points=ground, source=replace(whole.source, selection=GROUND_POINTS, left_out=left_out))


def _outlines(wanted: Filter) -> str:
    named = (("cropped to", wanted.crop), ("excluding", wanted.exclude))
    return ", ".join(f"{words} {polygons.name}" for words, polygons in named if polygons)


def _refuse_degrees(sample: Array, name: str) -> None:
    """Without a label, degrees show as a plan that is too small for any object, or tiny beside its height."""
    across, up = np.ptp(sample[:, :2], axis=0).max(), np.ptp(sample[:, 2])
    if (0 < across < 0.01 or (across < 0.5 and up > 200 * across**2)) and 0.5 < np.abs(sample[:, :2]).max() <= 360:
        raise SplineDeformError(f"{name} seems to be in degrees. Project it to a system in metres or feet first.")


def _beyond(window: Window, own: Window, voids: bool) -> NoOverlap:
    ours, theirs = (
        ", ".join(f"{x:.0f}" for x in each.corners.mean(axis=0) / each.reference.horizontal_unit)
        for each in (own, window)
    )
    if voids:
        return NoOverlap(
            f"{own.name} has no heights where {window.name} lies, round ({theirs}): its pixels there are void."
        )
    return NoOverlap(
        f"{own.name} does not overlap {window.name}: the first lies round ({ours}) and the second round ({theirs}). "
        "Check that both show the same place in the same coordinate system."
    )


def _why_empty(name: str, left_out: Counter[str], classes: list[int]) -> str:
    if CROPPED in left_out or EXCLUDED in left_out:
        return (
            f"{name} has no points inside the crop polygons and outside the exclusion polygons. If they were drawn "
            f"on the unrolled map, save them with its coordinate system. If the scan was never registered, use --align."
        )
    if NOISE in left_out or OTHER_CLASSES in left_out:
        return f"{name} has no points in the classes to be used. Its classes are {', '.join(map(str, classes))}."
    if any(each.startswith((NO_VALUE, FILLED)) for each in left_out):
        return f"{name} has no heights: all of its pixels are void."
    return f"{name} has no points that can be used: it is empty, or all are withheld."


def readers_of(file: CloudFile) -> list[tuple[Path, Reader]]:
    """Each tile of a cloud, opened."""
    path = Path(file.path)
    tiles, stated = tiles_of(path), stated_reference(file.crs, path.name)
    return [(tile, _open(tile, stated, file.opener, Progress(), None, len(tiles) > 1)) for tile in tiles]


def declared_reference(file: CloudFile) -> Reference:
    """The coordinate system that a cloud's file declares, without reading its points."""
    return _open(tiles_of(Path(file.path))[0], None, file.opener, Progress(), None, False).reference
