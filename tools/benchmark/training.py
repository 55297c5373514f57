"""Training Trident A on 5 s crops. The first epoch, which traces the graph, is left out on both sides."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, Result, Row, row

CLIPS, EPOCHS = 192, 3


def rows(bench: Bench) -> Iterator[Row]:
    def speed(result: Result) -> str:
        return f"{CLIPS / result.seconds:.0f} clips/s, {result.peak_gb:.1f} GB"

    folder = bench.class_folders(CLIPS)
    for batch in (16, 64):
        plain, ours, own = bench.race(plain_fit, our_run, our_model_in_fit, arguments=(folder, batch))
        yield row(f"Training through `run`, batch {batch}", plain, ours, speed)
        yield row(f"`trident_resnet_a()` in your own `fit`, batch {batch}", plain, own, speed)


def plain_fit(bench: Bench, folder: Path, batch: int) -> float:
    return _fit(bench.plain().trident_a, batch)


def our_model_in_fit(bench: Bench, folder: Path, batch: int) -> float:
    from asc_keras.models import trident_resnet_a

    return _fit(trident_resnet_a, batch)


def our_run(bench: Bench, folder: Path, batch: int) -> float:
    import pandas as pd

    import asc_keras

    overrides = {"training.epochs": EPOCHS, "training.batch_size": batch}
    run = asc_keras.run("trident_a", data=folder, final=True, overrides=overrides)
    return pd.read_csv(run.history).seconds[1:].mean()


def _fit(build: Callable[[], Any], batch: int) -> float:
    import keras

    features = np.random.default_rng(0).standard_normal((CLIPS, 256, 211, 3), np.float32)
    targets = np.eye(10, dtype=np.float32)[np.arange(CLIPS) % 10]
    model, ends = build(), []
    model.compile(keras.optimizers.SGD(0.1, momentum=0.9), keras.losses.CategoricalFocalCrossentropy())
    clock = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: ends.append(time.perf_counter()))
    model.fit(features, targets, batch_size=batch, epochs=EPOCHS, callbacks=[clock], verbose=0)
    # By the median step, since `fit` on arrays sometimes idles for seconds as an epoch begins.
    steps = CLIPS // batch
    return steps * np.median(np.diff(ends[steps - 1 :]))
