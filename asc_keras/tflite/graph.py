"""A TFLite model as objects that point at each other, where the file has indices."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

IDENTIFIER = b"TFL3"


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
