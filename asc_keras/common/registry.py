"""Named parts that an experiment can choose from."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any, Generic, TypeVar

from pydantic import create_model

from asc_keras.common.errors import InputError, error_context, is_naming_flags, suggest
from asc_keras.common.settings import Settings, validate_settings

Result = TypeVar("Result")
Part = TypeVar("Part", bound=Callable[..., Any])


class Registry(Generic[Result]):
    """Functions or classes by name.

    Args:
        kind: What the parts are, such as "model", for messages.
        supplied: How many of a part's first arguments the library passes. The others are its options,
            which an experiment may set, and which are checked against their annotations.

    Example:
        >>> shapes = Registry("shape")
        >>> @shapes.register("square")
        ... def square(side: int = 2):
        ...     return side * side
        >>> shapes.bind("square", {"side": 3})()
        9
    """

    def __init__(self, kind: str, *, supplied: int = 0) -> None:
        self.kind = kind
        self._supplied = supplied
        self._parts: dict[str, Callable[..., Result]] = {}
        self._pretrained: dict[str, str | None] = {}

    def register(self, name: str, *, pretrained: str | None = None) -> Callable[[Part], Part]:
        """Return a decorator that adds a function or class to the registry.

        Args:
            name: The name by which experiments choose the part.
            pretrained: The name of any outside weights that the part loads. Results then mention them.
        """
        if not isinstance(name, str):
            raise InputError(f'a {self.kind} needs a name; write register("{name.__name__}")')

        def add(part: Part) -> Part:
            if name in self._parts and is_built_in(self._parts[name]) and not is_built_in(part):
                raise InputError(f"{name} is a built-in {self.kind}; register yours under another name")
            self._parts[name] = part
            self._pretrained[name] = pretrained
            source_of(part)  # Read it now, because the file may be edited before the source is needed.
            return part

        return add

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._parts))

    def __getitem__(self, name: str) -> Callable[..., Result]:
        if name not in self._parts:
            how = "load your own with --plugin" if is_naming_flags() else "register your own first"
            raise InputError(f"{name} is no known {self.kind} ({how}); {suggest(name, self)}")
        return self._parts[name]

    def pretrained(self, name: str) -> str | None:
        """Return the name of the outside weights that a part loads, or None.

        A part declares them when it is registered, or in an attribute `pretrained`.
        """
        attribute = getattr(self[name], "pretrained", None)
        if isinstance(attribute, str):  # On a class it may be a property, which only an instance can answer.
            return self._pretrained.get(name) or attribute
        return self._pretrained.get(name)

    def complete(self, name: str, options: Mapping[str, Any], *, under: str) -> dict[str, Any]:
        """Check a part's options, and return them with every default filled in.

        Args:
            under: The dotted key that holds the options, for messages.
        """
        return self._options(name, options, under).model_dump(mode="json")

    def bind(self, name: str, options: Mapping[str, Any]) -> Callable[..., Result]:
        """Return the part with its options set. It still takes the arguments that the library supplies."""
        return partial(self[name], **dict(self._options(name, options, name)))

    def defaults(self, name: str) -> dict[str, Any]:
        """Return the default of each option, or `...` where it has none."""
        fields = self._schema(name).model_fields
        return {key: ... if field.is_required() else field.default for key, field in fields.items()}

    def _options(self, name: str, options: Mapping[str, Any], under: str) -> Settings:
        with error_context(under):
            schema = self._schema(name)
        return validate_settings(schema, options, under=under)

    def _schema(self, name: str) -> type[Settings]:
        part = self[name]
        if isinstance(part, type) and issubclass(part, Settings):
            return part
        parameters = list(inspect.signature(part, eval_str=True).parameters.values())
        fields: dict[str, Any] = {}
        for parameter in parameters[self._supplied :]:
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[parameter.name] = (annotation, default)
        return create_model(name, __base__=Settings, **fields)


def is_built_in(part: Callable[..., Any]) -> bool:
    """Return whether a function or class belongs to this library."""
    return getattr(part, "__module__", "").startswith("asc_keras.")


@cache
def source_of(part: Callable[..., Any]) -> str:
    """Return the code of a user's own part, so that results of an earlier version of it are not reused."""
    if is_built_in(part):
        return ""
    if isinstance(part, type):  # A notebook keeps the source of methods, but not of classes.
        return "".join(source_of(method) for method in _own_methods(part))
    try:
        return inspect.getsource(part)
    except (OSError, TypeError):  # It was typed at a prompt, or is not a plain function.
        return ""


def _own_methods(part: type) -> Iterator[Callable[..., Any]]:
    """Yield the methods and properties that the user wrote, in a class and in its bases."""
    for base in part.__mro__:
        if base.__module__.startswith(("asc_keras.", "pydantic", "builtins")):
            continue
        for member in vars(base).values():
            function = member.fget if isinstance(member, property) else member
            if inspect.isfunction(function):
                yield function
