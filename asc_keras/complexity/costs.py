"""What a measurement holds, and the counting that Keras models and TFLite files share."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from asc_keras.common.errors import CheckFailed

Precision = Literal["float16", "int8", "float32"]


@dataclass
class LayerCost:
    name: str
    parameters: int = 0
    bytes: int = 0
    macs: int = 0

    def add_weights(self, values: np.ndarray, bytes_each: int) -> None:
        """Count an array. Zeros are free, but only in a kernel, and only if not all of it is zero.

        Offsets and means start at zero and do not stay there, so sparing them would pass an untrained
        model that is over its budget once trained.
        """
        non_zero = np.count_nonzero(values) if values.ndim > 1 else 0
        self.parameters += values.size
        self.bytes += int(non_zero or values.size) * bytes_each


@dataclass
class Complexity:
    """A model's cost under one year's rules.

    Attributes:
        parameters: All values, trainable or not.
        bytes: As the rules count them.
        macs: Of convolutions and matrix products, for one example of `input_shape`.
        uncounted: Operations whose multiplications `macs` lacks.
        file_bytes: The size on disk of a `.tflite` file.
    """

    rules: str
    max_bytes: int
    precision: str
    input_shape: tuple[int, ...]
    layers: tuple[LayerCost, ...]
    uncounted: tuple[str, ...]
    file_bytes: int | None
    parameters: int = field(init=False)
    bytes: int = field(init=False)
    macs: int = field(init=False)
    within_budget: bool = field(init=False)

    def __post_init__(self) -> None:
        self.parameters = sum(layer.parameters for layer in self.layers)
        self.bytes = sum(layer.bytes for layer in self.layers)
        self.macs = sum(layer.macs for layer in self.layers)
        self.within_budget = self.bytes <= self.max_bytes

    @property
    def total(self) -> LayerCost:
        return LayerCost("total", self.parameters, self.bytes, self.macs)

    def enforce(self, what: object) -> None:
        if not self.within_budget:
            raise CheckFailed(
                f"{what} takes {self.bytes:,} B in {self.precision}, over the {self.max_bytes:,} B of {self.rules}; "
                "make it smaller, or set budget: none"
            )

    def plus(self, cost: LayerCost) -> Self:
        """The same with something that runs ahead of the model."""
        return replace(self, layers=(cost, *self.layers))


@dataclass(frozen=True)
class Tally:
    """What is read off a model before any rules apply."""

    layers: list[LayerCost]
    precision: str
    input_shape: tuple[int, ...]
    uncounted: set[str]
    file_bytes: int | None = None
