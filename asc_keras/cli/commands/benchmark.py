"""`benchmark`: a model's speed and memory, here or on a phone."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

import asc_keras
from asc_keras.cli.arguments import MODEL
from asc_keras.cli.command import Argument, Result, command
from asc_keras.common.text import table


@command(
    "benchmark",
    "time a model here, or on an Android phone",
    MODEL,
    Argument("--adb", metavar="PROGRAM", help="run this benchmark_model program on the connected phone"),
)
def benchmark(arguments: Namespace) -> Result:
    figures = asc_keras.artifacts.benchmark(arguments.model, adb=arguments.adb)
    lines = table(_rows(figures), texts=2)
    lines += ["", "For an Android phone (--adb runs these):", *figures["android_commands"]]
    return Result(figures, lines)


def _rows(figures: Mapping[str, Any]) -> list[list[str]]:
    rows = [["latency on one thread", f"{figures['median_ms']:.2f} ms (95th percentile {figures['p95_ms']:.2f} ms)"]]
    if figures["real_time_factor"] is not None:
        rows.append(["front end's share", f"{figures['front_end_share']:.0%}"])
        rows.append(["real-time factor", f"{figures['real_time_factor']:.2g}"])
    rows.append(["memory", f"{figures['memory_bytes'] / 1e6:.1f} MB"])
    rows.append(["file", f"{figures['file_bytes']:,} B"])
    rows.append(["XNNPACK partitions", str(figures["partitions"])])
    if figures["min_runtime_version"]:
        rows.append(["lowest TFLite runtime", figures["min_runtime_version"]])
    rows.append(["operators", ", ".join(f"{count} {kind}" for kind, count in figures["operators"].items())])
    if phone := figures["android"]:
        rows.append(["on the phone", f"{phone['mean_ms']:.2f} ms on average, {phone['init_ms']:.1f} ms to load"])
    return rows
