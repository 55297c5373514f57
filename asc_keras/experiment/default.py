"""What the data decides where the user has not: the recipe, and the class of its unlabelled time."""

from asc_keras import datasets
from asc_keras.common.messages import logger
from asc_keras.config import Experiment, load_experiment
from asc_keras.config.loading import Overrides
from asc_keras.experiment.data import front_end_of, list_clips, read_once
from asc_keras.overlap import groups_of
from asc_keras.weights import yamnet

DEFAULT_RECIPE = "pretrained"
_FALLBACK_RECIPE = "small_data"


def with_background(settings: Experiment, overrides: Overrides) -> Experiment:
    """Fill in a recipe's `unlabelled_class`, without which a model of calls would hear one in every quiet second."""
    if "unlabelled_class" in overrides or settings.data is None:
        return settings
    front_end = front_end_of(settings)
    name = None if front_end.precomputed_suffix else read_once(datasets.background_class, settings.data)
    if name is None:
        return settings
    filled_in = settings.model_copy(update={"unlabelled_class": name})
    clips = list_clips(filled_in, front_end)
    can_be_split = len(set(groups_of(clips)[clips.label == name])) > 1  # A stray gap must not stop the run.
    if not can_be_split:
        return settings
    logger.info(
        f"{settings.data}: the time between the selections is learnt as {name}; "
        "if it holds unmarked calls, mark them, or set unlabelled_class to null"
    )
    return filled_in


def default_recipe(overrides: Overrides, *, will_train: bool) -> str:
    """Return `pretrained`, or say why it cannot be used and return `small_data`.

    Args:
        overrides: They name the data.
        will_train: Whether the weights are needed. If so, they are fetched now.
    """
    about_data = {key: overrides[key] for key in ("data", "unlabelled_class") if key in overrides}
    settings = load_experiment(DEFAULT_RECIPE, about_data)
    if settings.data is None:
        return DEFAULT_RECIPE  # The missing data is reported where it is for any experiment.
    clips = list_clips(with_background(settings, overrides), front_end_of(settings))
    low_hz, high_hz = settings.features.options["fmin_hz"], settings.features.options["fmax_hz"]
    if datasets.sound_lies_outside(clips, (low_hz, high_hz)):
        logger.warning(
            f"using {_FALLBACK_RECIPE}, since {DEFAULT_RECIPE} hears nothing outside {low_hz} to {high_hz:,} Hz"
        )
        return _FALLBACK_RECIPE
    try:
        if will_train:
            yamnet.locate()
    except yamnet.WeightsUnavailable as error:
        logger.warning(f"using {_FALLBACK_RECIPE} in place of {DEFAULT_RECIPE}: {error}")
        return _FALLBACK_RECIPE
    return DEFAULT_RECIPE
