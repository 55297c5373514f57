"""From a `Graph` to a file that holds no more than it needs."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from asc_keras.tflite.graph import ABSENT, DTYPES, IDENTIFIER, Graph, Operator, Tensor

_SCHEMA_VERSION = 3
_TYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}


def serialize(graph: Graph) -> bytes:
    writer = _Writer()
    subgraphs = [writer.subgraph(each) for each in (graph, *graph.called)]
    metadata = [schema.MetadataT(name=name, buffer=writer.buffer(data)) for name, data in graph.metadata.items()]
    model = schema.ModelT(
        version=_SCHEMA_VERSION,
        operatorCodes=[_operator_code(*each) for each in writer.codes],
        subgraphs=subgraphs,
        buffers=[schema.BufferT(data=np.frombuffer(data, np.uint8) if data else None) for data in writer.buffers],
        metadata=metadata,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=IDENTIFIER)
    return bytes(builder.Output())


class _Writer:
    """Numbers buffers and operator codes as it meets them, so that equal ones are stored once."""

    def __init__(self) -> None:
        self.buffers = {b"": 0}
        self.codes: dict[tuple[str, int], int] = {}

    def buffer(self, data: bytes) -> int:
        return self.buffers.setdefault(data, len(self.buffers))

    def subgraph(self, graph: Graph) -> schema.SubGraphT:
        numbers: dict[Tensor, int] = {}

        def numbered(tensors: list[Tensor]) -> list[int]:
            return [-1 if each is ABSENT else numbers.setdefault(each, len(numbers)) for each in tensors]

        inputs, outputs = numbered(graph.inputs), numbered(graph.outputs)
        operators = [self._operator(each, numbered(each.inputs), numbered(each.outputs)) for each in graph.operators]
        return schema.SubGraphT([self._tensor(each) for each in numbers], inputs, outputs, operators)

    def _tensor(self, tensor: Tensor) -> schema.TensorT:
        return schema.TensorT(
            shape=list(tensor.shape),
            type=_TYPE_CODES[tensor.dtype],
            buffer=0 if tensor.values is None else self.buffer(tensor.values.tobytes()),
            name=tensor.name,
            quantization=tensor.quantization,
            isVariable=tensor.is_variable,
        )

    def _operator(self, operator: Operator, inputs: list[int], outputs: list[int]) -> schema.OperatorT:
        code = self.codes.setdefault((operator.kind, operator.version), len(self.codes))
        written = schema.OperatorT(code, inputs, outputs)
        name = type(operator.options).__name__.removesuffix("T")
        if hasattr(schema.BuiltinOptions, name):
            written.builtinOptionsType, written.builtinOptions = (
                getattr(schema.BuiltinOptions, name),
                operator.options,
            )
        elif operator.options is not None:
            written.builtinOptions2Type = getattr(schema.BuiltinOptions2, name)
            written.builtinOptions2 = operator.options
        return written


def _operator_code(kind: str, version: int) -> schema.OperatorCodeT:
    code = getattr(schema.BuiltinOperator, kind)
    old_code = min(code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
    return schema.OperatorCodeT(deprecatedBuiltinCode=old_code, builtinCode=code, version=version)
