"""Write docs/settings.md from the schema and the registries."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path

from asc_keras.common.registry import is_built_in
from asc_keras.common.settings import Settings
from asc_keras.config.schema import Choice, Experiment
from asc_keras.features import FRONT_ENDS
from asc_keras.models import MODELS
from asc_keras.pipeline import AUGMENTATIONS
from asc_keras.training import CALLBACKS, LOSSES, OPTIMIZERS, SCHEDULES

PAGE = Path(__file__).parents[1] / "docs/settings.md"


def page() -> str:
    lines = ["# Settings", "", "<!-- Written by tools/settings_page.py. -->", ""]
    lines += ["| Key | Default | Meaning |", "|---|---|---|", *_keys(Experiment(), "")]
    for registry in (FRONT_ENDS, AUGMENTATIONS, MODELS, LOSSES, OPTIMIZERS, SCHEDULES, CALLBACKS):
        lines += ["", f"## Each {registry.kind}", "", "| Name | What it is | Options |", "|---|---|---|"]
        for name in (name for name in registry if is_built_in(registry[name])):
            summary = inspect.getdoc(registry[name]).splitlines()[0]
            options = ", ".join(f"`{key}: {_text(value)}`" for key, value in registry.defaults(name).items())
            lines.append(f"| `{name}` | {summary} | {options} |")
    return "\n".join(lines) + "\n"


def _keys(section: Settings, prefix: str) -> Iterator[str]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, Settings) and not isinstance(value, Choice):
            yield from _keys(value, f"{prefix}{name}.")
        else:
            yield f"| `{prefix}{name}` | `{_text(getattr(value, 'name', value))}` | {field.description} |"


def _text(value: object) -> str:
    if value is ...:
        return "(required)"
    return value if isinstance(value, str) and value else json.dumps(value)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
