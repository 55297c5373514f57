"""A TFLite model as objects that point at each other, where the file has indices."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

IDENTIFIER = b"TFL3"
FRONT_END_OPERATORS = "asc_keras.front_end_operators"


def _names(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if isinstance(code, int)}


KINDS = _names(schema.BuiltinOperator)
DTYPES = {
    code: np.dtype(name.lower())
    for code, name in _names(schema.TensorType).items()
    if name.lower() in np.sctypeDict and name not in ("BFLOAT16", "INT2", "INT4", "UINT4")
}


@dataclass(eq=False)
class Tensor:
    """A constant if it has `values`, otherwise what flows between operators."""

    shape: tuple[int, ...]
    dtype: np.dtype = field(default=np.dtype(np.float32))
    values: np.ndarray | None = None
    quantization: schema.QuantizationParametersT | None = None
    is_variable: bool = False
    name: str | None = None
    has_open_size: bool = False
    """Whether an axis after the first may be resized; `shape` then has 1 there."""
    opaque_type: int | None = None
    """The schema's code of a type that NumPy lacks. Such a constant, like a sparse one, is its flat bytes."""


ABSENT = Tensor(())  # Stands for an optional input that is left out.


@dataclass(eq=False)
class Operator:
    """`kind` is the schema's name, such as `CONV_2D`, and `options` its object for that kind."""

    kind: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    options: Any = None
    version: int = 1


@dataclass(eq=False)
class Graph:
    """Operators in the order in which they run.

    Attributes:
        called: The graphs that loops and conditions refer to, by their position here plus one.
    """

    inputs: list[Tensor]
    outputs: list[Tensor]
    operators: list[Operator]
    called: list["Graph"] = field(default_factory=list)
    metadata: dict[str, bytes] = field(default_factory=dict)

    @property
    def front_end_operators(self) -> int:
        """How many of the first operators turn audio into features."""
        return int(self.metadata.get(FRONT_END_OPERATORS, 0))

    def tensors(self) -> list[Tensor]:
        inner = (each for operator in self.operators for each in (*operator.inputs, *operator.outputs))
        return [each for each in dict.fromkeys((*self.inputs, *self.outputs, *inner)) if each is not ABSENT]

    def feeding_only(self, operator: Operator, position: int = 0) -> Operator | None:
        """The operator that makes an input of this one, if nothing else needs that."""
        x = operator.inputs[position]
        if x in self.outputs or sum(each.inputs.count(x) for each in self.operators) > 1:
            return None
        return next((each for each in self.operators if x in each.outputs), None)

    def rewrite(self, rule: Callable[..., list[Operator] | None], **options: Any) -> None:
        """Replace each operator for which `rule(graph, operator)` gives others, new ones too, and drop unused ones."""
        position = 0
        while position < len(self.operators):
            replaced = self.operators[position]
            if (replacement := rule(self, replaced, **options)) is None:
                position += 1
                continue
            self.operators[position : position + 1] = replacement
            needed = {each for operator in self.operators for each in operator.inputs} | {*self.outputs}
            unused = [
                each
                for each in self.operators
                if replaced.inputs[0] in each.outputs and needed.isdisjoint(each.outputs)
            ]
            self.operators = [each for each in self.operators if each not in unused]
            position -= len(unused)

    def share_constants(self) -> None:
        """Make equal constants one tensor."""
        first: dict[tuple[Any, ...], Tensor] = {}
        for operator in self.operators:
            for position, each in enumerate(operator.inputs):
                if each.values is not None and each.quantization is None:
                    operator.inputs[position] = first.setdefault((each.shape, each.dtype, each.values.tobytes()), each)
