"""Each year's limits."""

from dataclasses import dataclass

from asc_keras.common.errors import InputError, suggest


@dataclass(frozen=True)
class Budget:
    max_bytes: int


BUDGETS = {
    # Non-zero values, normalisation included. The official calculator's KB has 1,024 bytes.
    "dcase2021": Budget(max_bytes=128 * 1024),
}


def budget_named(rules: str) -> Budget:
    if rules not in BUDGETS:
        raise InputError(f"{rules} is no known budget; {suggest(rules, BUDGETS)}")
    return BUDGETS[rules]
