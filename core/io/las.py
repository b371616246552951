"""LAS, LAZ and COPC files."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import laspy
import lazrs
import numpy as np
from laspy.vlrs.known import GeoKeyDirectoryVlr, LasZipVlr, WktCoordinateSystemVlr
from pyproj.exceptions import CRSError

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from ..base.geodata import Points
from .crs import keeping_heights, las_wkt, reference_from_keys, reference_from_text
from .reader import CHUNK_POINTS, Chunk, Reader

#: Results are stored no coarser than this, in metres.
COARSEST = 1e-4
_NEEDED = (
    laspy.DecompressionSelection.XY_RETURNS_CHANNEL
    | laspy.DecompressionSelection.Z
    | laspy.DecompressionSelection.CLASSIFICATION
    | laspy.DecompressionSelection.FLAGS
    | laspy.DecompressionSelection.POINT_SOURCE_ID
)


def open_las(path: Path, stated: Reference | None) -> Reader:
    """Withheld points are left out. The header's bounds are never used."""
    with _decoding(path), laspy.open(path) as file:
        header = file.header
    # The decoder would crash noisily on LASzip's first layout, which has no chunks.
    if any(isinstance(each, LasZipVlr) and each.record_data[:2] == b"\x01\x00" for each in header.vlrs):
        raise SplineDeformError(
            f"{path.name} has the compression of LASzip 1, which is not read. Save it again with laszip or PDAL."
        )
    if not header.are_points_compressed:
        stored = (path.stat().st_size - header.offset_to_point_data) // header.point_format.size
        if stored < header.point_count:
            raise SplineDeformError(
                f"{path.name} is truncated: it holds {max(stored, 0):,} of {header.point_count:,} points."
            )

    def chunks() -> Iterator[Chunk]:
        with _decoding(path), laspy.open(path, decompression_selection=_NEEDED) as file:
            for points in file.chunk_iterator(CHUNK_POINTS):
                xyz, classes = np.array([points.x, points.y, points.z]), np.asarray(points.classification)
                used, stations = np.asarray(points.withheld) == 0, np.asarray(points.point_source_id)
                if not used.all():
                    xyz, classes, stations = xyz[:, used], classes[used], stations[used]
                yield Chunk(xyz, file.points_read / header.point_count, classes, stations)

    return Reader(chunks(), _reference(header, path.name, stated), np.abs(header.scales))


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


def _reference(header: laspy.LasHeader, name: str, stated: Reference | None) -> Reference:
    if stated is None:
        return _declared(header, name)
    try:
        return keeping_heights(stated, _declared(header, name))
    except SplineDeformError:  # it is labelled as degrees, which the user has corrected
        return stated


def _declared(header: laspy.LasHeader, name: str) -> Reference:
    """WKT if it can be read, then GeoTIFF keys, and otherwise a local grid in metres."""
    records = [*header.vlrs, *(header.evlrs or [])]
    keys = {
        key.id: key.value_offset
        for record in records
        if isinstance(record, GeoKeyDirectoryVlr)
        for key in record.geo_keys
        if key.tiff_tag_location == 0
    }
    for record in records:
        if isinstance(record, WktCoordinateSystemVlr):
            try:
                return reference_from_text(record.string, name, keys)
            except CRSError:
                continue
    return reference_from_keys(keys, name)


def write_las(points: Points, path: Path) -> None:
    """LAS 1.4 in the input's system and units, compressed if the name ends in .laz."""
    low, high = (points.xyz.min(axis=0), points.xyz.max(axis=0)) if len(points.xyz) else np.zeros((2, 3))
    write_las_chunks([points], (low + high) / 2, float(np.max(high - low)) / 2, path)


def write_las_chunks(chunks: Iterable[Points], centre: Array, radius: float, path: Path) -> None:
    """The same for points that come in parts, all within `radius` of `centre`."""
    chunks = iter(chunks)
    first = next(chunks)
    units = first.reference.units
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.generating_software = "SplineDeform"
    header.offsets = np.round(centre / units)
    wanted = 10 ** np.floor(np.log10(min(COARSEST, first.resolution or COARSEST) / units) + 1e-9)
    header.scales = np.maximum(wanted, 10 ** np.ceil(np.log10((radius / units + 1) / 2.1e9)))
    header.add_extra_dims([laspy.ExtraBytesParams(name, values.dtype) for name, values in first.attributes.items()])
    header.global_encoding.wkt = True
    if first.reference.wkt:
        header.vlrs.append(WktCoordinateSystemVlr(las_wkt(first.reference)))
    try:
        with laspy.open(path, "w", header=header) as file:
            for points in itertools.chain([first], chunks):
                record = laspy.ScaleAwarePointRecord.zeros(len(points.xyz), header=header)
                record.x, record.y, record.z = (points.xyz / units).T
                record.return_number[:] = record.number_of_returns[:] = 1
                for name, values in points.attributes.items():
                    record[name] = values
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
