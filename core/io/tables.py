"""Tables as CSV files."""

from __future__ import annotations

import csv
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def write_table(columns: Mapping[str, Any], path: Path) -> None:
    """A missing number is an empty field."""
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(columns)
        writer.writerows([_field(each) for each in row] for row in zip(*columns.values()))


def _field(value: Any) -> Any:
    if isinstance(value, str):  # a spreadsheet would run these as formulas
        return (
            f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")) else value
        )
    return "" if value is None or not math.isfinite(value) else value
