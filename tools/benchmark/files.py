"""Each model's file on one core, beside the stock converter's float16 file of the same weights."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Bench, Result, Row, bare_interpreter, one_core, row, seconds_of
from networks import as_if_trained, built, use_stock_layers

CASES = [
    ("trident_a", 1),
    ("trident_a", 60),
    ("trident_b", 10),
    ("small_data", 5),
    ("cp_mobile", 1),
    ("bc_resnet", 10),
    ("tf_sepnet", 1),
    ("cbam_log_mel", 5),
    ("dcase2021_baseline", 10),
]


def rows(bench: Bench) -> Iterator[Row]:
    for experiment, seconds in CASES:
        if bench.wants(title := f"`{experiment}`, {seconds} s"):
            stock, float16, int8 = (Result(taken, 0) for taken in bench.alone(timed, (experiment, seconds))[:3])
            yield row(f"{title}, float16", stock, float16)
            yield row(f"{title}, int8", stock, int8)


def timed(bench: Bench, experiment: str, seconds: int) -> list[float]:
    import keras

    from asc_keras.export import to_tflite

    model, examples = as_if_trained(bench, experiment, seconds)
    shape = examples.shape[1:]
    files = [
        to_tflite(model, f"{precision}.tflite", precision, examples=examples).path.read_bytes()
        for precision in ("float16", "int8")
    ]
    use_stock_layers()
    inputs, stock = keras.Input(shape, batch_size=1), built(experiment, seconds)[0]
    stock.set_weights(model.get_weights())
    files.insert(0, bench.plain().stock_float16(keras.Model(inputs, stock(inputs))))
    one_core()
    sides = [partial(bare_interpreter(content), examples[0]) for content in files]
    for side, tolerance in zip(sides[1:], (0.01, 0.1), strict=True):
        np.testing.assert_allclose(side(), sides[0](), atol=tolerance)
    return np.median([[seconds_of(side, 5) for side in sides] for _ in range(5 * bench.rounds)], axis=0).tolist()
