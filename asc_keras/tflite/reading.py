"""From a file to a `Graph`."""

import struct
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.common.errors import InputError
from asc_keras.tflite.graph import ABSENT, ABSENT_INDEX, DTYPES, IDENTIFIER, KINDS, Graph, Operator, Tensor

_OPEN_SIZE = -1


def read(path: Path) -> bytes:
    """Return the content of a `.tflite` file.

    Raises:
        InputError: If the file cannot be read, or does not start as a TFLite model does.
    """
    try:
        with path.open("rb") as file:
            header = file.read(8)
            if header[4:] != IDENTIFIER:
                raise InputError(f"{path}: is not a TFLite model; give a file that `asc-keras export` wrote")
            return header + file.read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def metadata(content: bytes, name: str) -> bytes | None:
    """Return the metadata entry of this name from a file's content, or None. The rest of the file is not parsed."""
    model = schema.Model.GetRootAs(content)
    for index in range(model.MetadataLength()):
        entry = model.Metadata(index)
        if entry.Name() == name.encode():
            return model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
    return None


def parse(content: bytes) -> Graph:
    """Return the main graph of a file's content. Its description, tensor names and signatures are left behind.

    Raises:
        InputError: If the file is damaged.
    """
    try:
        model = schema.ModelT.InitFromPackedBuf(content, 0)
        main, *called = (_graph(model, subgraph) for subgraph in model.subgraphs)
        main.called = called
        for entry in model.metadata or []:
            main.metadata[entry.name.decode()] = bytes(_as_list(model.buffers[entry.buffer].data))
    except InputError:
        raise
    except (struct.error, LookupError, TypeError, ValueError, AttributeError):
        raise InputError("is damaged; copy or export it again") from None
    return main


def _graph(model: schema.ModelT, subgraph: schema.SubGraphT) -> Graph:
    tensors = {index: _tensor(model, tensor) for index, tensor in enumerate(subgraph.tensors)}
    tensors[ABSENT_INDEX] = ABSENT

    def look_up(indices: np.ndarray | None) -> list[Tensor]:
        return [tensors[index] for index in _as_list(indices)]

    operators = []
    for operator in subgraph.operators or []:
        code = model.operatorCodes[operator.opcodeIndex]
        kind = KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)]
        options = operator.builtinOptions or operator.builtinOptions2
        operators.append(Operator(kind, look_up(operator.inputs), look_up(operator.outputs), options, code.version))
    return Graph(look_up(subgraph.inputs), look_up(subgraph.outputs), operators)


def _tensor(model: schema.ModelT, stored: schema.TensorT) -> Tensor:
    buffer = model.buffers[stored.buffer]
    if buffer.size or stored.externalBuffer:
        raise InputError("keeps its weights outside its flatbuffer, as models over 2 GB do; give a smaller model")
    tensor = Tensor(tuple(_as_list(stored.shape)), is_variable=stored.isVariable)
    tensor.has_open_size = _OPEN_SIZE in _as_list(stored.shapeSignature)[1:]
    if stored.type in DTYPES:
        tensor.dtype = DTYPES[stored.type]
    else:
        tensor.dtype = np.dtype(np.uint8)
        tensor.opaque_type = stored.type
    if buffer.data is not None and len(buffer.data):
        values = buffer.data.view(tensor.dtype)
        is_flat = tensor.opaque_type is not None or stored.sparsity is not None
        tensor.values = values if is_flat else values.reshape(tensor.shape)
    if stored.quantization is not None and stored.quantization.scale is not None:
        tensor.quantization = stored.quantization
    return tensor


def _as_list(vector: np.ndarray | None) -> list[int]:
    return [] if vector is None else vector.tolist()
