"""From labelled recordings to an acoustic scene classifier that fits in 128 KB.

Everything here loads on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asc_keras import (
        audio,
        complexity,
        datasets,
        evaluation,
        experiment,
        export,
        features,
        layers,
        models,
        pipeline,
        runtime,
        store,
        tflite,
        training,
    )
    from asc_keras.common.errors import AscKerasError, CheckFailed, InputError
    from asc_keras.experiment import evaluate, load_model, run
    from asc_keras.runtime import Classifier

__version__ = "0.1.0"

__all__ = [
    "AscKerasError",
    "CheckFailed",
    "Classifier",
    "InputError",
    "audio",
    "complexity",
    "datasets",
    "evaluate",
    "evaluation",
    "experiment",
    "export",
    "features",
    "layers",
    "load_model",
    "models",
    "pipeline",
    "run",
    "runtime",
    "store",
    "tflite",
    "training",
]

_HOMES = {
    "AscKerasError": "common.errors",
    "CheckFailed": "common.errors",
    "InputError": "common.errors",
    "Classifier": "runtime",
    "evaluate": "experiment",
    "load_model": "experiment",
    "run": "experiment",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"asc_keras.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"asc_keras.{name}")
    raise AttributeError(f"module 'asc_keras' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
