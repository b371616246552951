"""Point clouds in delimited text."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from .delimited import NUMBER, Layout, metres_in, open_text, split
from .precision import decimal_step
from .reader import Chunk, Reader

CHUNK_LINES = 200_000
AXIS_NAMES = (
    ("x", "e", "east", "easting", "rechtswert", "ost"),
    ("y", "n", "north", "northing", "hochwert", "nord"),
    ("z", "h", "height", "elevation", "elev", "level", "altitude", "rl", "höhe", "hoehe", "h he"),
)
PTS_TITLES = ("x", "y", "z", "intensity", "red", "green", "blue")
DEGREE_NAMES = ("lon", "long", "longitude", "lat", "latitude")


def open_text_cloud(path: Path, stated: Reference | None) -> Reader:
    """Columns are found by their titles; without titles, x, y and z come first."""
    layout = Layout.of(path, {*DEGREE_NAMES, *itertools.chain(*AXIS_NAMES)}, 3)
    columns = _coordinate_columns(layout, path.name)
    reference = stated or Reference()
    named = [layout.titles[each] if layout.titles else "" for each in columns]
    scale = np.array([metres_in(title, path.name, unit) / unit for title, unit in zip(named, reference.units)])
    classes = layout.column("classification", "class")
    if classes is not None and not all(
        row[classes : classes + 1] == ("",) or _has_numbers(row, [classes]) for row in layout.first_rows
    ):
        classes = None  # words, not LAS codes
    wanted = columns if classes is None else [*columns, classes]

    is_pts = path.suffix.lower() == ".pts" and len(layout.first_rows[-1]) == len(PTS_TITLES)
    titles = layout.titles or PTS_TITLES * is_pts

    def chunks() -> Iterator[Chunk]:
        with open_text(path) as stream:
            lines, size = enumerate(stream, 1), path.stat().st_size
            for _ in itertools.islice(lines, layout.skipped):
                pass
            while batch := list(itertools.islice(lines, CHUNK_LINES)):
                batch = _data(batch, layout, path)
                table, more = _parsed(batch, layout, wanted, path), partial(_attributes, batch, layout, titles, wanted)
                codes = None if classes is None else np.nan_to_num(table[3]).astype(np.uint8)
                yield Chunk(table[:3] * scale[:, None], stream.buffer.tell() / size, codes, attributes=more)

    sample = np.array(
        [
            [float(row[at].replace(",", ".")) for at in columns]
            for row in layout.first_rows
            if _has_numbers(row, columns)
        ]
    )
    return Reader(chunks(), reference, decimal_step(sample[np.isfinite(sample)]) * scale)


def is_esri_grid(path: Path) -> bool:
    with open_text(path) as stream:
        return stream.read(100).lower().split()[:1] in (["ncols"], ["nrows"])


def _has_numbers(row: tuple[str, ...] | list[str], columns: list[int]) -> bool:
    return all(at < len(row) and NUMBER.fullmatch(row[at]) for at in columns)


def _coordinate_columns(layout: Layout, name: str) -> list[int]:
    named, rows = [layout.column(*names) for names in AXIS_NAMES], layout.first_rows
    remedy = "Give it a first line with one title for each column, such as: id x y z"
    fields, titles = len(rows[-1]), sum(map(bool, layout.titles))
    # Whole numbers before three decimals number the points; so does anything that is no number at all.
    kinds = "".join("i" if all(row[at].isdecimal() for row in rows if len(row) > at) else "f" for at in range(fields))
    numbered = bool(re.match("i+fff", kinds)) or not _has_numbers(rows[-1], [0])
    if None not in named:
        if titles > fields or (titles < fields and numbered and 0 in named):
            raise SplineDeformError(f"{name} has {titles} titles over {fields} columns. {remedy}")
        return [each for each in named if each is not None]
    if layout.column(*DEGREE_NAMES) is not None:
        raise SplineDeformError(f"{name} is in degrees. Project it to a system in metres or feet first.")
    if layout.titles:
        raise SplineDeformError(
            f"{name} has no column titled {AXIS_NAMES[named.index(None)][0]}. Title the coordinates x, y and z."
        )
    if numbered or not _has_numbers(rows[-1], [0, 1, 2]):
        raise SplineDeformError(
            f"{name} seems to begin each line with a point name or with row and column numbers, so its columns are "
            f"ambiguous. {remedy}"
        )
    if (
        layout.delimiter == ","
        and len(rows[-1]) >= 6
        and all(re.fullmatch(r"-?\d+", each) for row in rows for each in row[:6])
    ):
        raise SplineDeformError(
            f"{name} seems to use commas both between columns and as decimal marks. Export it with another separator."
        )
    return [0, 1, 2]


def _data(batch: list[tuple[int, str]], layout: Layout, path: Path) -> list[tuple[int, str]]:
    """Blank lines, comments and the point counts of a PTS file are no data."""
    blank = f'{layout.delimiter} \t\r\n"\x1a'
    counts = path.suffix.lower() == ".pts"
    return [
        (at, line)
        for at, line in batch
        if (text := line.strip(blank)) and text[0] not in "#/" and not (counts and text.isdecimal())
    ]


def _attributes(
    batch: list[tuple[int, str]], layout: Layout, titles: tuple[str, ...], taken: list[int]
) -> dict[str, Array]:
    """The other columns of numbers, by their titles or else their places. What is no number there is NaN."""
    rows, last, attributes = [split(line, layout.delimiter) for _, line in batch], layout.first_rows[-1], {}
    for at in (each for each in range(len(last)) if each not in taken and _has_numbers(last, [each])):
        values = [float(row[at].replace(",", ".")) if _has_numbers(row, [at]) else np.nan for row in rows]
        attributes["".join(titles[at : at + 1]) or f"column_{at + 1}"] = np.array(values)
    return attributes


def _parsed(batch: list[tuple[int, str]], layout: Layout, columns: list[int], path: Path) -> Array:
    """The wanted columns as rows."""
    if not batch:
        return np.zeros((len(columns), 0))
    try:
        if layout.delimiter == "," and '"' in batch[0][1]:
            lines = (";".join(split(line, ",")).replace(",", ".") for _, line in batch)
            return np.loadtxt(lines, delimiter=";", usecols=columns, ndmin=2, comments=None).T
        lines = (line if layout.delimiter == "," else line.replace(",", ".") for _, line in batch)
        delimiter = None if layout.delimiter == " " else layout.delimiter
        blank_class = {each: lambda text: float(text.strip() or 0) for each in columns[3:]}
        options: dict[str, Any] = {"ndmin": 2, "comments": None, "quotechar": '"', "converters": blank_class}
        return np.loadtxt(lines, delimiter=delimiter, usecols=columns, **options).T
    except ValueError as error:
        at, line = next(
            ((at, line) for at, line in batch if not _has_numbers(split(line, layout.delimiter), columns)), batch[0]
        )
        raise SplineDeformError(
            f"{path.name}, line {at}: {line.strip()[:60]!r} lacks a plain number for x, y, z or the class."
        ) from error
