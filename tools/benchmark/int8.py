"""A finished run's int8 file beside the stock converter's, calibrated on the same training clips.

Both are compared with the float32 file on the first window of each test clip.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, Result, Row, bare_interpreter, cpu_seconds_by_turns, row


def rows(bench: Bench) -> Iterator[Row]:
    for run in bench.runs:
        yield from rows_of_run(bench, run)


def rows_of_run(bench: Bench, run: Path) -> Iterator[Row]:
    import keras

    from asc_keras.artifacts import SavedModel
    from asc_keras.artifacts.export_clips import CLIPS_TO_CALIBRATE_ON, spread
    from asc_keras.export import to_tflite

    saved = SavedModel.open(run)
    card = saved.keras_card
    model = keras.Model(saved.keras_model.input, saved.keras_model.outputs[0])  # Without any familiarity.
    training = first_windows(spread(saved.run.clips("train"), CLIPS_TO_CALIBRATE_ON), card)
    test_clips = saved.run.clips("test")
    test = first_windows(test_clips, card)
    classes = [card.labels.index(label) for label in test_clips.label]

    export = partial(to_tflite, model, bench.scratch / "model.tflite", input_shape=card.input_shape)
    in_float = export(precision="float32", examples=training[:1]).path.read_bytes()
    files = stock_int8(model, training), export(precision="int8", examples=training).path.read_bytes()
    wanted, *answers = (np.array(list(map(bare_interpreter(content), test))) for content in (in_float, *files))

    name = f"`{saved.run.settings.model.name}`"
    yield f"{name}, bytes", *(f"{len(content):,}" for content in files), f"{len(files[0]) / len(files[1]):.2f}x"
    sides = [partial(bare_interpreter(content), test[0]) for content in files]
    yield row(f"{name}, time", *(Result(taken, 0) for taken in cpu_seconds_by_turns(sides, 5 * bench.rounds)))
    differences = [np.abs(probabilities - wanted).max(axis=1).mean() for probabilities in answers]
    ratio = differences[0] / differences[1]
    yield f"{name}, difference from float", *(f"{difference:.4f}" for difference in differences), f"{ratio:.2f}x"
    changed = [np.count_nonzero(probabilities.argmax(axis=1) != wanted.argmax(axis=1)) for probabilities in answers]
    yield f"{name}, labels unlike float's, of {len(test)}", *map(str, changed), ""
    float_share, *shares = (np.mean(probabilities.argmax(axis=1) == classes) for probabilities in (wanted, *answers))
    yield f"{name}, clips right ({float_share:.1%} in float)", *(f"{share:.1%}" for share in shares), ""


def first_windows(table: Any, card: Any) -> list[np.ndarray]:
    from asc_keras.store import ClipSet

    clips = ClipSet(table, card.front_end, card.seconds)
    return [next(card.front_end.windows(frames, card.input_shape[1])) for frames in clips.features]


def stock_int8(model: Any, examples: list[np.ndarray]) -> bytes:
    """Quantise as TensorFlow's guide does, with the batch fixed to 1, and float32 inputs and outputs like ours."""
    import tensorflow as tf

    from asc_keras.models.tracing import traced

    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced(model, examples[0].shape)])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([np.ascontiguousarray(example[None])] for example in examples)
    return converter.convert()
