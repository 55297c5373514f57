"""From the names in an experiment to the things that they stand for. This loads TensorFlow."""

import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from asc_keras.common.errors import InputError, about
from asc_keras.common.progress import hushed
from asc_keras.common.registry import Registry, is_built_in, source_of
from asc_keras.experiment.fine_tuning import starting_from
from asc_keras.experiment.lineage import starting_run
from asc_keras.experiment.schema import Choice, Compression, Experiment
from asc_keras.export import forward_function, load_keras, save_keras
from asc_keras.export.conversion import convert
from asc_keras.export.verification import gives_probabilities
from asc_keras.features import FRONT_ENDS
from asc_keras.models import MODELS
from asc_keras.models.tracing import traced
from asc_keras.pipeline import AUGMENTATIONS, Augmentation
from asc_keras.runtime import ModelCard
from asc_keras.training import LOSSES, OPTIMIZERS, SCHEDULES, Distillation, Hardware, MagnitudePruning, Recipe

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
    training = experiment.training
    precision, compiled = training.precision, training.compiled
    if not is_built_in(MODELS[experiment.model.name]):  # A user's own layers may expect neither.
        precision, compiled = "float32" if precision == "auto" else precision, compiled is True
    with hushed():
        return Hardware.choose(training.device, precision, compiled)


def distillation(experiment: Experiment) -> Distillation | None:
    settings = experiment.distillation
    return Distillation(settings.temperature, settings.label_weight) if settings.teachers else None


def recipe(experiment: Experiment, card: ModelCard, crop_shape: Shape, steps_per_epoch: int) -> Recipe:
    training = experiment.training
    input_shape = tuple(
        size if size == other else None for size, other in zip(card.input_shape, crop_shape, strict=True)
    )
    build, earlier = partial(_bound(MODELS, experiment.model), input_shape), starting_run(experiment)
    schedule = _bound(SCHEDULES, training.schedule)
    return Recipe(
        build=starting_from(earlier, build, card) if earlier else partial(build, len(card.labels)),
        loss=_bound(LOSSES, training.loss),
        optimizer=partial(_bound(OPTIMIZERS, training.optimizer), training.learning_rate),
        learning_rate=lambda epoch: schedule(epoch, training.epochs, training.learning_rate),
        epochs=training.epochs,
        seed=experiment.seed,
        tensorboard=training.tensorboard,
        validate_every=training.validate_every,
        distillation=distillation(experiment),
        pruning=_pruning(experiment.compression, training.epochs * steps_per_epoch),
        quantization_aware=experiment.compression.quantization_aware,
    )


def trial_model(experiment: Experiment, recipe: Recipe, card: ModelCard, crop_shape: Shape) -> keras.Model:
    """An untrained model, once it has shown that it will get through training and all that follows."""
    name, classes = experiment.model.name, len(card.labels)
    with about(f"model {name}, on training.crop_fraction of clip_seconds"):
        try:
            model = recipe.build()
        except ValueError as error:  # Keras wraps a layer's own message in lines of its own.
            reason = re.search(r"\x1b\[1m(.*?)\x1b\[0m", str(error), re.DOTALL)
            text = " ".join((reason[1] if reason else str(error)).split())
            hint = "; a model of fixed length needs training.crop_fraction: 1" if "None" in text else ""
            raise InputError(f"cannot be built: {text}{hint}") from None
        output = forward_function(model, crop_shape)(np.random.default_rng(0).standard_normal(crop_shape))
    if output.shape != (classes,) or not gives_probabilities(output):
        raise InputError(f"model: {name} does not give {classes} probabilities; end it with a softmax over the classes")
    if not is_built_in(MODELS[name]):
        with tempfile.TemporaryDirectory() as folder:
            save_keras(model, path := Path(folder, f"{model.name}.keras"), card)
            with about(f"model {name} would not survive saving and export"):
                convert(traced(load_keras(path), card.input_shape))
    return model


def _pruning(settings: Compression, steps: int) -> MagnitudePruning | None:
    if not settings.sparsity:
        return None
    begin, end = (round(share * (steps - 1)) for share in (settings.pruning_begins, settings.pruning_ends))
    every = min(max((end - begin) // 20, 1), 100)  # A short run would otherwise be pruned in a blow or two.
    return MagnitudePruning(settings.sparsity, begin_step=begin, end_step=end, every_steps=every)


def _bound(registry: Registry[Any], choice: Choice) -> Any:
    return registry.bind(choice.name, choice.options)


def _choices(experiment: Experiment) -> Iterator[tuple[str, Registry[Any], Choice]]:
    yield "features", FRONT_ENDS, experiment.features
    for name, options in experiment.augmentations.items():
        if "name" in options:
            raise InputError(f"augmentations.{name}.name is not a setting; remove it")
        yield f"augmentations.{name}", AUGMENTATIONS, Choice(name=name, **options)
    yield "model", MODELS, experiment.model
    yield "training.loss", LOSSES, experiment.training.loss
    yield "training.optimizer", OPTIMIZERS, experiment.training.optimizer
    yield "training.schedule", SCHEDULES, experiment.training.schedule
