"""What a measurement holds."""

from dataclasses import dataclass, field, replace
from typing import Self

from asc_keras.common.errors import CheckFailed
from asc_keras.complexity.budgets import Budget


@dataclass(frozen=True)
class LayerCost:
    name: str
    parameters: int
    bytes: int
    macs: int


@dataclass
class Complexity:
    """A model's cost under one budget.

    Attributes:
        uncounted: Operations whose multiplications `macs` lacks.
        file_bytes: The size on disk of a `.tflite` file.
        seconds: The input's length, where that is known.
        parameters: All values, trainable or not.
        bytes, macs: As the budget counts them, for one example of `input_shape`.
        problems: Why it is not `within_budget`.
    """

    budget: Budget
    precision: str
    input_shape: tuple[int, ...]
    layers: tuple[LayerCost, ...]
    uncounted: tuple[str, ...]
    file_bytes: int | None
    seconds: float | None = None
    parameters: int = field(init=False)
    bytes: int = field(init=False)
    macs: int = field(init=False)
    problems: list[str] = field(init=False)
    within_budget: bool = field(init=False)

    def __post_init__(self) -> None:
        self.parameters = sum(layer.parameters for layer in self.layers)
        self.bytes = sum(layer.bytes for layer in self.layers)
        self.macs = sum(layer.macs for layer in self.layers)
        budget = self.budget
        self.problems = [
            f"takes {amount:,} {unit}, over the {limit:,} {unit} of {budget.name}"
            for amount, limit, unit in ((self.bytes, budget.max_bytes, "B"), (self.macs, budget.max_macs, "MACs"))
            if limit is not None and amount > limit
        ]
        if budget.precision not in (None, self.precision):
            self.problems.append(f"is in {self.precision}, where {budget.name} asks for {budget.precision}")
        if budget.max_macs is not None and self.uncounted:
            self.problems.append(f"has {', '.join(self.uncounted)}, whose MACs cannot be counted")
        if self.seconds and budget.seconds and self.seconds < budget.seconds:
            self.problems.append(
                f"takes {self.seconds:g} s, where {budget.name} counts the MACs of {budget.seconds:g} s"
            )
        self.within_budget = not self.problems

    @property
    def total(self) -> LayerCost:
        return LayerCost("total", self.parameters, self.bytes, self.macs)

    def enforce(self, what: object, remedy: str = "change the model, or set budget: none") -> None:
        if self.problems:
            raise CheckFailed(f"{what} {' and '.join(self.problems)}; {remedy}")

    def plus(self, cost: LayerCost) -> Self:
        """The same with something that runs ahead of the model."""
        return replace(self, layers=(cost, *self.layers))
