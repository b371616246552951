"""A scan's file written again as LAS or LAZ in other coordinates, with all of its points and their attributes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import laspy
import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.progress import Progress
from .clouds import CloudFile, readers_of
from .las import las_header, las_records, write_records
from .reader import Chunk, Reader

#: The file leaves room for points so many metres from its centre. Strays beyond that are left out.
ROOM = 50_000.0
#: Attributes of these names are the components of a normal, which turns with the scan.
NORMALS = ("nx", "ny", "nz"), ("normalx", "normaly", "normalz")
COLOURS = ("red", "green", "blue"), ("r", "g", "b")
#: World points in metres, shape (n, 3), and their records.
Part = tuple[Array, laspy.PackedPointRecord]


@dataclass(frozen=True, eq=False)
class Move:
    """`applied` moves world points in metres to near a `centre` in the `reference`, and turns them by `turn`."""

    applied: Callable[[Array], Array]
    turn: Array
    centre: Array
    reference: Reference


def write_moved(file: CloudFile, move: Move, path: Path, progress: Progress) -> None:
    """The tiles of a folder become one file, whose point format has room for the attributes of them all."""
    tiles = readers_of(file)
    resolution = min(float(np.min(reader.steps * np.abs(reader.reference.units))) for _, reader in tiles)
    is_las = tiles[0][0].suffix.lower() in (".las", ".laz")
    if is_las:
        originals = [las_records(tile) for tile, _ in tiles]
        point_format = _holding([header.point_format for header, _ in originals])
        time_type = max(header.global_encoding.gps_time_type for header, _ in originals)
        parts = _from_las([records for _, records in originals], [reader for _, reader in tiles], point_format)
    else:
        parts, time_type = _from_chunks([reader for _, reader in tiles]), None
        parts, point_format = _peeked(parts)
    header = las_header(point_format, move.reference, resolution, move.centre, ROOM)
    if time_type is not None:
        header.global_encoding.gps_time_type = time_type

    def records() -> Iterator[laspy.ScaleAwarePointRecord]:
        for xyz, packed in parts:
            progress()
            xyz = move.applied(xyz)
            near = np.abs(xyz - move.centre).max(axis=1) < ROOM
            record = laspy.ScaleAwarePointRecord(packed.array[near], point_format, header.scales, header.offsets)
            record.x, record.y, record.z = (xyz[near] / move.reference.units).T
            if names := _named(list(point_format.extra_dimension_names), NORMALS):
                for name, values in zip(names, move.turn @ np.array([record[each] for each in names], dtype=float)):
                    record[name] = values
            yield record

    write_records(records(), header, path)


def _holding(formats: Sequence[laspy.PointFormat]) -> laspy.PointFormat:
    if all(each == formats[0] for each in formats):
        return formats[0]
    names = {name for each in formats for name in each.standard_dimension_names} - {"scan_angle_rank"}
    common = next(each for each in map(laspy.PointFormat, range(6, 11)) if names <= set(each.dimension_names))
    common.dimensions += {extra.name: extra for each in formats for extra in each.extra_dimensions}.values()
    return common


def _converted(points: laspy.PackedPointRecord, point_format: laspy.PointFormat) -> laspy.PackedPointRecord:
    """Point formats from 6 on count the scan angle in steps of 0.006 degrees."""
    if points.point_format == point_format:
        return points
    record = laspy.PackedPointRecord.from_point_record(points, point_format)
    if points.point_format.id < 6:
        record["scan_angle"] = np.rint(points["scan_angle_rank"] / 0.006)
    return record


def _peeked(parts: Iterator[Part]) -> tuple[Iterator[Part], laspy.PointFormat]:
    """All parts in the point format of the first, and that format."""
    first = next(parts)

    def converted() -> Iterator[Part]:
        yield first
        for xyz, packed in parts:
            yield xyz, _converted(packed, first[1].point_format)

    return converted(), first[1].point_format


def _from_las(
    files: Sequence[Iterator[laspy.ScaleAwarePointRecord]], readers: Sequence[Reader], point_format: laspy.PointFormat
) -> Iterator[Part]:
    for records, reader in zip(files, readers):
        for points in records:
            yield (
                np.column_stack([points.x, points.y, points.z]) * reader.reference.units,
                _converted(points, point_format),
            )


def _from_chunks(readers: Sequence[Reader]) -> Iterator[Part]:
    for reader in readers:
        for chunk in reader.chunks:
            placed = np.isfinite(chunk.xyz.sum(axis=0))
            if placed.any():
                yield chunk.xyz.T[placed] * reader.reference.units, _record(chunk)[placed]


def _record(chunk: Chunk) -> laspy.PackedPointRecord:
    """Colours of eight bits become those of LAS. The rest are extra dimensions, since their units are unknown."""
    attributes = chunk.attributes() if chunk.attributes else {}
    colours = _named(list(attributes), COLOURS)
    known = {
        name: 257 * attributes.pop(each).astype(int)
        for name, each in zip(COLOURS[0], colours)
        if _bytes(attributes[each])
    }
    point_format = laspy.PointFormat(7 if known else 6)
    for name, values in attributes.items():
        name = re.sub(r"\W", "_", name, flags=re.ASCII)[:23]
        name = f"original_{name}" if name.lower() in {"x", "y", "z", *point_format.dimension_names} else name
        name = f"{name[:28]}_{len(known)}" if name in known else name
        point_format.add_extra_dimension(laspy.ExtraBytesParams(name, values.dtype.newbyteorder("=")))
        known[name] = values
    record = laspy.PackedPointRecord.zeros(chunk.xyz.shape[1], point_format)
    ones = np.ones(len(record), dtype=np.uint8)
    known |= {"return_number": ones, "number_of_returns": ones}
    for name, each in (known | {"classification": chunk.classes, "point_source_id": chunk.stations}).items():
        if each is not None:
            record[name] = each
    return record


def _bytes(values: Array) -> bool:
    return bool(np.all(values == np.clip(np.rint(values), 0, 255)))


def _named(names: list[str], choices: Sequence[tuple[str, ...]]) -> list[str]:
    """The names that are one of these triples, whatever their case and punctuation."""
    plain = {re.sub("[^a-z]", "", each.lower()): each for each in names}
    return next(([plain[each] for each in choice] for choice in choices if set(choice) <= set(plain)), [])
