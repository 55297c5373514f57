"""Putting together the hardware, batches, model, optimiser and hooks that the settings name."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import keras

from asc_keras import training
from asc_keras.common.errors import InputError
from asc_keras.common.messages import logger
from asc_keras.common.registry import is_built_in
from asc_keras.config import Experiment
from asc_keras.config.schema import Compression
from asc_keras.models import MODELS
from asc_keras.overlap import KnownClips, is_tied
from asc_keras.pipeline import AUGMENTATIONS, Augmentation, TrainingBatches
from asc_keras.recipe.fine_tuning import starting_from
from asc_keras.recipe.from_yamnet import yamnet_hook
from asc_keras.recipe.model_check import check_model
from asc_keras.recipe.teachers import teacher_logits
from asc_keras.recipe.work import planned_epochs
from asc_keras.runs import Lineage
from asc_keras.runtime import ModelCard
from asc_keras.store import ClipSet
from asc_keras.training.calibration.outputs import head_of

_VALUES_FOR_FAMILIARITY = 5000  # What the bundled models can spare of 128 KB, with any number of classes up to 50.


def choose_hardware(settings: Experiment) -> training.Hardware:
    """Return the devices and the precision to train with. With `TF_CONFIG`, this waits for the other hosts."""
    precision, compiled = settings.training.precision, settings.training.compiled
    if not is_built_in(MODELS[settings.model.name]):  # A user's own layers may expect neither bfloat16 nor XLA.
        precision = "float32" if precision == "auto" else precision
        compiled = False if compiled == "auto" else compiled
    return training.Hardware.choose(settings.training.device, precision, compiled)


def build_augmentations(settings: Experiment) -> list[Augmentation]:
    """Return the augmentations, in order, with their options set."""
    return [AUGMENTATIONS.bind(name, options) for name, options in settings.augmentations.items()]


def build_batches(settings: Experiment, clips: ClipSet, card: ModelCard) -> TrainingBatches:
    """Return the batches of the training clips."""
    options = settings.training
    crop_fraction = options.crop_fraction
    if options.max_crop_seconds is not None:
        crop_fraction = min(crop_fraction, options.max_crop_seconds / card.seconds)
    return TrainingBatches(
        clips,
        card.front_end,
        clip_seconds=card.seconds,
        batch_size=options.batch_size,
        crop_fraction=crop_fraction,
        circular_crops=options.circular_crops,
        crops_per_clip=options.crops_per_clip,
        max_crops_per_recording=options.max_crops_per_recording,
        balance_classes=options.balance_classes,
        augmentations=build_augmentations(settings),
        seed=settings.seed,
    )


def build_recipe(
    settings: Experiment,
    card: ModelCard,
    batches: TrainingBatches,
    lineage: Lineage,
    hardware: training.Hardware,
    log_folder: Path | None,
    unlabelled: ClipSet | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> training.Recipe:
    """Return what the loop trains, once the model has been tried and the teachers have been asked.

    Args:
        log_folder: Where TensorBoard's events go; None on a host that writes nothing.
        unlabelled: Further recordings for a model that YAMNet teaches.
        callbacks: The caller's own, which come after those of the settings.
    """
    options = settings.training
    epochs = planned_epochs(options, batches)
    build = _model_builder(settings, card, batches, lineage)
    check_model(settings, build, card, batches, hardware)

    hooks = _yamnet_hooks(settings, card, lineage, unlabelled)
    if settings.compression.quantization_aware:
        hooks.append(training.QuantizationAwareTraining())
    if settings.compression.sparsity:
        hooks.append(_pruning(settings.compression, epochs * batches.steps_per_epoch))
    if lineage.teachers:
        logits = teacher_logits(lineage.teachers, batches.clips.table, card.labels)
        teaching = settings.distillation
        hooks.append(
            training.Distillation(logits, temperature=teaching.temperature, label_weight=teaching.label_weight)
        )
    if options.tensorboard and log_folder is not None:
        hooks.append(training.TensorBoardLog(log_folder))
    hooks.append(training.TimeAnnouncement())
    hooks += [training.CALLBACKS.bind(name, values)() for name, values in options.callbacks.items()]

    optimizer = training.OPTIMIZERS.bind(options.optimizer.name, options.optimizer.options)
    schedule = training.SCHEDULES.bind(options.schedule.name, options.schedule.options)

    def rate_in_cycle(epoch: float, cycle_epochs: int = epochs) -> float:
        return schedule(epoch, cycle_epochs, options.learning_rate)

    learning_rate: Callable[[float], float] = rate_in_cycle
    if options.calibrate and _can_be_calibrated(build):
        other_hooks = [hook for hook in (*hooks, *callbacks) if isinstance(hook, training.Hook)]
        calibration = _calibration(settings, build, batches, epochs, lineage, other_hooks)
        hooks.append(calibration)
        learning_rate = calibration.in_two_cycles(rate_in_cycle)
    return training.Recipe(
        build=build,
        loss=training.LOSSES.bind(options.loss.name, options.loss.options),
        optimizer=partial(optimizer, options.learning_rate),
        learning_rate=learning_rate,
        epochs=epochs,
        seed=settings.seed,
        validate_every=options.validate_every,
        warmup_steps=options.warmup_steps,
        hooks=[*hooks, *callbacks],
    )


def _model_builder(
    settings: Experiment, card: ModelCard, batches: TrainingBatches, lineage: Lineage
) -> Callable[[], keras.Model]:
    # The model leaves open the axis in which a training crop is shorter than a whole clip.
    sizes = zip(card.input_shape, batches.example_shape, strict=True)
    input_shape = tuple(whole if whole == cropped else None for whole, cropped in sizes)
    build = partial(MODELS.bind(settings.model.name, settings.model.options), input_shape)
    if lineage.starting_run is not None:
        return starting_from(lineage.starting_run, build, card)
    return partial(build, len(card.labels))


def _yamnet_hooks(
    settings: Experiment, card: ModelCard, lineage: Lineage, unlabelled: ClipSet | None
) -> list[keras.callbacks.Callback]:
    """Return the hook that brings YAMNet's weights and teaching, if the model is one of YAMNet's."""
    hook = yamnet_hook(settings)
    if hook is None:
        return []
    unlabelled_batches = None
    if unlabelled is not None:
        halved = settings.training.model_copy(update={"batch_size": math.ceil(settings.training.batch_size / 2)})
        one_class = unlabelled.with_table(unlabelled.table.assign(label="unlabelled"))
        unlabelled_batches = build_batches(settings.model_copy(update={"training": halved}), one_class, card)
    is_trained = lineage.starting_run is not None
    return [hook(unlabelled_batches, is_trained=is_trained, seed=settings.seed)]


def _can_be_calibrated(build: Callable[[], keras.Model]) -> bool:
    try:
        head_of(build())
    except InputError as error:
        logger.warning(f"{error}, and it gives no familiarity")
        return False
    return True


def _calibration(
    settings: Experiment,
    build: Callable[[], keras.Model],
    batches: TrainingBatches,
    epochs: int,
    lineage: Lineage,
    other_hooks: list[training.Hook],
) -> training.Calibration:
    is_new = None
    if lineage.starting_run is not None:
        known = KnownClips.of(batches.clips.table, match_sound=settings.split.match_sound)
        is_new = ~is_tied(known, lineage.learnt[lineage.starting_run])
    is_large = yamnet_hook(settings) is training.FittedYamnetHead
    max_added_values = None if is_large else _VALUES_FOR_FAMILIARITY
    return training.Calibration(
        build, batches, epochs, is_new=is_new, max_added_values=max_added_values, other_hooks=other_hooks
    )


def _pruning(settings: Compression, steps: int) -> training.MagnitudePruning:
    begin_step = round(settings.pruning_begins * (steps - 1))
    end_step = round(settings.pruning_ends * (steps - 1))
    every_steps = min(max((end_step - begin_step) // 20, 1), 100)  # Even a short run is pruned in small steps.
    return training.MagnitudePruning(
        settings.sparsity, begin_step=begin_step, end_step=end_step, every_steps=every_steps
    )
