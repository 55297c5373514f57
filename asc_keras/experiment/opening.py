"""Opening a finished model: a run folder, a `.keras` file or a `.tflite` file."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.experiment.embeddings import with_network
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.startup import start_tensorflow
from asc_keras.features import FrontEnd, LogMel
from asc_keras.features.front_end import MAX_CLIP_SECONDS
from asc_keras.runtime import Classifier, ModelCard, Network

if TYPE_CHECKING:
    import keras


def load_model(model: PathLike) -> "keras.Model":
    """The Keras model of a run folder or a `.keras` file. No code in the file runs."""
    return open_keras(model)[0]


def load_classifier(model: PathLike) -> Classifier:
    """Like `Classifier(model)`, but a `.keras` file works too, at the cost of loading TensorFlow."""
    if Path(model).suffix != ".keras":
        return Classifier(model)
    network, card = open_keras(model)
    if card is None:
        raise InputError(f"{model}: holds no labels or feature settings; export it with labels= and front_end=")
    return keras_classifier(network, card)


def keras_classifier(model: "keras.Model", card: ModelCard) -> Classifier:
    from asc_keras.export import forward_function

    return Classifier(Network(forward_function(model, card.input_shape), replace(card, input="features")))


def open_keras(model: PathLike) -> tuple["keras.Model", ModelCard | None]:
    path = RunFolder(model).keras_model if Path(model).is_dir() else Path(model)
    if path.suffix != ".keras":
        raise InputError(f"{model}: is not a Keras model; give a run folder or a .keras file")
    start_tensorflow()
    from asc_keras.export import load_keras, read_card

    card = read_card(path)
    return load_keras(path), card and replace(card, front_end=with_network(card.front_end))


def run_of(model: PathLike) -> RunFolder | None:
    """The run that a model is, or lies in."""
    folder = RunFolder(model if Path(model).is_dir() else Path(model).parent)
    return folder if Path(model).exists() and "format" in folder.facts() else None


def input_shape_for(
    model: "keras.Model", front_end: FrontEnd | None, seconds: float | None, otherwise: float | None = None
) -> tuple[int, ...] | None:
    """The model's input shape, with what it leaves open set for `seconds` of audio, or `otherwise`, or 10."""
    from asc_keras.models.tracing import filled

    if len(getattr(model, "inputs", None) or []) != 1:
        return None
    if seconds is not None and not 0 < seconds <= MAX_CLIP_SECONDS:
        raise InputError(f"--seconds is {seconds:g}; use more than 0 and at most {MAX_CLIP_SECONDS}")
    shape = tuple(model.inputs[0].shape[1:])
    features = (front_end or LogMel()).input_shape(seconds or otherwise or 10)
    if None not in shape and seconds is not None and shape != features:
        raise InputError(f"the model takes only {shape}; leave out --seconds")
    return filled(shape, features)
