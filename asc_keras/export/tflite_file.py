"""Writing a `.tflite` file, and checking it before it gets its name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import keras
import numpy as np
import tensorflow as tf

from asc_keras import tflite
from asc_keras.common.errors import CheckFailed, InputError, argument, suggest
from asc_keras.common.files import PathLike, atomic_write
from asc_keras.common.messages import logger
from asc_keras.common.settings import InputForm
from asc_keras.complexity import Precision
from asc_keras.export import float16, passes, waveform
from asc_keras.export.calibration import calibrated
from asc_keras.export.conversion import convert
from asc_keras.export.examples import Arrays, example_batches
from asc_keras.export.verification import gives_probabilities, verify
from asc_keras.features import FrontEnd, LogMel
from asc_keras.models.tracing import traced
from asc_keras.runtime.card import ENTRY, ModelCard
from asc_keras.tflite import audio_metadata

_OUTPUT_NAMES = ("probabilities", "familiarity")


@dataclass(frozen=True)
class Export:
    """The result of `to_tflite`.

    Attributes:
        path: The file that was written.
        file_bytes: Its size on disk.
        examples: How many examples it was checked on.
        largest_difference: The largest difference between one of its outputs and the Keras model's.
    """

    path: Path
    file_bytes: int
    examples: int
    largest_difference: float


def to_tflite(
    model: keras.Model,
    path: PathLike,
    precision: Precision = "float16",
    input_shape: tuple[int, ...] | None = None,
    *,
    card: ModelCard | None = None,
    labels: Sequence[str] | None = None,
    front_end: FrontEnd | None = None,
    seconds: float | None = None,
    input: InputForm = "features",
    examples: Iterable[Any] | None = None,
    spare_macs: bool = False,
    metadata: Mapping[str, bytes] | None = None,
) -> Export:
    """Export any Keras model to a file that takes one example at a time. Its inputs and outputs stay float32.

    A model with labels or a card gives probabilities, `(batch, labels)`. It may have a second output,
    familiarity, `(batch, 1)`, which is the file's second output too.

    Args:
        model: The model to export.
        path: The file to write.
        precision: The type of the weights. With int8, it is the type of the arithmetic too.
        input_shape: The model's input shape without the batch. It is needed where the model leaves a size open.
        card: What the file says about itself. It takes the place of `labels`, `front_end`, `seconds` and `input`.
        labels: The classes in output order. With them, the file is all that `Classifier` needs.
        front_end: What makes the model's input. The default is the log-mels of the Trident ResNets.
        seconds: The length of the input, as another way to give `input_shape`.
        input: `"waveform"` puts the front end inside the file. It needs `labels`.
        examples: Inputs of the file without the batch, or a list for each example if the model has several inputs.
            The file is checked on them, by default on seeded noise. int8 is calibrated on them, so give it
            training clips.
        spare_macs: Leave out the rewrites that gain speed with more arithmetic, for a budget that limits it.
        metadata: More entries for the file's metadata.

    Returns:
        The file's path and size, and how close it is to the Keras model.

    Raises:
        InputError: If the arguments do not fit the model, or TFLite lacks one of its operations.
        CheckFailed: If the file's outputs differ from the model's. Nothing is then written.

    Example:
        >>> from asc_keras import models
        >>> model = models.trident_resnet_a(num_classes=2, filters=(16,))
        >>> export = to_tflite(model, "scenes.tflite", labels=["park", "tram"], seconds=1)
        >>> export.file_bytes < 128 * 1024
        True
    """
    path = Path(path)
    _check_choice("precision", precision, get_args(Precision))
    _check_choice("input", input, get_args(InputForm))
    if precision == "int8" and examples is None:
        raise InputError(f"int8 is calibrated on training clips; pass {argument('examples', '--data')}")
    if card is not None:
        if labels is not None or front_end is not None or seconds is not None or input != "features":
            raise InputError(f"{argument('card')} holds the labels, front end, seconds and input; leave those out")
        labels, front_end, seconds, input = card.labels, card.front_end, card.seconds, card.input
    if labels is None and (front_end is not None or input == "waveform"):
        raise InputError(f"{argument('labels')} is missing; a file with a front end needs them too")
    if front_end is None:
        front_end = LogMel()
    if input == "waveform":
        front_end.check_fits_in_file()
    if not input_shape and seconds:
        input_shape = front_end.input_shape(seconds)

    function = traced(model, input_shape)
    graph = convert(function)
    if labels is not None:
        _check_further_outputs(graph, model.name)
        shapes = graph.inputs[0].shape[1:], graph.outputs[0].shape[1:]
        checked_card = ModelCard.for_network(labels, front_end, *shapes, seconds, input)
        card = card or checked_card

    file_inputs = example_batches(examples, _inputs_of_file(graph, card))
    model_inputs = [_inputs_of_model(inputs, card) for inputs in file_inputs]
    expected = [_run(function, inputs) for inputs in model_inputs]
    if card is not None and not gives_probabilities(expected[0][0]):
        raise InputError(
            f"{model.name} does not give probabilities; end it with a softmax, or leave out {argument('labels')}"
        )

    passes.simplify(graph, for_int8=precision == "int8", spare_macs=spare_macs)
    if precision == "int8":
        graph = calibrated(graph, model_inputs)
        if graph.called:
            logger.warning("the weights inside the model's loops stay in float32; to halve them, export in float16")
    elif precision == "float16":
        float16.halve_weights(graph)
    graph.metadata.update(metadata or {})
    content = tflite.serialize(graph) if card is None else _serialize_with_card(graph, card, model.name)

    with atomic_write(path) as temporary:
        temporary.write_bytes(content)
        try:
            difference = verify(temporary.read_bytes(), file_inputs, expected, precision)
        except CheckFailed as error:
            raise CheckFailed(f"{path}: not written, as {error}") from None
    return Export(path, len(content), len(file_inputs), difference)


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{argument(name)} is {value}; {suggest(str(value), choices)}")


def _check_further_outputs(graph: tflite.Graph, model_name: str) -> None:
    """Refuse any output after the probabilities, except one familiarity."""
    shapes = [output.shape[1:] for output in graph.outputs]
    if shapes[1:] not in ([], [(1,)]):
        raise InputError(
            f"{model_name} has outputs of {' and '.join(map(str, shapes))}; a model with labels gives "
            "the probabilities, or a list of them and a familiarity of shape (1,)"
        )


def _inputs_of_file(graph: tflite.Graph, card: ModelCard | None) -> list[tflite.Tensor]:
    if card is not None and card.input == "waveform":
        return [tflite.Tensor((1, card.samples))]
    return graph.inputs


def _inputs_of_model(file_inputs: Arrays, card: ModelCard | None) -> Arrays:
    """Return what the Keras model takes for one input of the file, which may hold a front end that the model lacks."""
    if card is None or card.input != "waveform":
        return file_inputs
    samples = file_inputs[0][0]
    features = card.front_end.finish(card.front_end.extract(samples))
    return [features[np.newaxis]]


def _run(function: Any, inputs: Arrays) -> Arrays:
    outputs = function(*map(tf.constant, inputs))
    return [output.numpy() for output in outputs]


def _serialize_with_card(graph: tflite.Graph, card: ModelCard, model_name: str) -> bytes:
    graph.metadata[ENTRY] = card.to_bytes()
    output_names = _OUTPUT_NAMES[: len(graph.outputs)]
    for output, name in zip(graph.outputs, output_names, strict=True):
        output.name = name
    if card.input != "waveform":
        graph.inputs[0].name = card.input
        return tflite.serialize(graph)

    waveform.put_in_front(graph, card.front_end, card.samples)
    graph.inputs[0].name = card.input
    sample_rate_hz = card.front_end.sample_rate_hz
    graph.metadata[audio_metadata.ENTRY] = audio_metadata.audio_metadata(model_name, sample_rate_hz, output_names)
    return audio_metadata.with_label_file(tflite.serialize(graph), card.labels)
