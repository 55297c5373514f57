"""Named parts that an experiment can choose from."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any, Generic, TypeVar

from pydantic import create_model

from asc_keras.common.errors import InputError, error_context, suggest
from asc_keras.common.settings import Settings, validate_settings

Result = TypeVar("Result")
Part = TypeVar("Part", bound=Callable[..., Any])


class Registry(Generic[Result]):
    """Functions or classes by name.

    The library passes each one its first `supplied` arguments. The rest are its options, which an
    experiment may set, and which are checked against their annotations.
    """

    def __init__(self, kind: str, *, supplied: int = 0) -> None:
        self.kind = kind
        self._supplied = supplied
        self._parts: dict[str, Callable[..., Result]] = {}

    def register(self, name: str) -> Callable[[Part], Part]:
        """A decorator that files a function or class under `name`."""
        if not isinstance(name, str):
            raise InputError(f'a {self.kind} needs a name; write register("{name.__name__}")')

        def add(part: Part) -> Part:
            if name in self._parts and is_built_in(self._parts[name]) and not is_built_in(part):
                raise InputError(f"{name} is a built-in {self.kind}; register yours under another name")
            self._parts[name] = part
            source_of(part)  # Now, as the file may be edited before it is asked for.
            return part

        return add

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._parts))

    def __getitem__(self, name: str) -> Callable[..., Result]:
        if name not in self._parts:
            raise InputError(f"{name} is no known {self.kind} (load your own with --plugin); {suggest(name, self)}")
        return self._parts[name]

    def complete(self, name: str, options: Mapping[str, Any], *, under: str) -> dict[str, Any]:
        """The part's options, checked, with every default filled in. `under` is their key, for messages."""
        return self._options(name, options, under).model_dump(mode="json")

    def bind(self, name: str, options: Mapping[str, Any]) -> Callable[..., Result]:
        """The part with its options set, waiting for the arguments that the library supplies."""
        return partial(self[name], **dict(self._options(name, options, name)))

    def defaults(self, name: str) -> dict[str, Any]:
        """Each option's default, or `...` where it has none."""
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
        parameters = list(inspect.signature(part, eval_str=True).parameters.values())[self._supplied :]
        fields: dict[str, Any] = {
            each.name: (
                Any if each.annotation is each.empty else each.annotation,
                ... if each.default is each.empty else each.default,
            )
            for each in parameters
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }
        return create_model(name, __base__=Settings, **fields)


def is_built_in(part: Callable[..., Any]) -> bool:
    return getattr(part, "__module__", "").startswith("asc_keras.")


@cache
def source_of(part: Callable[..., Any]) -> str:
    """The code of a user's own part, so that results of an earlier version of it are not reused."""
    if is_built_in(part):
        return ""
    if isinstance(part, type):  # By its methods, since a notebook keeps no source of classes.
        own = [each for each in part.__mro__ if not each.__module__.startswith(("asc_keras.", "pydantic", "builtins"))]
        members = [member for each in own for member in vars(each).values()]
        functions = [each.fget if isinstance(each, property) else each for each in members]
        return "".join(source_of(each) for each in functions if inspect.isfunction(each))
    try:
        return inspect.getsource(part)
    except (OSError, TypeError):  # Typed at a prompt, or no plain function.
        return ""
