"""What every result has in common: one part for each sheet of the site."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, TypeVar

Part = TypeVar("Part")
#: The names of members start with these words: an upright round one, any other round one, and a flat one.
POST, PIPE, FACE = "post", "pipe", "face"


def is_member(name: str) -> bool:
    return name.startswith((POST, PIPE, FACE))


class OfSheets(Generic[Part]):
    """`sheets` holds the part of each sheet by its name. With one surface, the whole also stands for that."""

    sheets: dict[str, Part]

    if not TYPE_CHECKING:  # so that the type checker holds the package's own code to any number of sheets

        def __getattr__(self, name: str) -> Any:
            sheets = {} if name.startswith("_") or name == "sheets" else self.sheets
            parts = [each for key, each in sheets.items() if not is_member(key)] or list(sheets.values())
            if not parts or not hasattr(parts[0], name):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            if len(parts) > 1:
                raise AttributeError(
                    f"Each of the {len(parts)} sheets has its own {name!r}. "
                    f"Choose one, as in .sheets[{next(iter(self.sheets))!r}].{name}."
                )
            return getattr(parts[0], name)
