"""What is read off a Keras model or a TFLite file before any year's rules apply."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

Precision = Literal["float16", "int8", "float32"]
"""The types in which a file can store its weights."""

Role = Literal["kernel", "bias", "scale", "statistics", "shape"]
"""`scale` and `statistics` are batch normalisation's learnt and moving values; `shape` is axes or sizes."""

Work = Literal["products", "biases", "normalization", "pooling"]
"""Kinds of MACs: convolutions and dense layers; torchinfo's biases and normalisation; NeSsi's pools and sums."""


@dataclass(frozen=True)
class Weights:
    """The size of one array.

    Attributes:
        role: What the array is for.
        values: How many values it has.
        bytes_per_value: The width of its type.
        zeros: How many of its values may be free, where a budget spares zeros.
        is_repeat: Whether an earlier operator uses the same array.
    """

    role: Role
    values: int
    bytes_per_value: int
    zeros: int = 0
    is_repeat: bool = False

    @classmethod
    def of(cls, array: np.ndarray, role: Role, bytes_per_value: int, *, is_repeat: bool = False) -> Self:
        """Count an array. Only a kernel's zeros may be free, and not if the whole kernel is zero.

        Offsets and means start at zero and do not stay there, so sparing them would pass an untrained model that
        is over its budget once trained.
        """
        zeros = 0
        if role == "kernel" and array.any():
            zeros = array.size - int(np.count_nonzero(array))
        return cls(role, array.size, bytes_per_value, zeros, is_repeat)


@dataclass
class LayerTally:
    """The arrays and the work of one layer or operator.

    Attributes:
        name: The layer's name, or the operator's position and kind.
        weights: Its arrays as they are.
        folded: A Keras layer's arrays as a converter would leave them, with normalisation folded in.
        macs: Its MACs for one example, by kind.
    """

    name: str
    weights: list[Weights] = field(default_factory=list)
    folded: list[Weights] = field(default_factory=list)
    macs: Counter[Work] = field(default_factory=Counter)


@dataclass(frozen=True)
class Tally:
    """The counts of a whole model. The attributes are those of `Complexity`."""

    layers: list[LayerTally]
    precision: str
    input_shape: tuple[int, ...]
    uncounted: set[str]
    file_bytes: int | None = None
