"""Lines in space as DXF, in the plain form of release 12 that all CAD programs read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..base.arrays import Array


def write_dxf(lines: Iterable[tuple[str, str, Array]], path: Path) -> None:
    """Each line has a layer, a label that may be empty, and vertices of shape (n, 3). It is broken at NaN."""
    codes: list[tuple[int, object]] = [(0, "SECTION"), (2, "ENTITIES")]
    for name, label, vertices in lines:
        layer, known = (8, re.sub(r"[^A-Za-z0-9-]+", "_", name)[:31]), np.isfinite(vertices).all(axis=1)
        for run in np.split(vertices, np.flatnonzero(np.diff(known)) + 1):
            if len(run) > 1 and np.isfinite(run).all():
                codes += [(0, "POLYLINE"), layer, (66, 1), (70, 8), *_point(np.zeros(3))]
                codes += [code for vertex in run for code in ((0, "VERTEX"), layer, *_point(vertex), (70, 32))]
                codes += [(0, "SEQEND"), layer]
        if label and known.any():
            top, size = vertices[np.nanargmax(vertices[:, 2])], np.linalg.norm(np.ptp(vertices[known], axis=0))
            text = "".join(each if " " <= each <= "~" else f"\\U+{ord(each):04X}" for each in label)
            codes += [(0, "TEXT"), layer, *_point(top), (40, f"{size / 40:.3f}"), (1, text)]
    codes += [(0, "ENDSEC"), (0, "EOF")]
    path.write_text("".join(f"{code}\n{value}\n" for code, value in codes), encoding="ascii")


def _point(xyz: Array) -> list[tuple[int, object]]:
    return [(10 * axis, f"{each:.5f}") for axis, each in enumerate(xyz.tolist(), 1)]
