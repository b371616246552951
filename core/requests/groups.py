"""What an option is, and how options make up frozen dataclasses whose fields a type checker follows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, overload

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:  # only the type checker needs it, and Python 3.9 lacks it

    def dataclass_transform(**_):
        return lambda cls: cls


Given = TypeVar("Given")
Read = TypeVar("Read")


@dataclass(frozen=True, eq=False)
class Option(Generic[Given, Read]):
    """A field of a group. A user passes a `Given`, and `reader` checks it and makes a `Read` of it.

    `name` is the Python keyword; the flag has dashes for its underscores, and the Processing id capitals. `kind` says
    which control a front end shows. A length may be 0 only if `zero` says so. One that is `small` is often meant in
    millimetres, so a bare number must make sense as metres. A dialog has the `prominent` options on its first page.
    """

    kind: str
    label: str
    help: str
    reader: Callable[[Option[Given, Read], Given], Read]
    default: Given
    choices: tuple[str, ...] = ()
    zero: bool = False
    small: bool = False
    prominent: bool = False
    name: str = field(init=False)

    def __set_name__(self, owner: type, name: str) -> None:
        object.__setattr__(self, "name", name)

    def read(self, value: Given) -> Read:
        """Reading a value again does not change it."""
        return self.reader(self, value)

    if TYPE_CHECKING:  # a class holds the option, a call the value as it was given, and settings the value as read

        @overload
        def __get__(self, group: None, owner: type) -> Option[Given, Read]: ...
        @overload
        def __get__(self, group: Call, owner: type) -> Given: ...
        @overload
        def __get__(self, group: Group, owner: type) -> Read: ...
        def __get__(self, group: object, owner: type) -> object: ...
        def __set__(self, group: Group, value: Given) -> None: ...


Options = tuple[Option[Any, Any], ...]


# If mypy is told that these are frozen, it loses the type that an inherited option is read as.
@dataclass_transform(kw_only_default=True, eq_default=False)
class _Fields:
    """Gathers the fields of each subclass. They are keyword-only, which `dataclass` cannot do in Python 3.9."""

    #: The fields that are options: those of the bases from left to right, and then the class's own.
    options: ClassVar[Options]
    parameters: ClassVar[dict[str, Parameter]] = {}

    def __init_subclass__(cls, kw_only: bool = True) -> None:
        kind = Parameter.KEYWORD_ONLY if kw_only else Parameter.POSITIONAL_OR_KEYWORD
        inherited = {name: x for base in cls.__bases__ for name, x in getattr(base, "parameters", {}).items()}
        own = {
            name: Parameter(name, kind, default=_default(getattr(cls, name, Parameter.empty)), annotation=annotation)
            for name, annotation in vars(cls).get("__annotations__", {}).items()
        }
        cls.parameters = inherited | own if kw_only else own | inherited
        cls.options = tuple(x for name in cls.parameters if isinstance(x := getattr(cls, name, None), Option))


def _default(declared: object) -> object:
    return declared.default if isinstance(declared, Option) else declared


class Group(_Fields):
    """Options that verbs take together. A group may be made of others, by deriving from them."""


class Frozen(Group):
    """A subclass is a frozen dataclass that holds a value for each field of its groups."""

    def __init_subclass__(cls, kw_only: bool = True) -> None:
        super().__init_subclass__(kw_only)
        cls.__annotations__ = {name: each.annotation for name, each in cls.parameters.items()}
        cls.__doc__ = cls.__doc__ or cls.__name__  # `dataclass` would take long to make one up
        dataclass(frozen=True, init=False, repr=False, eq=False)(cls)

    if not TYPE_CHECKING:  # the type checker makes its own from the fields

        def __init__(self, /, *inputs, **keywords):
            arguments = self.signature().bind(*inputs, **keywords)
            arguments.apply_defaults()
            vars(self).update(arguments.arguments)
            self.__post_init__()

    def __post_init__(self) -> None:
        pass

    @classmethod
    def signature(cls) -> Signature:
        return Signature(list(cls.parameters.values()))


class Call(Frozen):
    """The arguments of one verb as the user gave them. A subclass with `kw_only=False` declares the inputs."""

    @classmethod
    def command(cls) -> str:
        return cls.__name__.removesuffix("Call").lower()
