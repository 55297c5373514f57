"""The bundled experiments' models, as they are or from Keras' own layers."""

from typing import Any

import numpy as np
from harness import Bench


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


def as_if_trained(bench: Bench, experiment: str, seconds: float) -> tuple[Any, np.ndarray]:
    """An untrained model that exports as a trained one does, and its inputs for some real clips."""
    import keras

    from asc_keras.training import settle_statistics

    keras.utils.set_random_seed(0)
    model, shape = built(experiment, seconds)
    front_end = front_end_of(experiment)
    clips = [front_end.extract_file(path, seconds)[0] for path in sorted((bench.data / "tau_clips").glob("*.wav"))]
    examples = np.stack([next(front_end.windows(clip, shape[1])) for clip in clips])
    for weight in model.weights:
        if weight.name in ("beta", "bias"):  # Zeros would be optimised away.
            weight.assign(keras.random.normal(weight.shape, stddev=0.1))
    settle_statistics(model, [examples])
    last = [weight for weight in model.weights if weight.name == "kernel"][-1]
    last.assign(last / 4)  # An untrained network magnifies rounding far more than a trained one.
    return model, examples


def use_stock_layers() -> None:
    """For the rest of the process, our faster layers compute as the Keras layers that they extend."""
    from asc_keras import layers

    for ours in (layers.FusedBatchNormalization, layers.PointwiseConv2D, layers.FastDepthwiseConv2D):
        del ours.call
