"""From the names in an experiment to the things that they stand for. This loads TensorFlow."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import keras
import numpy as np

from asc_keras.common.errors import InputError, about
from asc_keras.common.registry import Registry, is_built_in, source_of
from asc_keras.experiment.schema import Choice, Experiment
from asc_keras.export import forward_function
from asc_keras.features import FRONT_ENDS
from asc_keras.models import MODELS
from asc_keras.pipeline import AUGMENTATIONS, Augmentation
from asc_keras.runtime import ModelCard
from asc_keras.training import LOSSES, OPTIMIZERS, SCHEDULES, Hardware, Recipe

Shape = tuple[int, int, int]


def with_all_options(experiment: Experiment) -> Experiment:
    """The experiment with each part's options checked, and their defaults written out."""
    values = experiment.model_dump(mode="json")
    for key, registry, choice in _choices(experiment):
        section = values
        for part in key.split("."):
            section = section[part]
        section.update(registry.complete(choice.name, choice.options, under=key))
    return Experiment.model_validate(values)


def own_code(experiment: Experiment) -> str:
    """The source of the parts that the user brought."""
    return "".join(source_of(registry[choice.name]) for _, registry, choice in _choices(experiment))


def augmentations(experiment: Experiment) -> list[Augmentation]:
    return [AUGMENTATIONS.bind(name, options) for name, options in experiment.augmentations.items()]


def hardware(experiment: Experiment) -> Hardware:
    precision = experiment.training.precision
    if precision == "auto" and not is_built_in(MODELS[experiment.model.name]):
        precision = "float32"  # A user's own layers may not expect anything else.
    return Hardware.choose(precision)


def recipe(experiment: Experiment, card: ModelCard, crop_shape: Shape) -> Recipe:
    training = experiment.training
    input_shape = tuple(
        size if size == other else None for size, other in zip(card.input_shape, crop_shape, strict=True)
    )
    schedule = _bound(SCHEDULES, training.schedule)
    return Recipe(
        build=partial(_bound(MODELS, experiment.model), input_shape, len(card.labels)),
        loss=_bound(LOSSES, training.loss),
        optimizer=partial(_bound(OPTIMIZERS, training.optimizer), training.learning_rate),
        learning_rate=lambda epoch: schedule(epoch, training.epochs, training.learning_rate),
        epochs=training.epochs,
        seed=experiment.seed,
        validate_every=training.validate_every,
    )


def trial_model(experiment: Experiment, recipe: Recipe, crop_shape: Shape, classes: int) -> keras.Model:
    """An untrained model, once it has shown that it takes a crop and gives probabilities."""
    name = experiment.model.name
    with about(f"model {name}, on training.crop_fraction of clip_seconds"):
        model = recipe.build()
        output = forward_function(model, crop_shape)(np.random.default_rng(0).standard_normal(crop_shape))
    if output.shape != (classes,) or output.min() < 0 or not abs(output.sum() - 1) < 0.01:
        raise InputError(f"model: {name} does not give {classes} probabilities; end it with a softmax over the classes")
    return model


def _bound(registry: Registry[Any], choice: Choice) -> Any:
    return registry.bind(choice.name, choice.options)


def _choices(experiment: Experiment) -> Iterator[tuple[str, Registry[Any], Choice]]:
    yield "features", FRONT_ENDS, experiment.features
    for name, options in experiment.augmentations.items():
        yield f"augmentations.{name}", AUGMENTATIONS, Choice(**{**options, "name": name})
    yield "model", MODELS, experiment.model
    yield "training.loss", LOSSES, experiment.training.loss
    yield "training.optimizer", OPTIMIZERS, experiment.training.optimizer
    yield "training.schedule", SCHEDULES, experiment.training.schedule
