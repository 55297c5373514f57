"""Writing a `.tflite` file, and checking it before it gets its name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import keras
import numpy as np
import tensorflow as tf

from asc_keras import tflite
from asc_keras.common.errors import CheckFailed, InputError, suggest
from asc_keras.common.files import PathLike, atomic_write
from asc_keras.complexity import Precision
from asc_keras.export import float16, passes, waveform
from asc_keras.export.calibration import calibrated
from asc_keras.export.conversion import convert
from asc_keras.export.verification import Arrays, gives_probabilities, verify
from asc_keras.features import FrontEnd, LogMel
from asc_keras.models.tracing import traced
from asc_keras.runtime.card import ENTRY, InputForm, ModelCard
from asc_keras.tflite import audio_metadata


@dataclass(frozen=True)
class Export:
    """A written file, and how far it was from the Keras model on how many examples."""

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
    labels: Sequence[str] | None = None,
    front_end: FrontEnd | None = None,
    seconds: float | None = None,
    input: InputForm = "features",
    examples: Iterable[Any] | None = None,
    spare_macs: bool = False,
    metadata: Mapping[str, bytes] | None = None,
) -> Export:
    """Export any Keras model, for one example at a time. The file's inputs and outputs stay float32.

    Args:
        precision: Of the weights; with int8, of the arithmetic too.
        input_shape: The model's, for one example. Needed where the model leaves a size open.
        labels: In output order. With them, the file is all that `Classifier` needs.
        front_end: What makes the model's input; by default the Trident log-mels.
        seconds: The length of the input, as another way to give `input_shape`.
        input: `"waveform"` puts the front end inside the file. It needs `labels`.
        examples: Inputs of the file, without the batch; a list for each if there are several. The file is checked
            on them, by default on seeded noise. int8 is calibrated on them, so give it training clips.
        spare_macs: Leave out the rewrites that gain speed with more arithmetic, for a budget that limits it.
        metadata: More entries for the file.

    Raises:
        CheckFailed: If the file's outputs differ from the model's. Nothing is then written.
    """
    for name, value, kind in (("precision", precision, Precision), ("input", input, InputForm)):
        if value not in get_args(kind):
            raise InputError(f"{name} is {value}; {suggest(value, get_args(kind))}")
    if labels is None and (front_end is not None or input == "waveform"):
        raise InputError("labels is missing; a file with a front end needs them too")
    if precision == "int8" and examples is None:
        raise InputError("int8 is calibrated on training clips; pass --data, or examples= in Python")
    front_end = waveform.checked_log_mel(front_end or LogMel()) if input == "waveform" else front_end or LogMel()
    function = traced(model, input_shape or (front_end.input_shape(seconds) if seconds else None))
    graph = convert(function)
    card = None
    if labels is not None:
        card = ModelCard.for_network(
            labels, front_end, graph.inputs[0].shape[1:], graph.outputs[0].shape[1:], seconds, input
        )

    def model_inputs(inputs: Arrays) -> Arrays:
        return [front_end.finish(front_end.extract(inputs[0][0]))[None]] if input == "waveform" else inputs

    shapes = [(1, card.samples)] if card and input == "waveform" else [each.shape for each in graph.inputs]
    batches = _batches(examples, shapes, [each.dtype for each in graph.inputs])
    if card and not gives_probabilities(function(tf.constant(model_inputs(batches[0])[0]))[0].numpy()):
        raise InputError(f"{model.name} does not give probabilities; end it with a softmax, or leave out labels")
    passes.simplify(graph, for_int8=precision == "int8", spare_macs=spare_macs)
    if precision == "int8":
        graph = calibrated(graph, map(model_inputs, batches))
    elif precision == "float16":
        float16.halve_weights(graph)
    graph.metadata |= metadata or {}
    content = _with_card(graph, card, model.name) if card else tflite.serialize(graph)
    with atomic_write(path := Path(path)) as temporary:
        temporary.write_bytes(content)
        try:
            difference = verify(
                temporary.read_bytes(),
                lambda inputs: [each.numpy() for each in function(*map(tf.constant, model_inputs(inputs)))],
                batches,
                precision,
            )
        except CheckFailed as error:
            raise CheckFailed(f"{path}: not written, as {error}") from None
    return Export(path, len(content), len(batches), difference)


def _batches(examples: Iterable[Any] | None, shapes: Sequence[tuple[int, ...]], dtypes: list[np.dtype]) -> list[Arrays]:
    if examples is None:
        rng = np.random.default_rng(0)
        return [
            [
                (rng.standard_normal(shape) * level * (dtype.kind == "f")).astype(dtype)
                for shape, dtype in zip(shapes, dtypes, strict=True)
            ]
            for level in (1, 0.1, 0)
        ]
    batches = [
        [np.asarray(x, dtype)[None] for x, dtype in zip(example if len(shapes) > 1 else [example], dtypes, strict=True)]
        for example in examples
    ]
    if not batches or any([x.shape for x in batch] != list(shapes) for batch in batches):
        raise InputError(f"examples must be one or more inputs of {' and '.join(str(shape[1:]) for shape in shapes)}")
    return batches


def _with_card(graph: tflite.Graph, card: ModelCard, name: str) -> bytes:
    graph.metadata[ENTRY] = card.to_bytes()
    if card.input == "waveform":
        waveform.put_in_front(graph, waveform.checked_log_mel(card.front_end), card.samples)
        graph.metadata[audio_metadata.ENTRY] = audio_metadata.audio_metadata(name, card.front_end.sample_rate_hz)
    graph.inputs[0].name, graph.outputs[0].name = card.input, "probabilities"
    content = tflite.serialize(graph)
    return audio_metadata.with_label_file(content, card.labels) if card.input == "waveform" else content
