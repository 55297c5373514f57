"""The rows of the tables."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class System:
    """`earlier` names, by key, the rows whose run of the same fold this one learns from."""

    experiment: str = "small_data"
    overrides: dict[str, Any] = field(default_factory=dict)
    earlier: dict[str, str] = field(default_factory=dict)


SYSTEMS = {
    "trident_a": System("trident_a", {"training.epochs": 62, "training.batch_size": 16}),
    "small_data": System(),
}

_SHORT = {"training.epochs": 200}


def _short(**changes: Any) -> System:
    return System(overrides=_SHORT | {key.replace("__", "."): value for key, value in changes.items()})


ABLATIONS = {
    "small_data": _short(),
    "500": System(),
}
