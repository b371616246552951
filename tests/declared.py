"""Holding plain data to the type that is declared for it."""

import types
import typing
from functools import cache

hints = cache(typing.get_type_hints)


def mismatches(value, kind, path="summary"):
    """Each place at which a value is not of its kind. As in JSON, a whole number may stand for any."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return min(
            (mismatches(value, each, path) for each in arguments), key=lambda found: len(found) + _far(found, path)
        )
    if origin is typing.Literal:
        return [] if value in arguments else [f"{path} is {value!r}"]
    if typing.is_typeddict(kind) and isinstance(value, dict):
        found = [f"{path}.{key} is missing" for key in kind.__required_keys__ - set(value)]
        found += [f"{path}.{key} is not declared" for key in set(value) - set(hints(kind))]
        entries = [(value[key], each, f"{path}.{key}") for key, each in hints(kind).items() if key in value]
    elif origin is dict and isinstance(value, dict):
        found, entries = [], [(each, arguments[1], f"{path}.{key}") for key, each in value.items()]
    elif origin is list and isinstance(value, list):
        found, entries = [], [(each, arguments[0], f"{path}[]") for each in value]
    else:
        fits = type(value) is kind or (kind is float and (type(value) is int or isinstance(value, float)))
        return [] if fits else [f"{path} is {type(value).__name__}"]
    return list(dict.fromkeys(found + [each for entry in entries for each in mismatches(*entry)]))


def _far(found, path):
    """Of the members of a union, one that is not even the right sort of thing says least."""
    return 1000 * any(each.startswith(f"{path} is") for each in found)
