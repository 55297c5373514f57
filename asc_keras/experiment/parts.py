"""From the names in an experiment to the things that they stand for. This loads TensorFlow."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from asc_keras.common.errors import InputError
from asc_keras.common.registry import Registry, is_built_in, source_of
from asc_keras.experiment.fine_tuning import starting_from
from asc_keras.experiment.lineage import starting_run
from asc_keras.experiment.schema import Choice, Compression, Experiment
from asc_keras.features import FRONT_ENDS
from asc_keras.models import MODELS
from asc_keras.pipeline import AUGMENTATIONS, Augmentation, TrainingBatches
from asc_keras.runtime import ModelCard
from asc_keras.training import (
    LOSSES,
    OPTIMIZERS,
    SCHEDULES,
    Hardware,
    MagnitudePruning,
    QuantizationAwareTraining,
    Recipe,
)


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


def pretrained(experiment: Experiment) -> list[str]:
    """The names of outside weights, which a part declares in its attribute `pretrained`."""
    chosen = [registry[choice.name] for _, registry, choice in _choices(experiment)]
    return [name for part in chosen if (name := getattr(part, "pretrained", None))]


def augmentations(experiment: Experiment) -> list[Augmentation]:
    return [AUGMENTATIONS.bind(name, options) for name, options in experiment.augmentations.items()]


def hardware(experiment: Experiment) -> Hardware:
    training = experiment.training
    precision, compiled = training.precision, training.compiled
    if not is_built_in(MODELS[experiment.model.name]):  # A user's own layers may expect neither.
        precision, compiled = "float32" if precision == "auto" else precision, compiled is True
    return Hardware.choose(training.device, precision, compiled)


def recipe(experiment: Experiment, card: ModelCard, batches: TrainingBatches) -> Recipe:
    training = experiment.training
    input_shape = tuple(
        size if size == other else None for size, other in zip(card.input_shape, batches.example_shape, strict=True)
    )
    build, earlier = partial(_bound(MODELS, experiment.model), input_shape), starting_run(experiment)
    schedule = _bound(SCHEDULES, training.schedule)
    hooks: list[Any] = [QuantizationAwareTraining()] if experiment.compression.quantization_aware else []
    if pruning := _pruning(experiment.compression, training.epochs * batches.steps_per_epoch):
        hooks.append(pruning)
    return Recipe(
        build=starting_from(earlier, build, card) if earlier else partial(build, len(card.labels)),
        loss=_bound(LOSSES, training.loss),
        optimizer=partial(_bound(OPTIMIZERS, training.optimizer), training.learning_rate),
        learning_rate=lambda epoch: schedule(epoch, training.epochs, training.learning_rate),
        epochs=training.epochs,
        seed=experiment.seed,
        validate_every=training.validate_every,
        hooks=hooks,
    )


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
