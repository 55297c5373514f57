"""The bundled experiments' models, as they are or from Keras' own layers."""

from typing import Any


def front_end_of(experiment: str) -> Any:
    from asc_keras.config import load_experiment
    from asc_keras.experiment import data

    return data.front_end_of(load_experiment(experiment))


def built(experiment: str, seconds: float, classes: int = 10, *, cropped: bool = False) -> tuple[Any, tuple[int, ...]]:
    """The untrained model, and the shape of a whole clip or of a training crop."""
    from asc_keras.config import load_experiment
    from asc_keras.models import MODELS

    settings = load_experiment(experiment)
    bands, frames, channels = front_end_of(experiment).input_shape(seconds)
    shape = (bands, int(frames * settings.training.crop_fraction) if cropped else frames, channels)
    return MODELS.bind(settings.model.name, settings.model.options)(shape, classes), shape


def use_stock_layers() -> None:
    """For the rest of the process, our faster layers compute as the Keras layers that they extend."""
    from asc_keras import layers

    for ours in (layers.FusedBatchNormalization, layers.PointwiseConv2D, layers.FastDepthwiseConv2D):
        del ours.call
