"""Training, beside Keras' own layers in `fit`, and beside PyTorch. The first epoch, which traces, is left out."""

import importlib.util
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, Result, Row, row
from networks import built, use_stock_layers


@dataclass(frozen=True)
class Case:
    experiment: str
    seconds: int
    batch: int
    steps: int
    classes: int = 10

    def __str__(self) -> str:
        return f"`{self.experiment}`, {self.seconds} s, batch {self.batch}, {self.classes} classes"


CASES = [
    Case("trident_a", 10, 16, 6),
    Case("trident_a", 10, 64, 2),
    Case("trident_a", 1, 1, 60, classes=3),
    Case("cp_mobile", 1, 256, 3),
    Case("cp_mobile", 1, 16, 25, classes=50),
    Case("trident_b", 10, 16, 4),
    Case("small_data", 5, 32, 20),
    Case("bc_resnet", 1, 32, 4),
    Case("tf_sepnet", 1, 32, 4),
    Case("cbam_log_mel", 5, 20, 4),
    Case("dcase2021_baseline", 10, 16, 4),
]
EPOCHS = 3


def rows(bench: Bench) -> Iterator[Row]:
    for case in CASES:
        yield from _rows_of(bench, case)


def _rows_of(bench: Bench, case: Case) -> Iterator[Row]:
    def speed(result: Result) -> str:
        return f"{case.batch / result.seconds:,.0f} clips/s, {result.peak_gb:.1f} GB"

    if not bench.wants(str(case)):
        return
    has_peer = case.experiment in ("trident_a", "cp_mobile") and importlib.util.find_spec("torch") is not None
    folder = bench.class_folders(case.batch * case.steps, case.seconds, case.classes)
    plain, ours, *peer = bench.race(plain_fit, our_run, *[pytorch] * has_peer, arguments=(case, folder))
    yield row(f"`run` {case}", plain, ours, speed)
    if peer:
        yield row("The same, with PyTorch as the plain side", peer[0], ours, speed)
    if case == CASES[0]:
        yield row("The same model in your own `fit`", plain, *bench.race(our_fit, arguments=(case,)), speed)


def plain_fit(bench: Bench, case: Case, folder: Path) -> float:
    use_stock_layers()
    model, shape = built(case.experiment, case.seconds, case.classes, cropped=True)
    example = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    weights = {weight.path: weight.numpy() for weight in model.weights}
    np.savez(bench.scratch / "peer.npz", name=model.name, example=example, answer=model(example), **weights)
    return _fit(bench.plain().trident_a(classes=case.classes) if case.experiment == "trident_a" else model, shape, case)


def our_fit(bench: Bench, case: Case) -> float:
    return _fit(*built(case.experiment, case.seconds, case.classes, cropped=True), case)


def our_run(bench: Bench, case: Case, folder: Path) -> float:
    import pandas as pd

    import asc_keras
    from asc_keras.experiment import finish

    finish.export_and_score = lambda *_: None  # Exports are timed elsewhere.
    overrides = {"training.epochs": EPOCHS, "training.batch_size": case.batch, "budget": "none"}
    run = asc_keras.run(case.experiment, data=folder, final=True, overrides=overrides)
    return pd.read_csv(run.history).seconds[1:].mean() / case.steps


def pytorch(bench: Bench, case: Case, folder: Path) -> float:
    from pytorch_peer import seconds_per_step

    saved = np.load(bench.scratch / "peer.npz")
    return seconds_per_step(str(saved["name"]), saved, case.batch, (EPOCHS - 1) * case.steps)


def _fit(model: Any, shape: tuple[int, ...], case: Case) -> float:
    import keras

    from asc_keras.config import load_experiment

    clips, ends = case.batch * case.steps, []
    features = np.random.default_rng(0).standard_normal((clips, *shape), np.float32)
    targets = np.eye(case.classes, dtype=np.float32)[np.arange(clips) % case.classes]
    name = load_experiment(case.experiment).training.optimizer.name
    model.compile(keras.optimizers.SGD(0.01, momentum=0.9) if name == "sgd" else name, "categorical_crossentropy")
    clock = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: ends.append(time.perf_counter()))
    model.fit(features, targets, batch_size=case.batch, epochs=EPOCHS, callbacks=[clock], verbose=0)
    # By the median step, since `fit` on arrays sometimes idles for seconds as an epoch begins.
    return np.median(np.diff(ends[case.steps - 1 :]))
