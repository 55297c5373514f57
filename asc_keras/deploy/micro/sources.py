"""Filling in the templates of the folder's C sources and its README."""

import math
from pathlib import Path
from typing import Any

import jinja2

from asc_keras.audio.meter import SILENT_RANGE
from asc_keras.deploy.micro import c_text
from asc_keras.deploy.micro.front_end import FULL_SCALE, FrontEndInC
from asc_keras.deploy.micro.memory import newest_row_offsets, newest_rows_bytes
from asc_keras.deploy.micro.operators import registrations
from asc_keras.deploy.micro.plan import Plan
from asc_keras.deploy.micro.verification import Verified
from asc_keras.deploy.own_files import with_notice
from asc_keras.runtime import ModelCard

FILE_NAMES = (
    "asc_plan.h",
    "asc_plan.c",
    "asc.h",
    "asc.c",
    "asc_front_end.h",
    "asc_front_end.c",
    "asc_runtime.h",
    "asc_runtime.cc",
    "asc_models.c",
    "asc_self_test.c",
    "example/main.c",
    "README.md",
)

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update({function.__name__: function for function in c_text.FILTERS})
_TEMPLATES.filters["commas"] = "{:,}".format


def sources_of(plan: Plan, card: ModelCard, verified: Verified, *, has_recordings: bool) -> dict[str, str]:
    """Return the text of each file, by its name. `has_recordings` says whether the check had real sound."""
    values = {
        "plan": plan,
        "card": card,
        "ram": verified.ram,
        "self_test": verified.self_test,
        "runtime_difference": verified.runtime_difference,
        "has_recordings": has_recordings,
        "has_familiarity": card.familiarity_threshold is not None,
        "hop_seconds": f"{plan.hop_seconds:.3g}",
        "silent_range": math.floor(SILENT_RANGE * FULL_SCALE),
        "newest_rows_bytes": newest_rows_bytes(plan),
        "newest_offsets": newest_row_offsets(plan),
        "registrations": registrations(stage.graph for stage in plan.stages),
    }
    return {name: source_of(name, plan.front_end, **values) for name in FILE_NAMES}


def source_of(name: str, front_end: FrontEndInC, **values: Any) -> str:
    """Return the text of one file. The front end's two files need no further values."""
    template = _TEMPLATES.get_template(f"{Path(name).name}.jinja")
    return with_notice(name, template.render(front_end=front_end.spec, tables=front_end, **values))
