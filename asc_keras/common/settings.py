"""Frozen settings that are checked when they are made, and one-line messages for their errors."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from asc_keras.common.errors import InputError, argument, suggest

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

MAX_CLIP_SECONDS = 600

InputForm = Literal["features", "waveform"]
Share = Annotated[float, Field(ge=0, le=1)]


def check_seconds(seconds: float | None) -> None:
    """Raise an `InputError` if the argument `seconds` is given, and is no possible length of a clip."""
    if seconds is not None and not 0 < seconds <= MAX_CLIP_SECONDS:
        raise InputError(f"{argument('seconds')} is {seconds:g}; use more than 0 and at most {MAX_CLIP_SECONDS}")


class Settings(BaseModel):
    """A frozen set of settings that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=BaseModel)


def validate_settings(
    schema: type[S], values: Mapping[str, Any], *, under: str = "", also_valid: Sequence[str] = ()
) -> S:
    """Build settings from plain values, which must have the right types already: "3" is no number.

    Args:
        schema: The class of the settings.
        values: What the user gave.
        under: The dotted key that holds the values, for the message.
        also_valid: Keys that the caller has dealt with, which a misspelling may have meant.

    Raises:
        InputError: Naming the first bad key and, for an unknown one, the nearest valid key.
    """
    try:
        # As JSON, a list passes for a tuple and text for a path, which is all that YAML can give.
        return schema.model_validate_json(json.dumps(values, default=as_json_value), strict=True)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the better message.
        problems = error.errors()
        unknown_keys = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        first = unknown_keys[0] if unknown_keys else problems[0]
        raise InputError(_explain(schema, first, under, also_valid)) from None


def as_json_value(value: Any) -> Any:
    """Turn NumPy values into Python's, and anything else, such as a path, into text."""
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
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
        if location:
            return f"{key} {message}"
        return f"{under}.{message}" if under else message  # A check across keys starts with the key at fault.
    expected = problem["msg"].removeprefix("Input ").replace("an object", "a section of keys")
    found = json.dumps(problem["input"], ensure_ascii=False)[:60]
    return f"{key} is {found}; it {expected}"


def _keys(schema: type[BaseModel]) -> list[str]:
    """Return the keys of a section and of the sections in it, so that a key at the wrong depth is found too."""
    keys = list(schema.model_fields)
    for name, field in schema.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            keys += [f"{name}.{inner}" for inner in field.annotation.model_fields]
    return keys
