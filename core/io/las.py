"""LAS, LAZ and COPC files."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import laspy
import lazrs
import numpy as np
from laspy.vlrs.known import GeoDoubleParamsVlr, GeoKeyDirectoryVlr, LasZipVlr, WktCoordinateSystemVlr
from pyproj.exceptions import CRSError

from ..base.arrays import Array, bounds
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from ..base.geodata import Points
from .crs import las_wkt
from .geokeys import DOUBLES
from .labels import in_force, reference_from_both, reference_from_keys, reference_from_text
from .reader import CHUNK_POINTS, Chunk, Reader

#: Results are stored no coarser than this, in metres.
COARSEST = 1e-4
#: So many bytes after the last point may be a writer's padding.
PADDING = 512
_ALL = laspy.DecompressionSelection.all()
_NEEDED = (
    laspy.DecompressionSelection.XY_RETURNS_CHANNEL
    | laspy.DecompressionSelection.Z
    | laspy.DecompressionSelection.CLASSIFICATION
    | laspy.DecompressionSelection.FLAGS
    | laspy.DecompressionSelection.POINT_SOURCE_ID
)


def open_las(path: Path, stated: Reference | None) -> Reader:
    """The header's bounds are never used, and its count of the points is checked."""
    header, records = las_records(path, _NEEDED)

    def chunks() -> Iterator[Chunk]:
        done = 0
        for points in records:
            classes, stations, withheld = map(
                np.ascontiguousarray, (points.classification, points.point_source_id, points.withheld)
            )
            done += len(points)
            xyz = np.empty((3, len(points)))
            for row, stored, scale, offset in zip(xyz, (points.X, points.Y, points.Z), header.scales, header.offsets):
                np.multiply(stored, scale, out=row)
                row += offset
            yield Chunk(xyz, done / header.point_count, classes, stations, {"withheld": withheld > 0})

    return Reader(chunks(), in_force(stated, lambda: _declared(header, path.name)), np.abs(header.scales))


def las_records(
    path: Path, decoded: laspy.DecompressionSelection = _ALL
) -> tuple[laspy.LasHeader, Iterator[laspy.ScaleAwarePointRecord]]:
    """The header with the true count of the points, and those in chunks."""
    with _decoding(path), laspy.open(path) as file:
        header = file.header
    # The decoder would crash noisily on LASzip's first layout, which has no chunks.
    if any(isinstance(each, LasZipVlr) and each.record_data[:2] == b"\x01\x00" for each in header.vlrs):
        raise SplineDeformError(
            f"{path.name} has the compression of LASzip 1, which is not read. Save it again with laszip or PDAL."
        )
    header.point_count = _stored_in_laz(path, header) if header.are_points_compressed else _stored_in_las(path, header)

    def records() -> Iterator[laspy.ScaleAwarePointRecord]:
        with _decoding(path), laspy.open(path, decompression_selection=decoded) as file:
            file.header.point_count = header.point_count
            yield from file.chunk_iterator(CHUNK_POINTS)

    return header, records()


def _stored_in_las(path: Path, header: laspy.LasHeader) -> int:
    """The number of point records. A writer that was interrupted leaves too small a count in the header."""
    followers = header.start_of_first_evlr * bool(header.number_of_evlrs), header.start_of_waveform_data_packet_record
    end = min(each for each in (*followers, path.stat().st_size, sys.maxsize) if each >= header.offset_to_point_data)
    stored, spare = divmod(min(end, path.stat().st_size) - header.offset_to_point_data, header.point_format.size)
    if stored < header.point_count:
        raise SplineDeformError(
            f"{path.name} is truncated: it holds {max(stored, 0):,} of {header.point_count:,} points."
        )
    # A few stray bytes at the end are padding.
    if spare and (stored - header.point_count) * header.point_format.size > PADDING:
        raise _miscounted(path, header, f"about {stored:,}")
    return header.point_count if spare else stored


def _stored_in_laz(path: Path, header: laspy.LasHeader) -> int:
    """The same from the table of compressed chunks. Point formats below 6 do not record the last chunk's count."""
    with _decoding(path), path.open("rb") as stream:
        layout = lazrs.LazVlr(header.vlrs.get("LasZipVlr")[0].record_data)
        stream.seek(header.offset_to_point_data)
        table = [each for each in lazrs.read_chunk_table(stream, layout) if each[1] > header.point_format.size]
        stream.seek(sum(size for _, size in table[:-1]) + header.point_format.size, 1)
        last = int.from_bytes(stream.read(4), "little")
    before = sum(count for count, _ in table[:-1])
    if table and header.point_format.id >= 6 and 0 < last <= table[-1][0]:
        return max(before + last, header.point_count)
    if table and header.point_count <= before:
        raise _miscounted(path, header, f"more than {before:,}")
    return header.point_count


