"""Writing a `.tflite` file, and checking it before it gets its name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import keras
import numpy as np

from asc_keras import tflite
from asc_keras.common.errors import CheckFailed, InputError, suggest
from asc_keras.common.files import PathLike, replacing
from asc_keras.complexity import Precision
from asc_keras.export.conversion import convert
from asc_keras.export.keras_file import forward_function
from asc_keras.features import FrontEnd, LogMel
from asc_keras.runtime.card import ENTRY, ModelCard

# The most that an output may differ from Keras', relative to the largest output if that is above 1.
_TOLERANCES = {"float32": 1e-3, "float16": 0.03}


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
    examples: Iterable[np.ndarray] | None = None,
    metadata: Mapping[str, bytes] | None = None,
) -> Export:
    """Export a model with one input and one output, for one example at a time.

    Args:
        precision: Of the weights. Input, output and arithmetic are float32 either way.
        input_shape: One example's. Needed where the model leaves a size open.
        labels: In output order. With them, the file is all that `Classifier` needs.
        front_end: What makes the model's input; by default the Trident log-mels.
        examples: Inputs on which the file is checked; by default seeded noise.
        metadata: More entries for the file.

    Raises:
        CheckFailed: If the file's outputs differ from the model's. Nothing is then written.
    """
    path = Path(path)
    if precision not in get_args(Precision):
        raise InputError(f"precision is {precision}; {suggest(precision, get_args(Precision))}")
    shape = tuple(input_shape or model.input_shape[1:])
    if None in shape:
        raise InputError(f"the model's input is {shape}; pass input_shape with every size fixed")
    if labels is None and front_end is not None:
        raise InputError("front_end is given without labels; pass both")
    graph = convert(model, shape, precision)
    graph.inputs[0].name, graph.outputs[0].name = "features", "probabilities"
    graph.metadata |= metadata or {}
    if labels is not None:
        card = ModelCard(tuple(map(str, labels)), front_end or LogMel(), shape)
        card.check_fits(graph.outputs[0].shape[1:])
        graph.metadata[ENTRY] = card.to_bytes()
    if examples is None:
        examples = np.random.default_rng(0).standard_normal((3, *shape), np.float32)
    with replacing(path) as temporary:
        temporary.write_bytes(tflite.serialize(graph))
        differences = _differences(model, temporary, examples)
        if not np.max(differences) <= _TOLERANCES[precision]:
            raise CheckFailed(
                f"{path}: not written, as its outputs differ from the Keras model's by {np.max(differences):.3g}; "
                "check that the weights are finite, or use float32"
            )
    return Export(path, path.stat().st_size, len(differences), max(differences))


def _differences(model: keras.Model, path: Path, examples: Iterable[np.ndarray]) -> list[float]:
    exported = tflite.Interpreter(path.read_bytes())
    original = forward_function(model, exported.input_shape)
    pairs = ((exported(example), original(example)) for example in examples)
    return [float(np.abs(got - wanted).max() / max(np.abs(wanted).max(), 1)) for got, wanted in pairs]
