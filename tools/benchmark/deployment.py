"""Trident A on a whole 10 s clip and one core, beside the stock float16 export with its batch fixed to 1."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, Row, one_core, row, seconds_of

FILES = {"float16": {}, "int8": {"precision": "int8"}, "waveform": {"input": "waveform"}}
PLAIN_COMMAND = """
import runpy, sys, librosa
from ai_edge_litert.interpreter import Interpreter
model = Interpreter(sys.argv[2], num_threads=1)
model.allocate_tensors()
features = runpy.run_path(sys.argv[1])["features"](librosa.load(sys.argv[3], sr=44100)[0])
model.set_tensor(model.get_input_details()[0]["index"], features[None])
model.invoke()
print(model.get_tensor(model.get_output_details()[0]["index"]).argmax())
"""


def rows(bench: Bench) -> Iterator[Row]:
    bench.alone(write_files)
    stock, float16, int8 = bench.race(*(partial(model_alone, name=name) for name in ("stock", "float16", "int8")))
    yield row("float16 file alone", stock, float16)
    yield row("int8 file alone", stock, int8)
    plain, *ours = bench.race(plain_warm, *(partial(our_warm, name=name) for name in FILES))
    for name, result in zip(FILES, ours, strict=True):
        yield row(f"WAV to label, warm, {name} file", plain, result)
    yield row("WAV to label, from a cold process", *bench.race(plain_cold, our_cold))


def write_files(bench: Bench) -> float:
    """Both sides get the weights of one short run, since what the passes can fold depends on the weights."""
    import asc_keras

    overrides = {"training.epochs": 6, "training.batch_size": 16}
    run = asc_keras.run("trident_a", data=bench.data / "esc10", fold=1, overrides=overrides)
    for name, options in FILES.items():
        asc_keras.experiment.export_model(run, _file(bench, name), seconds=10, **options)
    ours, stock = asc_keras.load_model(run), bench.plain().trident_a(423, batch=1)
    _copy_weights(ours, stock)
    _file(bench, "stock").write_bytes(bench.plain().stock_float16(stock))
    import librosa

    features = bench.plain().features(librosa.load(bench.ten_second_clip(), sr=44100)[0])
    answer = asc_keras.Classifier(_file(bench, "float16")).predict(bench.ten_second_clip()).probabilities
    np.testing.assert_allclose(list(answer.values()), _bare(_file(bench, "stock"))(features), atol=0.01)
    return 0


def model_alone(bench: Bench, name: str) -> float:
    one_core()
    features = np.random.default_rng(0).standard_normal((256, 423, 3), np.float32)
    return seconds_of(partial(_bare(_file(bench, name)), features), 200)


def plain_warm(bench: Bench) -> float:
    one_core()
    import librosa
    from threadpoolctl import threadpool_limits

    model, features = _bare(_file(bench, "stock")), bench.plain().features
    with threadpool_limits(1):
        return seconds_of(lambda: model(features(librosa.load(bench.ten_second_clip(), sr=44100)[0])).argmax(), 100)


def our_warm(bench: Bench, name: str) -> float:
    one_core()
    from asc_keras import Classifier

    return seconds_of(partial(Classifier(_file(bench, name)).predict, bench.ten_second_clip()), 100)


def plain_cold(bench: Bench) -> float:
    return _cold("-c", PLAIN_COMMAND, bench.plain_path, _file(bench, "stock"), bench.ten_second_clip())


def our_cold(bench: Bench) -> float:
    return _cold("-m", "asc_keras", "predict", _file(bench, "float16"), bench.ten_second_clip())


def _cold(*arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return seconds_of(partial(subprocess.run, command, capture_output=True, check=True), 3)


def _file(bench: Bench, name: str) -> Path:
    return bench.scratch / f"{name}.tflite"


def _bare(path: Path) -> Callable[[np.ndarray], np.ndarray]:
    from ai_edge_litert.interpreter import Interpreter

    model = Interpreter(str(path), num_threads=1)
    model.allocate_tensors()
    source, target = model.get_input_details()[0]["index"], model.get_output_details()[0]["index"]

    def run(features: np.ndarray) -> np.ndarray:
        model.set_tensor(source, features[None])
        model.invoke()
        return model.get_tensor(target)[0]

    return run


def _copy_weights(ours: Any, stock: Any) -> None:
    """Keras numbers the stock convolutions as they were made, branch by branch. Each follows its normalisation."""
    from keras.layers import BatchNormalization, SeparableConv2D

    parts = [f"{band}_{part}" for band in ("low", "middle", "high") for part in ("stem", "block1", "block2", "block3")]
    arrays = (
        each for name in [*parts, "head", "classes", "classes_norm"] for each in ours.get_layer(name).get_weights()
    )
    convolutions = [each for each in stock.layers if isinstance(each, SeparableConv2D)]
    norms = [each for each in stock.layers if isinstance(each, BatchNormalization)]
    in_order = []
    for convolution in sorted(convolutions, key=lambda each: (len(each.name), each.name)):
        source = next(each for each in stock.layers if each.output is convolution.input)
        in_order += [next(each for each in norms if each is source or each.output is source.input), convolution]
    for layer in [*in_order, norms[-1]]:
        layer.set_weights([next(arrays) for _ in layer.weights])