def _miscounted(path: Path, header: laspy.LasHeader, stored: str) -> SplineDeformError:
    return SplineDeformError(
        f"The header of {path.name} counts {header.point_count:,} points, but the file holds {stored}. "
        "Export it again, or repair its header."
    )


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as error:  # the Rust decoder's panics are no Exception
        raise SplineDeformError(
            f"{path.name} cannot be read as LAS or LAZ: it is truncated, damaged or of an unsupported kind ({error})."
        ) from error


def _declared(header: laspy.LasHeader, name: str) -> Reference:
    """The WKT if the header's WKT bit is set, and otherwise the GeoTIFF keys. Each fills in what the other lacks."""
    records = [*header.vlrs, *(header.evlrs or [])]
    doubles = [each.value for record in records if isinstance(record, GeoDoubleParamsVlr) for each in record.doubles]
    entries = [key for record in records if isinstance(record, GeoKeyDirectoryVlr) for key in record.geo_keys]
    keys = {key.id: key.value_offset for key in entries if key.tiff_tag_location == 0}
    keys |= {
        key.id: doubles[key.value_offset]
        for key in entries
        if key.tiff_tag_location == DOUBLES and key.value_offset < len(doubles)
    }
    for text in (each.string for each in records if isinstance(each, WktCoordinateSystemVlr)):
        with suppress(CRSError):
            if header.global_encoding.wkt:
                return reference_from_text(text, name, keys)
            return reference_from_both(keys, text, name)
    return reference_from_keys(keys, name)


def write_las(points: Points, path: Path) -> None:
    """LAS 1.4 in the input's system and units, compressed if the name ends in .laz."""
    low, high = bounds(points.xyz) if len(points.xyz) else np.zeros((2, 3))
    write_las_chunks([points], (low + high) / 2, float(np.max(high - low)) / 2, path)


def write_las_chunks(chunks: Iterable[Points], centre: Array, radius: float, path: Path) -> None:
    """The same for points that come in parts, all within `radius` of `centre`."""
    chunks = iter(chunks)
    first = next(chunks)
    header = las_header(laspy.PointFormat(6), first.reference, first.resolution, centre, radius)
    header.add_extra_dims([laspy.ExtraBytesParams(name, values.dtype) for name, values in first.attributes.items()])

    def records() -> Iterator[laspy.ScaleAwarePointRecord]:
        for points in itertools.chain([first], chunks):
            record = laspy.ScaleAwarePointRecord.zeros(len(points.xyz), header=header)
            record.x, record.y, record.z = (points.xyz / first.reference.units).T
            record.return_number[:] = record.number_of_returns[:] = 1
            for name, values in points.attributes.items():
                record[name] = values
            yield record

    write_records(records(), header, path)


def las_header(
    point_format: laspy.PointFormat, reference: Reference, resolution: float, centre: Array, radius: float
) -> laspy.LasHeader:
    """For points within `radius` of `centre`, which keep their `resolution` if there is room. All are in metres."""
    header, units = laspy.LasHeader(version="1.4", point_format=point_format), reference.units
    header.generating_software = "SplineDeform"
    header.offsets, units = np.round(centre / units), np.abs(units)
    wanted = 10 ** np.floor(np.log10(min(COARSEST, resolution or COARSEST) / units) + 1e-9)
    header.scales = np.maximum(wanted, 10 ** np.ceil(np.log10((radius / units + 1) / 2.1e9)))
    header.global_encoding.wkt = True
    if reference.wkt:
        header.vlrs.append(WktCoordinateSystemVlr(las_wkt(reference)))
    return header


def write_records(records: Iterable[laspy.ScaleAwarePointRecord], header: laspy.LasHeader, path: Path) -> None:
    try:
        with laspy.open(path, "w", header=header) as file:
            for record in records:
                file.write_points(record)
    except lazrs.LazrsError as error:  # how the compressor reports a full disk
        raise OSError(str(error)) from error


def read_attributes(path: Path, names: tuple[str, ...], most: int) -> tuple[Array, dict[str, Array]]:
    """At most so many points in the file's units, with those of these extra dimensions that it has, if any."""
    if path.suffix.lower() not in (".las", ".laz"):
        return np.zeros((0, 3)), {}
    with _decoding(path), laspy.open(path) as file:
        found = [each for each in names if each in file.header.point_format.extra_dimension_names]
        skip = -(-file.header.point_count // most)
        chunks = file.chunk_iterator(CHUNK_POINTS) if found else ()
        parts = [np.array([each[name] for name in (*"xyz", *found)], dtype=float)[:, ::skip] for each in chunks]
    table = np.concatenate([np.zeros((3 + len(found), 0)), *parts], axis=1)
    return table[:3].T, dict(zip(found, table[3:]))
