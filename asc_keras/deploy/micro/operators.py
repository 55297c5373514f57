"""The built-in operators of TensorFlow Lite Micro, and the calls that register them."""

from collections.abc import Iterable

import numpy as np

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.tflite import Graph

# Those whose method is `Add` and then the name, with each word capitalised.
_REGULAR = (
    "ABS ADD ADD_N ARG_MAX ARG_MIN AVERAGE_POOL_2D BATCH_TO_SPACE_ND BROADCAST_ARGS BROADCAST_TO CAST CEIL "
    "CONCATENATION CONV_2D COS DEPTH_TO_SPACE DEPTHWISE_CONV_2D DEQUANTIZE DIV ELU EQUAL EXP EXPAND_DIMS FILL FLOOR "
    "FLOOR_DIV FLOOR_MOD FULLY_CONNECTED GATHER GATHER_ND GREATER GREATER_EQUAL HARD_SWISH L2_NORMALIZATION "
    "L2_POOL_2D LEAKY_RELU LESS LESS_EQUAL LOG LOG_SOFTMAX LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC MAX_POOL_2D "
    "MAXIMUM MEAN MINIMUM MIRROR_PAD MUL NEG NOT_EQUAL PACK PAD PRELU QUANTIZE REDUCE_MAX REDUCE_MIN RELU RELU6 "
    "RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2 ROUND RSQRT SELECT_V2 SHAPE SIN SLICE SOFTMAX "
    "SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE SUB SUM "
    "TANH TRANSPOSE TRANSPOSE_CONV UNPACK ZEROS_LIKE"
).split()
_METHODS = {kind: "Add" + kind.title().replace("_", "") for kind in _REGULAR}
_METHODS |= {"BATCH_MATMUL": "AddBatchMatMul", "CUMSUM": "AddCumSum", "PADV2": "AddPadV2"}

# These have kernels for int8 alone, which leave the code for other types out of the firmware.
_WITH_INT8_KERNEL = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


def check_operators(graph: Graph) -> None:
    """Raise an `InputError` if TensorFlow Lite Micro lacks one of the operators after the graph's front end."""
    missing = sorted({operator.kind for operator in graph.operators[graph.front_end_operators :]} - set(_METHODS))
    if missing:
        raise InputError(
            f"the model has {abbreviate(missing)}, which the exported C cannot run; train one without that"
        )


def is_int8(graph: Graph) -> bool:
    """Return whether a model computes in int8, at least in part."""
    return any(tensor.dtype == np.int8 for operator in graph.operators for tensor in operator.outputs)


def registrations(graphs: Iterable[Graph]) -> list[str]:
    """Return the calls of `MicroMutableOpResolver` that register all the operators of these graphs."""
    operators = [operator for graph in graphs for operator in graph.operators]
    calls = []
    for kind in sorted({operator.kind for operator in operators}):
        is_int8 = all(operator.outputs[0].dtype == np.int8 for operator in operators if operator.kind == kind)
        kernel = f"tflite::Register_{kind}_INT8()" if is_int8 and kind in _WITH_INT8_KERNEL else ""
        calls.append(f"{_METHODS[kind]}({kernel})")
    return calls
