"""Each year's limits, and how its organisers count."""

from dataclasses import dataclass, replace
from typing import Literal

from asc_keras.common.errors import InputError, suggest
from asc_keras.complexity.tally import Work


@dataclass(frozen=True)
class Budget:
    """Limits, of which None is no limit and equality passes. The defaults count every value and every product.

    Attributes:
        normalization: How a Keras model's batch normalisation counts: all of it in `float32`; `free`; only its
            `learnt` values, at the model's precision; or `folded` into the convolutions as by a converter.
        counts_each_use: A file's constants count at every operator that reads them, shapes included, as in NeSsi.
        precision: The only one allowed.
        seconds: The clip that `max_macs` is for.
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


_NESSI: tuple[Work, ...] = ("products", "pooling")
_TORCHINFO: tuple[Work, ...] = ("products", "biases", "normalization")
_SINCE_2022 = Budget(128_000, 30_000_000, seconds=1)

BUDGETS = {
    each.name: each
    for each in (
        Budget(500 * 1024, name="dcase2020", zeros_are_free=True, normalization="free"),
        Budget(128 * 1024, name="dcase2021", zeros_are_free=True),
        replace(
            _SINCE_2022, name="dcase2022", normalization="folded", counts_each_use=True, macs=_NESSI, precision="int8"
        ),
        replace(_SINCE_2022, name="dcase2023", normalization="folded", macs=_NESSI),
        replace(_SINCE_2022, name="dcase2024", normalization="learnt", macs=_TORCHINFO),
        replace(_SINCE_2022, name="dcase2025", normalization="learnt", macs=_TORCHINFO),
    )
}


def budget_of(rules: "str | Budget") -> Budget:
    if isinstance(rules, Budget):
        return rules
    if rules == "none":
        return Budget(name="no budget")
    if rules not in BUDGETS:
        raise InputError(f"{rules} is no known budget; {suggest(rules, BUDGETS)}")
    return BUDGETS[rules]


def with_limits(rules: str | None, max_bytes: int | None, max_macs: int | None) -> Budget:
    """Your own limits, counted as `rules` count if those are given. Without any, the rules, or those of 2021."""
    if max_bytes is None and max_macs is None:
        return budget_of(rules or "dcase2021")
    base = budget_of(rules) if rules else Budget()
    return replace(
        base,
        name=Budget.name,
        max_bytes=base.max_bytes if max_bytes is None else max_bytes,
        max_macs=base.max_macs if max_macs is None else max_macs,
    )
