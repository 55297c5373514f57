"""Checked, frozen settings, and their errors in one line."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from asc_keras.common.errors import InputError, suggest

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """A frozen set of settings that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=BaseModel)


def validate_settings(
    schema: type[S], values: Mapping[str, Any], *, under: str = "", also_valid: Sequence[str] = ()
) -> S:
    """Build settings from plain values, which must have the right types already: "3" is no number.

    Args:
        under: The dotted key that holds the values, for the message.
        also_valid: Keys that the caller has dealt with, which a misspelling may have meant.

    Raises:
        InputError: Naming the first bad key and, for an unknown one, the nearest valid key.
    """
    try:
        # As JSON, a list passes for a tuple and text for a path, which is all that YAML can give.
        return schema.model_validate_json(json.dumps(values, default=_plain), strict=True)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the better message.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(_explain(schema, first, under, also_valid)) from None


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _explain(schema: type[BaseModel], problem: "ErrorDetails", under: str, also_valid: Sequence[str]) -> str:
    location = [str(part) for part in problem["loc"]]
    key = ".".join(filter(None, [under, *location]))
    if problem["type"] == "extra_forbidden":
        for part in location[:-1]:
            schema = schema.model_fields[part].annotation  # type: ignore[assignment]
        return f"{key} is not a setting; {suggest(location[-1], [*_keys(schema), *also_valid])}"
    if problem["type"] == "missing":
        return f"{key} is missing; add it"
    if problem["type"] == "value_error":  # A check across keys starts its message with the one at fault.
        return f"{key}{' ' if location else '.' if key else ''}{problem['ctx']['error']}"
    expected = problem["msg"].removeprefix("Input ").replace("an object", "a section of keys")
    return f"{key} is {json.dumps(problem['input'], ensure_ascii=False)[:60]}; it {expected}"


def _keys(schema: type[BaseModel]) -> list[str]:
    """The keys of a section and of the sections in it, so that a key at the wrong depth is found too."""
    keys = list(schema.model_fields)
    for name, field in schema.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            keys += [f"{name}.{inner}" for inner in field.annotation.model_fields]
    return keys
