"""From a `Graph` to a file that holds no more than it needs.

The schema's own packer repeats every shape and table of options. In a model of 128 KB that is a tenth of the file.
"""

from collections.abc import Callable, Hashable, Sequence

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

from asc_keras.tflite.graph import ABSENT, DTYPES, IDENTIFIER, Graph, Operator, Tensor

_SCHEMA_VERSION = 3
_TYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}


def serialize(graph: Graph) -> bytes:
    file = _File()
    subgraphs = file.tables([file.subgraph(each) for each in (graph, *graph.called)])
    metadata = [schema.MetadataT(name=name, buffer=file.buffer(data)) for name, data in graph.metadata.items()]
    model = file.table(
        "Model",
        Version=_SCHEMA_VERSION,
        OperatorCodes=file.tables([_operator_code(*each).Pack(file.builder) for each in file.codes]),
        Subgraphs=subgraphs,
        Buffers=file.tables([file.table("Buffer", Data=file.data(data) if data else None) for data in file.buffers]),
        Metadata=file.tables([each.Pack(file.builder) for each in metadata]),
    )
    file.builder.Finish(model, file_identifier=IDENTIFIER)
    return bytes(file.builder.Output())


class _File:
    """A flatbuffer being built, in which equal things are written once."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder()
        self.buffers = {b"": 0}
        self.codes: dict[tuple[str, int], int] = {}
        self._written: dict[Hashable, int] = {}

    def buffer(self, data: bytes) -> int:
        return self.buffers.setdefault(data, len(self.buffers))

    def table(self, kind: str, **fields: int | None) -> int:
        """A table of the schema, from numbers and the offsets of what it points to."""

        def write() -> int:
            getattr(schema, f"{kind}Start")(self.builder)
            for name, value in fields.items():
                if value is not None:
                    getattr(schema, f"{kind}Add{name}")(self.builder, value)
            return self.builder.EndObject()

        return self._once((kind, *fields.items()), write)

    def tables(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()

    def data(self, data: bytes) -> int:
        self.builder.Prep(16, len(data))  # The schema asks for this alignment.
        return self.builder.CreateByteVector(data)

    def subgraph(self, graph: Graph) -> int:
        numbers = {tensor: number for number, tensor in enumerate(graph.tensors())}

        def numbered(tensors: list[Tensor]) -> int:
            return self._vector([-1 if each is ABSENT else numbers[each] for each in tensors])

        operators = [self._operator(each, numbered(each.inputs), numbered(each.outputs)) for each in graph.operators]
        return self.table(
            "SubGraph",
            Tensors=self.tables([self._tensor(each) for each in numbers]),
            Inputs=numbered(graph.inputs),
            Outputs=numbered(graph.outputs),
            Operators=self.tables(operators),
        )

    def _tensor(self, tensor: Tensor) -> int:
        quantization = tensor.quantization and self.table(
            "QuantizationParameters",
            Scale=self._vector(tensor.quantization.scale, np.float32),
            ZeroPoint=self._vector(tensor.quantization.zeroPoint, np.int64),
            QuantizedDimension=tensor.quantization.quantizedDimension,
        )
        return self.table(
            "Tensor",
            Shape=self._vector(tensor.shape),
            Buffer=0 if tensor.values is None else self.buffer(tensor.values.tobytes()),
            Name=self.builder.CreateString(tensor.name) if tensor.name else None,
            Quantization=quantization,
            Type=tensor.opaque_type or _TYPE_CODES[tensor.dtype],
            IsVariable=tensor.is_variable,
        )

    def _operator(self, operator: Operator, inputs: int, outputs: int) -> int:
        code = self.codes.setdefault((operator.kind, operator.version), len(self.codes))
        options = {}
        if operator.options is not None:
            name = type(operator.options).__name__.removesuffix("T")
            union = "BuiltinOptions" if hasattr(schema.BuiltinOptions, name) else "BuiltinOptions2"
            values = [np.asarray(each).tolist() for each in vars(operator.options).values()]
            options[union] = self._once((name, repr(values)), lambda: operator.options.Pack(self.builder))
            options[f"{union}Type"] = getattr(getattr(schema, union), name)
        return self.table("Operator", OpcodeIndex=code, Inputs=inputs, Outputs=outputs, **options)

    def _vector(self, values: ArrayLike, dtype: type = np.int32) -> int:
        array: np.ndarray = np.asarray(values, dtype)
        return self._once((dtype, array.tobytes()), lambda: self.builder.CreateNumpyVector(array))

    def _once(self, key: Hashable, write: Callable[[], int]) -> int:
        if key not in self._written:
            self._written[key] = write()
        return self._written[key]


def _operator_code(kind: str, version: int) -> schema.OperatorCodeT:
    code = getattr(schema.BuiltinOperator, kind)
    old_code = min(code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
    return schema.OperatorCodeT(deprecatedBuiltinCode=old_code, builtinCode=code, version=version)
