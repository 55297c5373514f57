"""`size`: a model's values, bytes, MACs and RAM against a budget."""

from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

import asc_keras
from asc_keras.cli.arguments import MODEL_HELP, PRECISIONS, SECONDS
from asc_keras.cli.command import CHECK_FAILED, DONE, Argument, Result, command
from asc_keras.common.text import table

if TYPE_CHECKING:
    from asc_keras.complexity import Complexity

_STRICTER_2021_BYTES = 128_000


@command(
    "size",
    "count values, bytes, MACs and RAM; exit with 1 if over budget",
    Argument("model", help=f"{MODEL_HELP}, or a model's name"),
    Argument("--rules", help="a year's, such as dcase2024 (default: dcase2021, unless limits are given)"),
    Argument("--max-bytes", type=int, metavar="N", help="a limit of your own"),
    Argument("--max-macs", type=int, metavar="N", help="a limit of your own"),
    Argument("--max-ram-bytes", type=int, metavar="N", help="a limit of your own, on a microcontroller's RAM"),
    Argument("--precision", choices=PRECISIONS, help="of a Keras model (default: float16)"),
    SECONDS,
)
def size(arguments: Namespace) -> Result:
    from asc_keras.complexity.budgets import with_limits

    rules = with_limits(arguments.rules, arguments.max_bytes, arguments.max_macs, arguments.max_ram_bytes)
    measured = asc_keras.artifacts.size(
        arguments.model, rules=rules, precision=arguments.precision, seconds=arguments.seconds
    )
    lines = _costs_text(measured) + _ram_text(measured) + _verdict_text(measured)
    return Result(asdict(measured), lines, DONE if measured.within_budget else CHECK_FAILED)


def _costs_text(measured: "Complexity") -> list[str]:
    rows = [["layer", "values", "bytes", "MACs"]]
    for cost in (*measured.layers, measured.total):
        rows.append([cost.name, f"{cost.parameters:,}", f"{cost.bytes:,}", f"{cost.macs:,}"])
    shape = " x ".join(map(str, measured.input_shape))
    lines = [*table(rows), "", f"That is in {measured.precision}, for one input of {shape}."]
    if measured.file_bytes is not None:
        lines.append(f"The file takes {measured.file_bytes:,} B on disk.")
    if measured.uncounted:
        lines.append(f"The MACs of {', '.join(measured.uncounted)} are not counted.")
    return lines


def _ram_text(measured: "Complexity") -> list[str]:
    if measured.ram_bytes is None:
        return [f"It cannot listen on a microcontroller: {measured.ram_note}."]
    needs = f"at most {measured.ram_bytes:,} B of RAM, and {measured.macs_per_second:,} MACs for each second of sound"
    lines = [f"In int8 on a microcontroller, it needs {needs}."]
    lines.append(f"Its models there take about {measured.flash_bytes:,} B of flash, without the runtime and the code.")
    if measured.ram_note:
        lines.append(f"There {measured.ram_note}.")
    return lines


def _verdict_text(measured: "Complexity") -> list[str]:
    if measured.problems:
        return [f"OVER BUDGET: it {' and '.join(measured.problems)}."]
    budget = measured.budget
    lines = []
    if budget.name == "dcase2021" and measured.bytes > _STRICTER_2021_BYTES:
        lines.append(f"The 2021 baseline's README reads the limit as {_STRICTER_2021_BYTES:,} B, which it is over.")
    limits = []
    if budget.max_bytes:
        limits.append(f"{budget.max_bytes:,} B")
    if budget.max_macs:
        limits.append(f"{budget.max_macs:,} MACs")
    if budget.max_ram_bytes:
        limits.append(f"{budget.max_ram_bytes:,} B of RAM")
    if limits:
        lines.append(f"It is within the {' and '.join(limits)} of {budget.name}.")
    return lines
