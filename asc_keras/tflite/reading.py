"""From a file to a `Graph`."""

import struct
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.common.errors import InputError
from asc_keras.tflite.graph import ABSENT, DTYPES, IDENTIFIER, KINDS, Graph, Operator, Tensor


def read(path: Path) -> bytes:
    """The content of a file that says it is a TFLite model."""
    try:
        with path.open("rb") as file:
            if (start := file.read(8))[4:] != IDENTIFIER:
                raise InputError(f"{path}: is not a TFLite model; give a file that `asc-keras export` wrote")
            return start + file.read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def metadata(content: bytes, name: str) -> bytes | None:
    """A named entry of the metadata, read without parsing the rest."""
    model = schema.Model.GetRootAs(content)
    for entry in map(model.Metadata, range(model.MetadataLength())):
        if entry.Name() == name.encode():
            return model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
    return None


def parse(content: bytes) -> Graph:
    """The model's main graph. Tensor names and signatures are left behind."""
    try:
        model = schema.ModelT.InitFromPackedBuf(content, 0)
        main, *called = (_graph(model, subgraph) for subgraph in model.subgraphs)
        main.called = called
        main.metadata = {
            each.name.decode(): bytes(_listed(model.buffers[each.buffer].data)) for each in model.metadata or []
        }
    except InputError:
        raise
    except (struct.error, LookupError, TypeError, ValueError, AttributeError):
        raise InputError("is damaged; copy or export it again") from None
    return main


def _graph(model: schema.ModelT, subgraph: schema.SubGraphT) -> Graph:
    tensors = [*(_tensor(model, each) for each in subgraph.tensors), ABSENT]  # Index -1 means left out.
    operators = []
    for each in subgraph.operators or []:
        code = model.operatorCodes[each.opcodeIndex]
        operators.append(
            Operator(
                KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)],
                [tensors[index] for index in _listed(each.inputs)],
                [tensors[index] for index in _listed(each.outputs)],
                each.builtinOptions or each.builtinOptions2,
                code.version,
            )
        )
    return Graph(
        [tensors[i] for i in _listed(subgraph.inputs)], [tensors[i] for i in _listed(subgraph.outputs)], operators
    )


def _listed(vector: np.ndarray | None) -> list[int]:
    return [] if vector is None else vector.tolist()


def _tensor(model: schema.ModelT, tensor: schema.TensorT) -> Tensor:
    buffer = model.buffers[tensor.buffer]
    if buffer.size or tensor.externalBuffer:
        raise InputError("keeps its weights outside its flatbuffer, as models over 2 GB do; give a smaller model")
    shape = () if tensor.shape is None else tuple(tensor.shape.tolist())
    dtype, opaque_type = DTYPES.get(tensor.type, np.dtype(np.uint8)), None if tensor.type in DTYPES else tensor.type
    values = buffer.data.view(dtype) if buffer.data is not None and len(buffer.data) else None
    if values is not None and opaque_type is None and not tensor.sparsity:
        values = values.reshape(shape)
    is_open = -1 in _listed(tensor.shapeSignature)[1:]
    is_quantized = tensor.quantization is not None and tensor.quantization.scale is not None
    quantization = tensor.quantization if is_quantized else None
    return Tensor(shape, dtype, values, quantization, tensor.isVariable, has_open_size=is_open, opaque_type=opaque_type)
