"""How every figure is written for a reader, in reports and on the terminal.

A value with an error bar ends at the second digit of that bar, and one without has three digits. Millimetres end at a
tenth, unless they or their bar are smaller than that needs.
"""

from __future__ import annotations

import math

THIN, MINUS = "\u202f", "\u2212"
#: No value has more decimals.
MOST_DECIMALS = 5
_PLAIN = str.maketrans(
    {THIN: ",", MINUS: "-", "²": "2", "³": "3", "±": "+-", "×": "x", "°": " degrees", "‰": " per mille"}
)


def decimals(value: float, count: int, signed: bool = False) -> str:
    """A negative `count` rounds to tens or hundreds."""
    rounded = round(value, count) + 0.0
    return "+" * (signed and rounded > 0) + f"{rounded:,.{max(count, 0)}f}".replace(",", THIN).replace("-", MINUS)


def figure(value: float, digits: int = 3, signed: bool = False, most: int = 6) -> str:
    """To so many significant digits or to a whole number, without an exponent."""
    count = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    return decimals(value, min(count, most), signed)


def decimals_for(lod95: float, most: int = MOST_DECIMALS) -> int:
    return min(1 - math.floor(math.log10(float(f"{max(lod95, 1e-9):.1e}"))), most)


def with_bar(value: float, lod95: float, signed: bool = True, most: int = MOST_DECIMALS) -> str:
    return to_decimals(value, lod95, decimals_for(lod95, most), signed)


def to_decimals(value: float, lod95: float, count: int, signed: bool = False) -> str:
    """An error bar is never written as nothing."""
    return f"{decimals(value, count, signed)} ± {decimals(max(lod95, 10.0**-count), count)}"


def millimetres(metres: float, signed: bool = False) -> str:
    return figure(1e3 * metres, 3, signed, 1 if abs(metres) >= 1e-3 else 2)


def within(metres: float, lod95: float, signed: bool = False) -> str:
    """Millimetres with their error bar."""
    return with_bar(1e3 * metres, 1e3 * lod95, signed, _mm_decimals(lod95))


def beside(metres: float, lod95: float) -> str:
    """Signed millimetres that end where they would with this error bar, which is printed elsewhere."""
    return decimals(1e3 * metres, decimals_for(1e3 * lod95, _mm_decimals(lod95)), True)


def _mm_decimals(lod95: float) -> int:
    return 1 if lod95 >= 1e-4 else 2


def roughly(metres: float) -> str:
    """Millimetres to two digits."""
    return decimals(1e3 * metres, decimals_for(1e3 * metres, 2))


def square_metres(area: float) -> str:
    return figure(area, 3 if area >= 10 else 2)


def cubic_metres(volume: float, lod95: float) -> str:
    """To a litre, unless it is only a few."""
    return with_bar(volume, lod95, True, 3 if abs(volume) >= 0.005 else 4)


def stated(value: float) -> str:
    """A figure that the user gave, such as a limit or a chainage, as it was typed."""
    return f"{float(f'{value:.8g}'):.10g}".replace("-", MINUS)


def coordinate(value: float, count: int = 1) -> str:
    return decimals(value, count).replace(THIN, "")


def percent(share: float, count: int = 0) -> str:
    return f"{decimals(100 * share, count)}\u00a0%"


def in_ascii(text: str) -> str:
    """The same figures in the characters that every terminal has."""
    return text.translate(_PLAIN).replace("\u00a0", "")
