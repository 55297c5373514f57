"""Results as text."""

import json
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from asc_keras.common.text import printable, table

if TYPE_CHECKING:
    from asc_keras.complexity import Complexity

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


def scores_text(scores: Mapping[str, Any]) -> list[str]:
    def row(name: str, group: Mapping[str, Any]) -> list[str]:
        interval = "{:.0%} to {:.0%}".format(*group["interval"])
        return [name, f"{group['clips']:,}", f"{group['accuracy']:.1%}", interval, f"{group['log_loss']:.3f}"]

    rows = [row(name, group) for name, group in scores["classes"].items()]
    rows += [row(f"device {name}", group) for name, group in scores["devices"].items()]
    rows += [row(f"{name} devices", group) for name, group in scores["device_groups"].items()]
    lines = table([["", "clips", "accuracy", "95% interval", "log loss"], *rows, row("all (macro accuracy)", scores)])
    if abs(scores["plain_accuracy"] - scores["accuracy"]) > 1e-9:
        lines.append(f"Over clips, not classes, the accuracy is {scores['plain_accuracy']:.3%}.")
    if "float_accuracy" in scores:
        lines.append(f"The float model's accuracy is {scores['float_accuracy']:.1%}.")
    return [*_confusion_text(scores), *_coverage_text(scores), "", *lines, *_pretrained_text("The model", scores)]


def _pretrained_text(subject: str, result: Mapping[str, Any]) -> list[str]:
    names = " and ".join(result.get("pretrained", []))
    return [f"{subject} draws on pretrained {names} weights."] if names else []


def _confusion_text(scores: Mapping[str, Any]) -> list[str]:
    if len(labels := scores["labels"]) > _WIDEST_CONFUSION:
        return []
    numbers = [str(number) for number in range(1, len(labels) + 1)]
    counts = [
        [f"{number:>2} {label}", *(str(count or ".") for count in line)]
        for number, label, line in zip(numbers, labels, scores["confusion"], strict=True)
    ]
    return [*table([["true \\ predicted", *numbers], *counts]), ""]


def _coverage_text(scores: Mapping[str, Any]) -> list[str]:
    suggested = scores.get("suggested_threshold")
    shown = [each for each in scores["coverage"] if each["threshold"] in (0, 0.3, 0.5, 0.7, 0.9, suggested)]
    forms = [
        ("min confidence", "{threshold:.2f}"),
        ("answered", "{coverage:.0%}"),
        ("of those, right", "{accuracy:.1%}"),
    ]
    lines = table([[title, *(form.format_map(each) for each in shown)] for title, form in forms])
    if suggested is not None:
        lines.append(f"The validation clips suggest: predict --min-confidence {suggested:g}")
    elif "suggested_threshold" in scores:
        lines.append("No threshold makes 95% of the answers on the validation clips right.")
    return lines


def summary_text(summary: Mapping[str, Any]) -> list[str]:
    named = {**summary["runs"], "mean": summary, "standard deviation": summary["standard_deviation"]}
    rows = [[name, f"{each['accuracy']:.1%}", f"{each['log_loss']:.3f}"] for name, each in named.items() if each]
    return [*table([["", "accuracy", "log loss"], *rows]), *_pretrained_text("The model", summary)]


def comparison_text(systems: Sequence[Mapping[str, Any]]) -> list[str]:
    forms = {"name": "{}", "log_loss": "{:.3f}", "accuracy": "{:.1%}", "accuracy_spread": "+-{:.1%}", "runs": "{}"}
    forms |= dict.fromkeys(("bytes", "file_bytes", "macs"), "{:,}")
    rows = [["" if each[key] is None else form.format(each[key]) for key, form in forms.items()] for each in systems]
    notes = [line for each in systems for line in _pretrained_text(each["name"], each)]
    return [*table([["system", "log loss", "accuracy", "", "runs", "bytes", "on disk", "MACs"], *rows]), *notes]


def size_text(size: "Complexity") -> list[str]:
    rows = [
        [cost.name, f"{cost.parameters:,}", f"{cost.bytes:,}", f"{cost.macs:,}"] for cost in (*size.layers, size.total)
    ]
    budget, shape = size.budget, " x ".join(map(str, size.input_shape))
    limits = " and ".join(
        f"{limit:,} {unit}" for limit, unit in ((budget.max_bytes, "B"), (budget.max_macs, "MACs")) if limit
    )
    lines = [
        *table([["layer", "values", "bytes", "MACs"], *rows]),
        "",
        f"That is in {size.precision}, for one input of {shape}.",
    ]
    if size.file_bytes is not None:
        lines.append(f"The file takes {size.file_bytes:,} B on disk.")
    if size.uncounted:
        lines.append(f"The MACs of {', '.join(size.uncounted)} are not counted.")
    if budget.name == "dcase2021" and size.within_budget and size.bytes > _STRICTER_2021_BYTES:
        lines.append(f"The 2021 baseline's README reads the limit as {_STRICTER_2021_BYTES:,} B, which it is over.")
    if size.problems:
        return [*lines, f"OVER BUDGET: it {' and '.join(size.problems)}."]
    return [*lines, f"It is within the {limits} of {budget.name}."] if limits else lines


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
