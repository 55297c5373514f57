"""The result of measuring a model."""

from dataclasses import dataclass, field, replace
from typing import Self

from asc_keras.common.errors import CheckFailed
from asc_keras.complexity.budgets import Budget


@dataclass(frozen=True)
class LayerCost:
    """The cost of one Keras layer, or of one operator of a file.

    Attributes:
        name: The layer's name, or the operator's position and kind.
        parameters: All its values, trainable or not.
        bytes: Its weights, as the budget counts them.
        macs: Its multiply-accumulates for one example, as the budget counts them.
    """

    name: str
    parameters: int
    bytes: int
    macs: int


@dataclass
class Complexity:
    """A model's cost under one budget, as `measure` returns it.

    Attributes:
        budget: The budget that it was counted by.
        precision: The type of its weights.
        input_shape: The shape of the example that the MACs are for, without the batch.
        layers: The cost of every layer that has one.
        uncounted: The operations whose multiplications `macs` lacks.
        file_bytes: The size on disk of a `.tflite` file, or None for a Keras model.
        seconds: The input's length, where that is known.
        ram_bytes: All the RAM that the model needs to listen on a microcontroller, in int8: the arenas of
            TensorFlow Lite Micro, the state and the buffers. `artifacts.size` fills it in, and `measure` does not.
        macs_per_second: The multiply-accumulates there for each second of sound, at about one answer a second.
        flash_bytes: The flash that its stages take there. The runtime and the C code come on top.
        ram_note: Why the model cannot run there, why it must hold a whole window at once, or that its window there
            has another length than its input. Otherwise it is None.
        parameters: All values, trainable or not.
        bytes: The weights, as the budget counts them.
        macs: The multiply-accumulates for one example, as the budget counts them.
        problems: Why the model is over the budget, as ends of sentences.
        within_budget: Whether there are no problems.
    """

    budget: Budget
    precision: str
    input_shape: tuple[int, ...]
    layers: tuple[LayerCost, ...]
    uncounted: tuple[str, ...]
    file_bytes: int | None
    seconds: float | None = None
    ram_bytes: int | None = None
    macs_per_second: int | None = None
    ram_note: str | None = None
    flash_bytes: int | None = None
    parameters: int = field(init=False)
    bytes: int = field(init=False)
    macs: int = field(init=False)
    problems: list[str] = field(init=False)
    within_budget: bool = field(init=False)

    def __post_init__(self) -> None:
        self.parameters = sum(layer.parameters for layer in self.layers)
        self.bytes = sum(layer.bytes for layer in self.layers)
        self.macs = sum(layer.macs for layer in self.layers)
        self.problems = self._find_problems()
        self.within_budget = not self.problems

    @property
    def total(self) -> LayerCost:
        """The sum over all layers."""
        return LayerCost("total", self.parameters, self.bytes, self.macs)

    def enforce(self, what: object, remedy: str = "choose a smaller model, or change the setting budget") -> None:
        """Raise `CheckFailed` if the model is over the budget. The message starts with `what` and ends in `remedy`."""
        if self.problems:
            raise CheckFailed(f"{what} {' and '.join(self.problems)}; {remedy}")

    def plus(self, cost: LayerCost) -> Self:
        """Return the cost of the model together with something that runs ahead of it."""
        return replace(self, layers=(cost, *self.layers))

    def _find_problems(self) -> list[str]:
        budget = self.budget
        problems = []
        if budget.max_bytes is not None and self.bytes > budget.max_bytes:
            problems.append(f"takes {self.bytes:,} B, over the {budget.max_bytes:,} B of {budget.name}")
        if budget.max_macs is not None and self.macs > budget.max_macs:
            problems.append(f"takes {self.macs:,} MACs, over the {budget.max_macs:,} MACs of {budget.name}")
        if budget.precision is not None and self.precision != budget.precision:
            problems.append(f"is in {self.precision}, where {budget.name} asks for {budget.precision}")
        if budget.max_macs is not None and self.uncounted:
            problems.append(f"has {', '.join(self.uncounted)}, whose MACs cannot be counted")
        if self.seconds and budget.seconds and self.seconds < budget.seconds:
            problems.append(f"takes {self.seconds:g} s, where {budget.name} counts the MACs of {budget.seconds:g} s")
        return problems + self._find_ram_problems()

    def _find_ram_problems(self) -> list[str]:
        limit = self.budget.max_ram_bytes
        if limit is None:
            return []
        reason = f" ({self.ram_note})" if self.ram_note else ""
        if self.ram_bytes is not None and self.ram_bytes > limit:
            return [f"needs {self.ram_bytes:,} B of RAM, over the {limit:,} B of {self.budget.name}{reason}"]
        if self.ram_bytes is None and self.ram_note:
            return [f"has a limit on its RAM, but cannot run on a microcontroller{reason}"]
        return []
