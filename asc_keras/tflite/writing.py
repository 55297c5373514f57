"""From a `Graph` to a file that holds no more than it needs.

The schema's own packer repeats every shape and table of options. In a model of 128 KB that is a tenth of the file.
"""

from collections.abc import Callable, Hashable
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

from asc_keras.tflite.flatbuffer import vector_of_tables
from asc_keras.tflite.graph import ABSENT, ABSENT_INDEX, DTYPES, IDENTIFIER, Graph, Operator, Tensor

_SCHEMA_VERSION = 3
_BUFFER_ALIGNMENT = 16  # The schema asks for it.
_TABLE_ALIGNMENT = 4
_TYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}


def serialize(graph: Graph) -> bytes:
    """Return the content of a `.tflite` file that holds the graph, the graphs that it calls, and its metadata."""
    return _Writer().model(graph)


class _Writer:
    """A flatbuffer being built, in which equal things are written once.

    A method that is named after a table of the schema writes one and returns its offset.
    """

    def __init__(self) -> None:
        self._builder = flatbuffers.Builder()
        self._offsets: dict[Hashable, int] = {}
        self._code_indices: dict[tuple[str, int], int] = {}
        self._buffer_indices = {b"": 0}  # Tensors without values point to the first buffer, which is empty.
        self._buffers = [self._table("Buffer")]

    def model(self, graph: Graph) -> bytes:
        subgraphs = [self._subgraph(subgraph) for subgraph in (graph, *graph.called)]
        codes = [self._operator_code(kind, version) for kind, version in self._code_indices]
        metadata = [self._metadata(name, data) for name, data in graph.metadata.items()]
        model = self._table(
            "Model",
            Version=_SCHEMA_VERSION,
            OperatorCodes=vector_of_tables(self._builder, codes),
            Subgraphs=vector_of_tables(self._builder, subgraphs),
            Description=self._builder.CreateSharedString(graph.description),
            Buffers=vector_of_tables(self._builder, self._buffers),
            Metadata=vector_of_tables(self._builder, metadata),
        )
        self._builder.Finish(model, file_identifier=IDENTIFIER)
        return bytes(self._builder.Output())

    def _subgraph(self, graph: Graph) -> int:
        indices = {tensor: index for index, tensor in enumerate(graph.tensors())}
        tensors = self._tensors(list(indices))
        indices[ABSENT] = ABSENT_INDEX
        operators = [self._operator(operator, indices) for operator in graph.operators]
        return self._table(
            "SubGraph",
            Tensors=tensors,
            Inputs=self._vector([indices[tensor] for tensor in graph.inputs]),
            Outputs=self._vector([indices[tensor] for tensor in graph.outputs]),
            Operators=vector_of_tables(self._builder, operators),
        )

    def _tensors(self, tensors: list[Tensor]) -> int:
        """Write the tensors in an order that leaves little padding between the aligned buffers of the constants."""
        for tensor in tensors:  # These go first, so that only small tables lie between the buffers.
            self._vector(tensor.shape)
            if tensor.quantization is not None:
                self._vector(tensor.quantization.scale, np.float32)
                self._vector(tensor.quantization.zeroPoint, np.int64)
        offsets = {}
        activations = [tensor for tensor in tensors if tensor.values is None]
        for tensor in tensors:
            if tensor.values is None:
                continue
            while activations and self._padding_before(tensor.values.nbytes) >= _TABLE_ALIGNMENT:
                filler = activations.pop()
                offsets[filler] = self._tensor(filler)
            offsets[tensor] = self._tensor(tensor)
        for tensor in activations:
            offsets[tensor] = self._tensor(tensor)
        return vector_of_tables(self._builder, [offsets[tensor] for tensor in tensors])

    def _padding_before(self, buffer_bytes: int) -> int:
        """Return how many bytes of padding a buffer of this size would need if it were written now."""
        return -(self._builder.Offset() + buffer_bytes) % _BUFFER_ALIGNMENT

    def _tensor(self, tensor: Tensor) -> int:
        data = b"" if tensor.values is None else tensor.values.tobytes()
        return self._table(
            "Tensor",
            Name=self._builder.CreateSharedString(tensor.name),  # NeSsi needs a name, if only an empty one.
            Shape=self._vector(tensor.shape),
            Buffer=self._buffer_index(data),
            Quantization=None if tensor.quantization is None else self._quantization(tensor.quantization),
            Type=tensor.opaque_type or _TYPE_CODES[tensor.dtype],
            IsVariable=tensor.is_variable,
        )

    def _quantization(self, quantization: schema.QuantizationParametersT) -> int:
        return self._table(
            "QuantizationParameters",
            Scale=self._vector(quantization.scale, np.float32),
            ZeroPoint=self._vector(quantization.zeroPoint, np.int64),
            QuantizedDimension=quantization.quantizedDimension,
        )

    def _operator(self, operator: Operator, indices: dict[Tensor, int]) -> int:
        code_index = self._code_indices.setdefault((operator.kind, operator.version), len(self._code_indices))
        return self._table(
            "Operator",
            OpcodeIndex=code_index,
            Inputs=self._vector([indices[tensor] for tensor in operator.inputs]),
            Outputs=self._vector([indices[tensor] for tensor in operator.outputs]),
            **self._option_fields(operator.options),
        )

    def _option_fields(self, options: Any) -> dict[str, int]:
        """Write an operator's options, and return the two fields that point to them and give their type."""
        if options is None:
            return {}
        type_name = type(options).__name__.removesuffix("T")
        union = "BuiltinOptions" if hasattr(schema.BuiltinOptions, type_name) else "BuiltinOptions2"
        values = [np.asarray(value).tolist() for value in vars(options).values()]
        offset = self._write_once((type_name, repr(values)), lambda: options.Pack(self._builder))
        return {union: offset, f"{union}Type": getattr(getattr(schema, union), type_name)}

    def _operator_code(self, kind: str, version: int) -> int:
        code = getattr(schema.BuiltinOperator, kind)
        one_byte_code = min(code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)  # For older runtimes.
        return self._table("OperatorCode", BuiltinCode=code, Version=version, DeprecatedBuiltinCode=one_byte_code)

    def _metadata(self, name: str, data: bytes) -> int:
        return self._table("Metadata", Name=self._builder.CreateString(name), Buffer=self._buffer_index(data))

    def _buffer_index(self, data: bytes) -> int:
        """Return the index of the buffer that holds this data, after writing it if it is new."""
        if data not in self._buffer_indices:
            self._buffer_indices[data] = len(self._buffers)
            self._builder.Prep(_BUFFER_ALIGNMENT, len(data))
            self._buffers.append(self._table("Buffer", Data=self._builder.CreateByteVector(data)))
        return self._buffer_indices[data]

    def _table(self, kind: str, **fields: int | None) -> int:
        """Write a table of the schema from numbers and the offsets of what it points to. None leaves a field out."""

        def write() -> int:
            getattr(schema, f"{kind}Start")(self._builder)
            for name, value in fields.items():
                if value is not None:
                    getattr(schema, f"{kind}Add{name}")(self._builder, value)
            return self._builder.EndObject()

        return self._write_once((kind, *fields.items()), write)

    def _vector(self, values: ArrayLike, dtype: type = np.int32) -> int:
        array: np.ndarray = np.asarray(values, dtype)
        return self._write_once((dtype, array.tobytes()), lambda: self._builder.CreateNumpyVector(array))

    def _write_once(self, key: Hashable, write: Callable[[], int]) -> int:
        if key not in self._offsets:
            self._offsets[key] = write()
        return self._offsets[key]
