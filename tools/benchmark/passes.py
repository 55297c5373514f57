"""What each rewrite of the exported graph gains: the file without it, as the plain side, beside the file with all."""

from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
from harness import Bench, Result, Row, bare_interpreter, cpu_seconds_by_turns, row
from networks import as_if_trained

CASES = [("trident_a", 2), ("trident_b", 2), ("small_data", 5), ("cp_mobile", 1), ("dcase2021_baseline", 10)]


def rows(bench: Bench) -> Iterator[Row]:
    from asc_keras import tflite
    from asc_keras.export.conversion import convert
    from asc_keras.models.tracing import traced

    for experiment, seconds in CASES:
        if not bench.wants(experiment):
            continue
        model, examples = as_if_trained(bench, experiment, seconds)
        converted = tflite.serialize(convert(traced(model, examples.shape[1:])))
        for precision in ("float32", "int8"):
            export = partial(exported, converted, precision, examples[0])
            whole, rules = export(left_out=None)
            for rule in rules:
                without, _ = export(left_out=rule)
                if without == whole:
                    continue
                sides = [partial(bare_interpreter(content), examples[0]) for content in (without, whole)]
                times = [Result(taken, 0) for taken in cpu_seconds_by_turns(sides, 10 * bench.rounds)]
                title = f"`{experiment}`, {precision}, `{rule.__name__}` ({len(whole) - len(without):+,} B)"
                yield row(title, *times)


def exported(
    converted: bytes, precision: str, example: np.ndarray, left_out: Callable | None
) -> tuple[bytes, list[Callable]]:
    """Return the file that all rules but one give, and the rules that were tried."""
    from asc_keras import tflite
    from asc_keras.export import passes
    from asc_keras.export.calibration import calibrated

    graph = tflite.parse(converted)
    rewrite, rules = graph.rewrite, []

    def rewrite_unless_left_out(rule: Callable, **options: object) -> None:
        rules.append(rule)
        if rule is not left_out:
            rewrite(rule, **options)

    with patch.object(graph, "rewrite", rewrite_unless_left_out):
        passes.simplify(graph, for_int8=precision == "int8")
    if precision == "int8":
        with patch("asc_keras.export.calibration._SHARES_COVERED", [1.0]):  # The ranges do not change the time.
            graph = calibrated(graph, [[example[None]]])
    return tflite.serialize(graph), rules
