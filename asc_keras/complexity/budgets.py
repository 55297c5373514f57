"""Each year's limits, and how its organisers count."""

from dataclasses import dataclass, replace
from typing import Literal

from asc_keras.common.errors import InputError, suggest
from asc_keras.complexity.tally import Work


@dataclass(frozen=True)
class Budget:
    """Limits on a model, and the way to count them. By default every value and every product counts.

    A limit of None is no limit, and a model that is exactly at a limit passes.

    Attributes:
        max_bytes: The limit on the weights, in bytes.
        max_macs: The limit on the multiply-accumulates for one input.
        name: What messages call the budget.
        zeros_are_free: Whether zeros in kernels are left out of the bytes.
        normalization: How a Keras model's batch normalisation counts: all of it in `float32`; `free`; only its
            `learnt` values, at the model's precision; or `folded` into the convolutions as by a converter.
        counts_each_use: Whether a file's constants, shapes included, count at every operator that reads them,
            as they do in NeSsi.
        macs: The kinds of work that count as MACs.
        precision: The only precision that is allowed, if there is one.
        seconds: The length of the clip that `max_macs` is for.
        max_ram_bytes: The limit on the RAM that the model needs to listen on a microcontroller, in bytes.

    Example:
        >>> Budget(max_bytes=64 * 1024).max_bytes
        65536
    """

    max_bytes: int | None = None
    max_macs: int | None = None
    name: str = "your budget"
    zeros_are_free: bool = False
    normalization: Literal["float32", "free", "learnt", "folded"] = "float32"
    counts_each_use: bool = False
    macs: tuple[Work, ...] = ("products",)
    precision: str | None = None
    seconds: float | None = None
    max_ram_bytes: int | None = None


_SINCE_2022 = Budget(max_bytes=128_000, max_macs=30_000_000, seconds=1)
_BY_NESSI = replace(_SINCE_2022, normalization="folded", counts_each_use=True, macs=("products", "pooling"))
_BY_TORCHINFO = replace(_SINCE_2022, normalization="learnt", macs=("products", "biases", "normalization"))

BUDGETS = {
    budget.name: budget
    for budget in (
        Budget(name="dcase2020", max_bytes=500 * 1024, zeros_are_free=True, normalization="free"),
        Budget(name="dcase2021", max_bytes=128 * 1024, zeros_are_free=True),
        replace(_BY_NESSI, name="dcase2022", precision="int8"),
        replace(_BY_NESSI, name="dcase2023"),
        replace(_BY_TORCHINFO, name="dcase2024"),
        replace(_BY_TORCHINFO, name="dcase2025"),
    )
}
"""The budgets of DCASE Task 1, by name."""


def budget_of(rules: str | Budget) -> Budget:
    """Return the budget of this name, where `none` has no limits. A `Budget` is returned as it is."""
    if isinstance(rules, Budget):
        return rules
    if rules == "none":
        return Budget(name="no budget")
    if rules not in BUDGETS:
        raise InputError(f"{rules} is no known budget; {suggest(rules, BUDGETS)}")
    return BUDGETS[rules]


def with_limits(
    rules: str | None, max_bytes: int | None, max_macs: int | None, max_ram_bytes: int | None = None
) -> Budget:
    """Return a budget with a user's own limits, counted as `rules` count if those are given.

    Without limits, it is the budget that `rules` names, or that of 2021.
    """
    if max_bytes is None and max_macs is None and max_ram_bytes is None:
        return budget_of(rules or "dcase2021")
    base = budget_of(rules) if rules else Budget()
    return replace(
        base,
        name=Budget.name,
        max_bytes=base.max_bytes if max_bytes is None else max_bytes,
        max_macs=base.max_macs if max_macs is None else max_macs,
        max_ram_bytes=max_ram_bytes,
    )
