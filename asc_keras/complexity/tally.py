"""What is read off a Keras model or a TFLite file before any year's rules apply."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

Precision = Literal["float16", "int8", "float32"]

Role = Literal["kernel", "bias", "scale", "statistics", "shape"]
"""`scale` and `statistics` are batch normalisation's learnt and moving values; `shape` is axes or sizes."""

Work = Literal["products", "biases", "normalization", "pooling"]
"""Kinds of MACs: convolutions and dense layers; torchinfo's biases and normalisation; NeSsi's pools and sums."""


@dataclass(frozen=True)
class Weights:
    """One array.

    Attributes:
        zeros: Only a kernel's, and not if all of it is zero. Offsets and means start at zero and do not stay there,
            so sparing them would pass an untrained model that is over its budget once trained.
        is_repeat: An earlier operator uses the same array.
    """

    role: Role
    values: int
    zeros: int
    bytes_each: int
    is_repeat: bool = False

    @classmethod
    def of(cls, array: np.ndarray, role: Role, bytes_each: int, *, is_repeat: bool = False) -> Self:
        zeros = array.size - int(np.count_nonzero(array)) if role == "kernel" and array.any() else 0
        return cls(role, array.size, zeros, bytes_each, is_repeat)


@dataclass
class LayerTally:
    """`folded` is a Keras layer's weights as a converter would leave them."""

    name: str
    weights: list[Weights] = field(default_factory=list)
    folded: list[Weights] = field(default_factory=list)
    macs: Counter[Work] = field(default_factory=Counter)


@dataclass(frozen=True)
class Tally:
    layers: list[LayerTally]
    precision: str
    input_shape: tuple[int, ...]
    uncounted: set[str]
    file_bytes: int | None = None
