"""Results as text."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from asc_keras.common.progress import printable

if TYPE_CHECKING:
    from asc_keras.complexity import Complexity
    from asc_keras.evaluation import GroupScores, Scores

_WIDEST_CONFUSION = 20
_STRICTER_2021_BYTES = 128_000


def show(arguments: Namespace, result: Any, lines: Sequence[str]) -> None:
    if arguments.json:
        print(json.dumps(result, indent=2, default=str))
    elif lines:
        print("\n".join(map(printable, lines)))


def complain(problem: object) -> None:
    for line in str(problem).split("\n"):
        print(f"asc-keras: {printable(line)}", file=sys.stderr)


def table(rows: Sequence[Sequence[str]], *, texts: int = 1) -> list[str]:
    """Aligned lines. The first `texts` columns keep to the left, and the numbers after them to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if column < texts else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def scores_text(scores: "Scores") -> list[str]:
    def row(name: str, group: "GroupScores") -> list[str]:
        return [name, f"{group['clips']:,}", f"{group['accuracy']:.1%}", f"{group['log_loss']:.3f}"]

    rows = [
        ["", "clips", "accuracy", "log loss"],
        *(row(name, group) for name, group in scores["classes"].items()),
    ]
    rows += [row(f"device {name}", group) for name, group in scores["devices"].items()]
    lines = table([*rows, row("all (macro accuracy)", scores)])
    if "float_accuracy" in scores:
        lines.append(f"The float model's accuracy is {dict(scores)['float_accuracy']:.1%}.")
    if len(labels := scores["labels"]) <= _WIDEST_CONFUSION:
        numbers = [str(number) for number in range(1, len(labels) + 1)]
        counts = [
            [f"{number:>2} {label}", *(str(count or ".") for count in line)]
            for number, label, line in zip(numbers, labels, scores["confusion"], strict=True)
        ]
        lines = [*table([["true \\ predicted", *numbers], *counts]), "", *lines]
    return lines


def size_text(size: "Complexity") -> list[str]:
    costs = [*size.layers, size.total]
    rows = [[cost.name, f"{cost.parameters:,}", f"{cost.bytes:,}", f"{cost.macs:,}"] for cost in costs]
    verdict = "within" if size.within_budget else "OVER"
    shape = " x ".join(map(str, size.input_shape))
    lines = [
        *table([["layer", "values", "bytes", "MACs"], *rows]),
        "",
        f"{size.bytes:,} B in {size.precision} is {verdict} the {size.max_bytes:,} B of {size.rules}.",
        f"MACs are for one input of {shape}.",
    ]
    if size.rules == "dcase2021" and size.within_budget and size.bytes > _STRICTER_2021_BYTES:
        lines.append(f"The 2021 baseline's README reads the limit as {_STRICTER_2021_BYTES:,} B, which it is over.")
    if size.file_bytes is not None:
        lines.append(f"The file takes {size.file_bytes:,} B on disk.")
    if size.uncounted:
        lines.append(f"The MACs of {', '.join(size.uncounted)} are not counted.")
    return lines


def benchmark_text(result: dict[str, Any]) -> list[str]:
    rows = [["latency on one thread", "{median_ms:.2f} ms (95th percentile {p95_ms:.2f} ms)"]]
    if result["real_time_factor"] is not None:
        rows += [["front end's share", "{front_end_share:.0%}"], ["real-time factor", "{real_time_factor:.2g}"]]
    rows += [["memory", f"{result['memory_bytes'] / 1e6:.1f} MB"], ["file", "{file_bytes:,} B"]]
    rows += [["XNNPACK partitions", "{partitions}"]]
    rows += [["lowest TFLite runtime", "{min_runtime_version}"]] if result["min_runtime_version"] else []
    rows += [["operators", ", ".join(f"{count} {kind}" for kind, count in result["operators"].items())]]
    if result["android"]:
        rows += [
            ["on the phone", "{mean_ms:.2f} ms on average, {init_ms:.1f} ms to load".format_map(result["android"])]
        ]
    lines = table([[name, text.format_map(result)] for name, text in rows], texts=2)
    return [*lines, "", "For an Android phone (--adb runs these):", *result["android_commands"]]
