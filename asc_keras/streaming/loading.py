"""A streamed model's graphs as LiteRT runs them fastest, many rows at a time."""

import math
import weakref
from dataclasses import dataclass, field, replace

import numpy as np

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.memory import keep_small_blocks
from asc_keras.streaming.model import NotStreamable, Rows, Stage, StreamedModel
from asc_keras.tflite import Graph, Interpreter, Operator, Tensor, serialize
from asc_keras.tflite.interpreter import InPlaceInterpreter

_MOST_BYTES_IN_MAP = 2**20  # A longer chunk takes several calls, which is no slower and needs less memory.
_FEW_CHANNELS = 3
_INT8_DEQUANTIZE_VERSION = 2


@dataclass(frozen=True)
class LoadedStage:
    """A stage with an interpreter that makes `rows` rows in each call."""

    stage: Stage
    rows: int
    interpreter: Interpreter


@dataclass(frozen=True)
class LoadedModel:
    """A model's interpreters for chunks of one length. Threads may share them."""

    chunk_frames: int
    stages: list[LoadedStage]
    head: Interpreter
    _idle: list[list[InPlaceInterpreter]] = field(default_factory=list)

    def borrow(self) -> list[InPlaceInterpreter]:
        """Return an interpreter for each stage, which no other thread uses until they are given back."""
        try:
            return self._idle.pop()
        except IndexError:
            return [stage.interpreter.in_place() for stage in self.stages]

    def give_back(self, interpreters: list[InPlaceInterpreter]) -> None:
        """Keep what `borrow` returned for the next caller. No array may still refer to their buffers."""
        self._idle.append(interpreters)


_last_loaded: weakref.WeakKeyDictionary[StreamedModel, LoadedModel] = weakref.WeakKeyDictionary()


def load(model: StreamedModel, chunk_frames: int) -> LoadedModel:
    """Load a model's graphs, unless it was last loaded for the same length of chunk."""
    keep_small_blocks()  # A long chunk's rows pass through fresh buffers.
    loaded = _last_loaded.get(model)
    if loaded is None or loaded.chunk_frames != chunk_frames:
        stages = [_load_stage(stage, chunk_frames) for stage in model.stages]
        loaded = LoadedModel(chunk_frames, stages, _interpreter(model.head))
        _last_loaded[model] = loaded
    return loaded


def _load_stage(stage: Stage, chunk_frames: int) -> LoadedStage:
    unsettled_frames = max(stage.outputs[0].frames_after, 0)
    rows_in_chunk = math.ceil((chunk_frames + unsettled_frames) / stage.frames_per_row)
    made = [rows for operator in stage.operators for rows in operator.outputs if isinstance(rows, Rows)]
    calls = math.ceil(rows_in_chunk * max(rows.row_bytes for rows in made) / _MOST_BYTES_IN_MAP)
    rows = math.ceil(rows_in_chunk / calls)
    graph = stage.graph(rows)
    graph.rewrite(_narrow_convolution_in_float32)
    return LoadedStage(stage, rows, _interpreter(graph))


def _interpreter(graph: Graph) -> Interpreter:
    try:
        return Interpreter(serialize(graph))
    except InputError:
        kinds = abbreviate(dict.fromkeys(operator.kind for operator in graph.operators))
        raise NotStreamable(f"LiteRT cannot load the streamed form of the layers {kinds}") from None


def _narrow_convolution_in_float32(graph: Graph, convolution: Operator) -> list[Operator] | None:
    """XNNPACK's int8 kernels fill a few input channels up to eight, so float32 is quicker for a first layer.

    Its input and its output are rounded to int8 as before.
    """
    x, y = convolution.inputs[0], convolution.outputs[0]
    if convolution.kind != "CONV_2D" or x.quantization is None or x.shape[-1] > _FEW_CHANNELS:
        return None
    real_x, real_y = Tensor(x.shape), Tensor(y.shape)
    weights = [_in_float32(tensor) for tensor in convolution.inputs[1:]]
    steps = [replace(convolution, inputs=[real_x, *weights], outputs=[real_y]), Operator("QUANTIZE", [real_y], [y])]
    pad = graph.private_producer(convolution)
    if pad is None or pad.kind != "PAD":
        return [Operator("DEQUANTIZE", [x], [real_x], version=_INT8_DEQUANTIZE_VERSION), *steps]
    unpadded = Tensor(pad.inputs[0].shape)  # XNNPACK pads inside a convolution that directly follows.
    dequantize = Operator("DEQUANTIZE", pad.inputs[:1], [unpadded], version=_INT8_DEQUANTIZE_VERSION)
    return [dequantize, replace(pad, inputs=[unpadded, pad.inputs[1]], outputs=[real_x]), *steps]


def _in_float32(weights: Tensor) -> Tensor:
    """Multiply out a kernel or a bias, which has a scale for each output channel and no zero point."""
    if weights.values is None or weights.quantization is None:
        return weights
    scales = weights.quantization.scale.reshape(-1, *[1] * (len(weights.shape) - 1))
    return Tensor(weights.shape, values=(weights.values * scales).astype(np.float32))
