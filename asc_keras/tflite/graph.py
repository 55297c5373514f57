"""A TFLite model as objects that point at each other, where the file has indices."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

IDENTIFIER = b"TFL3"
FRONT_END_OPERATORS = "asc_keras.front_end_operators"

_NOT_IN_NUMPY = ("BFLOAT16", "INT2", "INT4", "UINT4")  # TensorFlow adds these names to NumPy's once it is loaded.


def _names_by_code(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if isinstance(code, int)}


KINDS = _names_by_code(schema.BuiltinOperator)
DTYPES = {
    code: np.dtype(name.lower())
    for code, name in _names_by_code(schema.TensorType).items()
    if name.lower() in np.sctypeDict and name not in _NOT_IN_NUMPY
}


@dataclass(eq=False)
class Tensor:
    """A constant if it has `values`, and otherwise an activation, which flows between operators.

    Attributes:
        shape: The shape, with the batch.
        dtype: The type in which the values are stored or computed.
        values: A constant's array.
        quantization: The scales and zero points of an integer tensor that stands for real numbers.
        is_variable: Whether it keeps its values from one call to the next.
        name: What an app calls it. Only inputs and outputs need one.
        has_open_size: Whether an axis after the first may be resized. `shape` has 1 there.
        opaque_type: The schema's code of a type that NumPy lacks. The `values` of such a constant, like those of a
            sparse one, are flat.
    """

    shape: tuple[int, ...]
    dtype: np.dtype = field(default=np.dtype(np.float32))
    values: np.ndarray | None = None
    quantization: schema.QuantizationParametersT | None = None
    is_variable: bool = False
    name: str = ""
    has_open_size: bool = False
    opaque_type: int | None = None


ABSENT = Tensor(())
"""Stands for an optional input that is left out, such as a bias."""

ABSENT_INDEX = -1


@dataclass(eq=False)
class Operator:
    """One step of a graph.

    Attributes:
        kind: The schema's name for it, such as `CONV_2D`.
        inputs: The tensors that it reads, with `ABSENT` for one that is left out.
        outputs: The tensors that it writes.
        options: The schema's object for that kind, such as `Conv2DOptionsT`.
        version: The version of the operator that a runtime must have.
    """

    kind: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    options: Any = None
    version: int = 1


@dataclass(eq=False)
class Graph:
    """A model.

    Attributes:
        inputs: The tensors that the caller fills.
        outputs: The tensors that the caller reads.
        operators: The steps, in the order in which they run.
        called: The graphs that loops and conditions refer to, by their position here plus one.
        metadata: The file's named entries.
        description: What made the file.
    """

    inputs: list[Tensor]
    outputs: list[Tensor]
    operators: list[Operator]
    called: list["Graph"] = field(default_factory=list)
    metadata: dict[str, bytes] = field(default_factory=dict)
    description: str = ""

    @property
    def front_end_operators(self) -> int:
        """How many of the first operators turn audio into features."""
        return int(self.metadata.get(FRONT_END_OPERATORS, 0))

    def tensors(self) -> list[Tensor]:
        """Return every tensor once: the inputs, the outputs, and then the rest in order of use."""
        tensors = [*self.inputs, *self.outputs]
        for operator in self.operators:
            tensors += [*operator.inputs, *operator.outputs]
        return [tensor for tensor in dict.fromkeys(tensors) if tensor is not ABSENT]

    def readers(self, tensor: Tensor) -> list[Operator]:
        """Return the operators that have this tensor as an input."""
        return [operator for operator in self.operators if tensor in operator.inputs]

    def private_producer(self, operator: Operator, position: int = 0) -> Operator | None:
        """Return the operator that makes this one's input at `position`, unless anything else needs that tensor."""
        tensor = operator.inputs[position]
        uses = sum(reader.inputs.count(tensor) for reader in self.operators)
        if uses > 1 or tensor in self.outputs:
            return None
        return next((producer for producer in self.operators if tensor in producer.outputs), None)

    def rewrite(self, rule: Callable[..., list[Operator] | None], **options: Any) -> None:
        """Apply a rule to every operator, including those that the rule makes.

        Args:
            rule: `rule(graph, operator, **options)` returns the operators that replace this one, or None to keep it.
                If they no longer need the operator that made its first input, that one is removed.
            options: The rule's own arguments.
        """
        position = 0
        while position < len(self.operators):
            operator = self.operators[position]
            replacement = rule(self, operator, **options)
            if replacement is None:
                position += 1
                continue
            self.operators[position : position + 1] = replacement
            for producer in self._unused_producers(operator.inputs[0]):
                self.operators.remove(producer)
                position -= 1

    def share_constants(self) -> None:
        """Make equal constants one tensor."""
        shared: dict[tuple[Any, ...], Tensor] = {}
        for operator in self.operators:
            for position, tensor in enumerate(operator.inputs):
                if tensor.values is not None and tensor.quantization is None:
                    key = (tensor.shape, tensor.dtype, tensor.values.tobytes())
                    operator.inputs[position] = shared.setdefault(key, tensor)

    def _unused_producers(self, tensor: Tensor) -> list[Operator]:
        needed = set(self.outputs)
        for operator in self.operators:
            needed.update(operator.inputs)
        producers = [operator for operator in self.operators if tensor in operator.outputs]
        return [producer for producer in producers if needed.isdisjoint(producer.outputs)]
