"""Running YAMNet's frozen layers.

They run in int8 through LiteRT, exactly as published. On a CPU that is several times as fast as TensorFlow in float.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asc_keras import tflite
from asc_keras.weights import yamnet_layers

# Every activation lies between 0 and 6, and the file codes it from -128 to 127.
CODE_STEP = 6 / 255
CODE_OF_ZERO = -128


class Listener:
    """YAMNet for features of one length. Threads may share it.

    Args:
        frames: The length of the features.

    Attributes:
        lower_shape: The `(8, columns, 128)` of what the lower layers give for one example.
    """

    def __init__(self, frames: int) -> None:
        operators = yamnet_layers.published_operators()
        self._input_coding = operators["conv1"].inputs[0].quantization
        lower = _graph(
            operators, yamnet_layers.LOWER_NAMES, (1, yamnet_layers.BANDS, frames, 1), yamnet_layers.LOWER_NAMES[-1:]
        )
        self.lower_shape = lower.outputs[0].shape[1:]
        rows, columns, channels = self.lower_shape
        self._patches = yamnet_layers.patch_columns(columns)
        patch_count, patch_width = self._patches.shape
        upper_names = yamnet_layers.layer_names()[len(yamnet_layers.LOWER_NAMES) :]
        upper = _graph(operators, upper_names, (patch_count, rows, patch_width, channels), yamnet_layers.HEARD_NAMES)
        self._lower = tflite.Interpreter(tflite.serialize(lower))
        self._upper = tflite.Interpreter(tflite.serialize(upper))

    def lower_codes(self, features: np.ndarray) -> np.ndarray:
        """Return the lower layers' int8 output, `lower_shape`, for one example's `(64, frames, 1)` features."""
        assert self._input_coding is not None
        codes = np.rint(features / self._input_coding.scale[0]) + np.float32(self._input_coding.zeroPoint[0])
        return self._lower(codes.clip(-128, 127).astype(np.int8))

    def embedding(self, lower_codes: np.ndarray) -> np.ndarray:
        """Return what `models.whole_yamnet` pools from the upper layers, float32 `(5120,)`, for one example."""
        patches = lower_codes[:, self._patches].swapaxes(0, 1)
        maps = self._upper.run([patches])
        by_patch = decoded(np.concatenate([codes.mean(axis=(1, 2), dtype=np.float32) for codes in maps], axis=1))
        return np.sqrt(np.concatenate([by_patch.mean(axis=0), by_patch.max(axis=0)]) + yamnet_layers.ROOT_OFFSET)


def decoded(codes: np.ndarray) -> np.ndarray:
    """Return the float32 activations that int8 codes stand for."""
    return (codes.astype(np.float32) - CODE_OF_ZERO) * CODE_STEP


def _graph(
    operators: dict[str, tflite.Operator], names: Sequence[str], shape: tuple[int, ...], output_names: Sequence[str]
) -> tflite.Graph:
    """Chain the named operators for an input of another shape, with bands and frames in our order."""
    x = replace(operators[names[0]].inputs[0], shape=shape)
    graph = tflite.Graph(inputs=[x], outputs=[], operators=[])
    for name in names:
        published = operators[name]
        _, kernel, bias = published.inputs
        assert kernel.values is not None
        kernel = replace(kernel, values=kernel.values.swapaxes(1, 2))
        examples, rows, columns, _ = x.shape
        stride = yamnet_layers.stride_of(name)
        output_shape = (examples, math.ceil(rows / stride), math.ceil(columns / stride), bias.shape[0])
        output = replace(published.outputs[0], shape=output_shape)
        graph.operators.append(replace(published, inputs=[x, kernel, bias], outputs=[output]))
        if name in output_names:
            graph.outputs.append(output)
        x = output
    return graph
