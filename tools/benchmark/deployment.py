"""A trained Trident A for 10 s on one core, beside librosa and the stock float16 export with its batch fixed to 1."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, Row, bare_interpreter, one_core, row, seconds_of

FILES = {"float16": {}, "int8": {"precision": "int8"}, "waveform": {"input": "waveform"}}


def rows(bench: Bench) -> Iterator[Row]:
    bench.alone(write_files)
    stock, float16, int8 = bench.race(*(partial(model_alone, name=name) for name in ("stock", "float16", "int8")))
    yield row("float16 file alone", stock, float16)
    yield row("int8 file alone", stock, int8)
    for title, path in bench.recordings().items():
        if not bench.wants(title):
            continue
        names = list(FILES) if path == bench.ten_second_clip() else ["float16"]
        plain, *ours = bench.race(plain_warm, *(partial(our_warm, name=name) for name in names), arguments=(path,))
        for name, result in zip(names, ours, strict=True):
            yield row(f"{title} to label, {name} file", plain, result)


def write_files(bench: Bench) -> float:
    """Both sides get the weights of one short run, since what the passes can fold depends on the weights."""
    import asc_keras

    overrides = {"training.epochs": 6, "training.batch_size": 16}
    run = asc_keras.run("trident_a", data=bench.data / "esc10", fold=1, out=bench.scratch / "run", overrides=overrides)
    for name, options in FILES.items():
        asc_keras.artifacts.export_model(run, file_of(bench, name), seconds=10, **options)
    ours, stock = asc_keras.load_model(run), bench.plain().trident_a(423, batch=1)
    _copy_weights(ours, stock)
    file_of(bench, "stock").write_bytes(bench.plain().stock_float16(stock))
    stock.save(bench.scratch / "stock.keras")
    return 0


def model_alone(bench: Bench, name: str) -> float:
    one_core()
    features = np.random.default_rng(0).standard_normal((256, 423, 3), np.float32)
    return seconds_of(partial(bare_interpreter(file_of(bench, name).read_bytes()), features), 200)


def plain_warm(bench: Bench, path: Path) -> float:
    one_core()
    from threadpoolctl import threadpool_limits

    predict = partial(plain_predictor(bench), path)
    predict()
    with threadpool_limits(1):
        return seconds_of(predict, 30)


def our_warm(bench: Bench, path: Path, name: str) -> float:
    one_core()
    from asc_keras import Classifier

    predict = partial(Classifier(file_of(bench, name)).predict, path)
    taken = seconds_of(predict, 30)
    answers = list(predict().probabilities.values()), plain_predictor(bench)(path)
    np.testing.assert_allclose(*answers, atol=0.1 if name == "int8" else 0.02)
    return taken


def plain_predictor(bench: Bench) -> Callable[[Path], np.ndarray]:
    """A short recording is looped, and a long one cut into clips whose answers are averaged."""
    import librosa

    model, features = bare_interpreter(file_of(bench, "stock").read_bytes()), bench.plain().features

    def predict(path: Path) -> np.ndarray:
        samples = librosa.load(path, sr=44100)[0]
        clips = np.resize(samples, (max(round(len(samples) / 441000), 1), 441000))
        return np.mean([model(features(clip)) for clip in clips], axis=0)

    return predict


def file_of(bench: Bench, name: str) -> Path:
    return bench.scratch / f"{name}.tflite"


def _copy_weights(ours: Any, stock: Any) -> None:
    """Keras numbers the stock convolutions as they were made, branch by branch. Each follows its normalisation."""
    from keras.layers import BatchNormalization, SeparableConv2D

    parts = [f"{band}_{part}" for band in ("low", "middle", "high") for part in ("stem", "block1", "block2", "block3")]
    arrays = (
        weight for name in [*parts, "head", "classes", "classes_norm"] for weight in ours.get_layer(name).get_weights()
    )
    convolutions = [layer for layer in stock.layers if isinstance(layer, SeparableConv2D)]
    norms = [layer for layer in stock.layers if isinstance(layer, BatchNormalization)]
    in_order = []
    for convolution in sorted(convolutions, key=lambda layer: (len(layer.name), layer.name)):
        source = next(layer for layer in stock.layers if layer.output is convolution.input)
        in_order += [next(norm for norm in norms if norm is source or norm.output is source.input), convolution]
    for layer in [*in_order, norms[-1]]:
        layer.set_weights([next(arrays) for _ in layer.weights])
