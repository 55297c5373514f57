"""The parts that an experiment chooses by name, and their options. This loads TensorFlow."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from asc_keras.common.registry import Registry, is_built_in, source_of
from asc_keras.config.plugins import is_from_plugin
from asc_keras.config.schema import Experiment
from asc_keras.features import FRONT_ENDS
from asc_keras.models import MODELS
from asc_keras.pipeline import AUGMENTATIONS
from asc_keras.training import CALLBACKS, LOSSES, OPTIMIZERS, SCHEDULES


class _Part(NamedTuple):
    key: str
    registry: Registry[Any]
    name: str
    options: dict[str, Any]


def with_all_options(experiment: Experiment) -> Experiment:
    """Return the experiment with each part's options checked, and their defaults written out."""
    values = experiment.model_dump(mode="json")
    for part in _parts(experiment):
        section = values
        for name in part.key.split("."):
            section = section[name]
        section.update(part.registry.complete(part.name, part.options, under=part.key))
    return Experiment.model_validate(values)


def plugin_code(experiment: Experiment) -> str:
    """Return the source code of the parts that the user registered."""
    return "".join(source_of(part.registry[part.name]) for part in _parts(experiment))


def parts_of_program(experiment: Experiment) -> list[str]:
    """Return the names of the parts that are neither built in nor a plugin's, which no other process can load."""
    registered = {part.name: part.registry[part.name] for part in _parts(experiment)}
    return [name for name, part in registered.items() if not is_built_in(part) and not is_from_plugin(part)]


def pretrained_weights(experiment: Experiment) -> list[str]:
    """Return the names of the outside weights that the parts draw on, such as `ImageNet`."""
    names = (part.registry.pretrained(part.name) for part in _parts(experiment))
    return [name for name in names if name]


def _parts(experiment: Experiment) -> Iterator[_Part]:
    training = experiment.training
    yield _Part("features", FRONT_ENDS, experiment.features.name, experiment.features.options)
    for name, options in experiment.augmentations.items():
        yield _Part(f"augmentations.{name}", AUGMENTATIONS, name, options)
    yield _Part("model", MODELS, experiment.model.name, experiment.model.options)
    yield _Part("training.loss", LOSSES, training.loss.name, training.loss.options)
    yield _Part("training.optimizer", OPTIMIZERS, training.optimizer.name, training.optimizer.options)
    yield _Part("training.schedule", SCHEDULES, training.schedule.name, training.schedule.options)
    for name, options in training.callbacks.items():
        yield _Part(f"training.callbacks.{name}", CALLBACKS, name, options)
