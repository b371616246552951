"""What the experiments of `papers.py` share: random streams, printed tables and acceptance checks."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


def stream(name: str, *numbers: int) -> np.random.Generator:
    """A stream of its own for each trial, so that more repeats or other experiments leave it unchanged."""
    return np.random.default_rng([zlib.crc32(name.encode()), *numbers])


def print_table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n## {title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n", flush=True)


@dataclass(frozen=True)
class Check:
    """A measured figure and its inclusive limits."""

    claim: str
    measured: float
    least: float | None = None
    most: float | None = None

    @property
    def met(self) -> bool:
        return (self.least is None or self.measured >= self.least) and (self.most is None or self.measured <= self.most)

    @property
    def required(self) -> str:
        limits = (">=", self.least), ("<=", self.most)
        return ", ".join(f"{sign} {limit:g}" for sign, limit in limits if limit is not None)
