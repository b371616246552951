"""The names of a site's sheets, and their places on the unrolled map."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..base.arrays import Array
from ..frames.frame import SheetFrame
from ..frames.sides import ENCLOSING, compass_point, points_inwards
from .facets import Facets

#: The word for a sheet whose open side points at most so many degrees from straight up.
WORDS = ((20, "ground"), (65, "slope"), (115, "wall"), (155, "overhang"), (180, "ceiling"))


def plain_word(points: Array, normals: Array) -> str:
    """What a surveyor would call a sheet with these normals towards its open side."""
    mean = normals.mean(axis=0)
    if np.linalg.norm(mean) < ENCLOSING:
        return "lining" if points_inwards(points, normals) else "shell"
    angle = math.degrees(math.atan2(math.hypot(*mean[:2]), mean[2]))
    return next(word for most, word in WORDS if angle <= most)


def movement_words(frame: SheetFrame) -> tuple[str, str]:
    """What the trade calls a positive and a negative change of a sheet. A guessed side gets its compass point."""
    kind, mean = frame.name.split()[0], frame.normals.mean(axis=0)
    if frame.is_tunnel and not frame.guessed:
        return "convergence", "set back"
    if kind in ("lining", "shell") and (frame.guessed or frame.is_tunnel):
        inwards, outwards = "towards the centre", "away from the centre"
        return (inwards, outwards) if kind == "lining" else (outwards, inwards)
    if frame.guessed:
        return f"to the {compass_point(mean)}", f"to the {compass_point(-mean)}"
    if kind == "ceiling":
        return "sag", "rise"
    return ("heave", "settlement") if kind == "ground" or frame.kind == "horizontal" else ("outward", "inward")


def deviation_words(frame: SheetFrame, design: bool) -> tuple[str, str]:
    """The same for a deviation from a `design` or from another reference."""
    words = movement_words(frame)
    lining = ("underbreak", "overbreak") if design else ("inside", "outside")
    return {"convergence": lining, "heave": ("high", "low"), "sag": ("low", "high")}.get(words[0], words)


def numbered(words: Sequence[str]) -> list[str]:
    """The words as names: those that occur several times are numbered."""
    counts = Counter(words)
    return [word if counts[word] == 1 else f"{word} {words[: k + 1].count(word)}" for k, word in enumerate(words)]


def corners(frames: Sequence[SheetFrame], facets: Sequence[Facets]) -> list[Array]:
    """The lower left corner of each sheet on the unrolled map. Sheets come largest first.

    Sheets that meet along an upright edge stand side by side in a row, as they do on the site.
    """
    sizes = np.array([each.domain.extent for each in frames])
    width = max(sizes[:, 0].max(), 2.5 * math.sqrt(np.prod(sizes, axis=1).sum()))
    rows: list[list[tuple[int, float]]] = [[]]
    space, u = width / 40, 0.0
    for chain in _chains(frames, facets):
        length = sizes[chain, 0].sum() + space * (len(chain) - 1) / 2
        if rows[-1] and u + length > width:
            rows.append([])
            u = 0.0
        for k in chain:
            rows[-1].append((k, u))
            u += sizes[k, 0] + space / 2
        u += space
    result: dict[int, Array] = {}
    v = 0.0
    for row in reversed(rows):
        result |= {k: np.array([u, v]) for k, u in row}
        v += max(sizes[k, 1] for k, _ in row) + 2 * space
    return [result[k] for k in range(len(frames))]


def _chains(frames: Sequence[SheetFrame], facets: Sequence[Facets]) -> list[list[int]]:
    """Runs of sheets from left to right, each one's right edge at the next one's left."""
    edges = []
    for frame, own in zip(frames, facets):
        order = np.argsort(np.nan_to_num(frame.project(own.centres.T)[0]))
        few = len(order) // 50 + 1
        edges.append([own.centres[order[:few]].mean(axis=0), own.centres[order[-few:]].mean(axis=0)])
    left, right = np.array(edges).swapaxes(0, 1)
    heights = np.array([each.domain.extent[1] for each in frames])
    apart = np.linalg.norm(right[:, None] - left, axis=2) / (np.maximum.outer(heights, heights) / 2)
    # Of the neighbours that an edge has, the largest continues the run.
    free, chains = list(range(len(frames))), []
    while free:
        chain = [free.pop(0)]
        while (found := next((k for k in free if apart[chain[-1], k] < 1), None)) is not None:
            chain.append(free.pop(free.index(found)))
        while (found := next((k for k in free if apart[k, chain[0]] < 1), None)) is not None:
            chain.insert(0, free.pop(free.index(found)))
        chains.append(chain)
    return chains
