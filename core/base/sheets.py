"""What every result has in common: one part for each sheet of the site."""

from __future__ import annotations

from typing import Generic, TypeVar

Part = TypeVar("Part")
#: The names of members start with these words: an upright round one, any other round one, and a flat one.
POST, PIPE, FACE = "post", "pipe", "face"


def is_member(name: str) -> bool:
    return name.startswith((POST, PIPE, FACE))


class OfSheets(Generic[Part]):
    """`sheets` holds the part of each sheet by its name."""

    sheets: dict[str, Part]

    @property
    def sheet(self) -> Part:
        """The part of the only surface. Members do not count, unless there is nothing else."""
        return self._only("")

    def _only(self, wanted: str) -> Part:
        """The same, to read the attribute `wanted` from."""
        parts = [each for name, each in self.sheets.items() if not is_member(name)] or list(self.sheets.values())
        if len(parts) != 1:
            example = f".sheets[{next(iter(self.sheets))!r}].{wanted}".rstrip(".")
            raise AttributeError(
                f"Each of the {len(parts)} sheets has its own {wanted or 'part'}. Choose one, as in {example}."
            )
        return parts[0]
