import zipfile

import keras
import numpy as np
import pytest
from helpers import as_if_trained, noise, tone

import asc_keras
from asc_keras import Classifier, InputError, audio, models, tflite
from asc_keras.complexity import measure
from asc_keras.export import to_tflite, waveform
from asc_keras.features import LogMel, OpenL3
from asc_keras.runtime import ModelCard
from asc_keras.training import settle_statistics

SCENES = (
    "airport bus metro metro_station park public_square shopping_mall street_pedestrian street_traffic tram".split()
)


@pytest.fixture(scope="module")
def trident_a():
    keras.utils.set_random_seed(0)
    model = as_if_trained(models.trident_resnet_a())
    settle_statistics(model, [np.stack([asc_keras.features.log_mel_deltas(tone(hz, 1, 44100)) for hz in (200, 3000)])])
    return model


@pytest.mark.parametrize("build", [models.trident_resnet_a, models.trident_resnet_b])
def test_the_whole_file_fits_in_128_kb_and_one_partition(build, tmp_path):
    card = ModelCard(tuple(SCENES), LogMel(), 10.0, run_id="f" * 32, bandwidth_hz=22050)
    path = to_tflite(as_if_trained(build()), tmp_path / "a.tflite", card=card).path
    assert path.stat().st_size <= 131072
    assert tflite.Interpreter(path.read_bytes()).partitions == 1


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"window": "hamming", "window_samples": 1764, "hop_samples": 882, "power": 1, "bands": 40, "deltas": False},
        {"mel_scale": "slaney", "mel_norm": "slaney", "padding": "constant", "fmin_hz": 50, "scaling": "fixed"},
        {"sample_rate_hz": 16000, "fft_samples": 256, "hop_samples": 300, "bands": 20, "scaling": "peak"},
    ],
)
def test_the_front_end_in_a_file_is_the_numpy_one(settings):
    spec = LogMel(**settings)
    sound, features = tone(440, 1, spec.sample_rate_hz), tflite.Tensor((1, *spec.input_shape(1)))
    graph = tflite.Graph([features], [features], [], metadata={"min_runtime_version": b"1"})
    waveform.put_in_front(graph, spec, len(sound))
    interpreter = tflite.Interpreter(tflite.serialize(graph))
    np.testing.assert_allclose(interpreter(sound), spec.finish(spec.extract(sound)), atol=1e-3)
    assert interpreter.partitions == 1


def test_a_waveform_file_agrees_on_real_quiet_silent_and_short_clips(trident_a, real_data, tmp_path):
    plain, whole = (
        to_tflite(trident_a, tmp_path / f"{form}.tflite", labels=SCENES, seconds=5, input=form).path
        for form in ("features", "waveform")
    )
    assert whole.stat().st_size - plain.stat().st_size <= 32000
    assert measure(whole).bytes == measure(plain).bytes
    assert zipfile.ZipFile(whole).read("labels.txt").decode().splitlines() == SCENES
    graph = tflite.parse(whole.read_bytes())
    assert {tensor.dtype.name for tensor in graph.tensors()} == {"float32", "float16", "int32"}
    assert (graph.inputs[0].shape, graph.called, graph.metadata["TFLITE_METADATA"][4:8]) == ((1, 220500), [], b"M001")
    classifiers = Classifier(plain), Classifier(whole)
    for path in (real_data / "tau_clips").glob("*.wav"):
        for gain in (1, 1e-4, 0):
            sound = audio.load(path, 44100) * gain
            one, other = (list(classifier.predict(sound, 44100).probabilities.values()) for classifier in classifiers)
            np.testing.assert_allclose(one, other, atol=1e-3)


def test_an_embedding_front_end_does_not_go_into_a_file(trident_a, tmp_path):
    with pytest.raises(InputError, match="only the log_mel"):
        to_tflite(trident_a, tmp_path / "a.tflite", labels=SCENES, front_end=OpenL3(), input="waveform")


def test_int8_runs_every_full_convolution_in_int8_in_one_partition_and_stays_close(trident_a, tmp_path):
    examples = [asc_keras.features.log_mel_deltas(tone(hz, 1, 44100, seed=hz)) for hz in range(200, 5000, 400)]
    path = to_tflite(
        trident_a, tmp_path / "a.tflite", "int8", labels=SCENES, seconds=1, examples=examples[::3] + examples[-1:]
    ).path
    interpreter, graph = tflite.Interpreter(path.read_bytes()), tflite.parse(path.read_bytes())
    assert {op.inputs[0].dtype.name for op in graph.operators if op.kind == "CONV_2D"} == {"int8"}
    assert (interpreter.partitions, measure(path).precision) == (1, "int8")
    unseen = np.stack(examples[1::3])
    assert np.abs([interpreter(example) for example in unseen] - trident_a(unseen)).mean() < 0.01
    with pytest.raises(InputError, match="calibrated on training clips"):
        to_tflite(trident_a, path, "int8", seconds=1)


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = keras.layers.Dense(30)

    def call(self, x):
        return self.dense(keras.ops.tanh(x))


def two_in_two_out():
    inputs = {"b": keras.Input((6,), name="b"), "a": keras.Input((3,), dtype="int32", name="a")}
    words = keras.layers.Flatten()(keras.layers.Embedding(9, 4)(inputs["a"]))
    return keras.Model(inputs, [keras.layers.Dense(7)(inputs["b"]), keras.layers.Dense(5)(words)])


def chain(*layers):
    return keras.Sequential([keras.Input((8, 6)), *layers, keras.layers.Dense(3)])


@pytest.mark.parametrize("precision", ["float16", "int8"])
@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (lambda: chain(keras.layers.GRU(9)), (8, 6)),
        (lambda: chain(keras.layers.Conv1D(9, 3, activation="gelu", dtype="mixed_bfloat16")), (8, 6)),
        (
            lambda: chain(keras.layers.GaussianNoise(1), keras.layers.LayerNormalization(), keras.layers.Flatten()),
            (8, 6),
        ),
        (lambda: models.cbam_resnet18(filters=(16, 32)), (20, 24, 1)),
        (models.dcase2020_baseline, (512, 6, 1)),
        (Subclassed, (6,)),
        (two_in_two_out, None),
    ],
)
def test_any_keras_model_is_exported_and_measured(build, shape, precision, tmp_path):
    model = build()
    examples = noise(8, *shape) if shape else [[[1, 8, n], noise(6, seed=n)] for n in range(8)]
    if not model.built:
        model(examples)
    export = to_tflite(model, tmp_path / "a.tflite", precision, shape, examples=examples)
    assert export.largest_difference < (0.005 if precision == "float16" else 0.06)
    assert measure(model, input_shape=shape).parameters == model.count_params()
    assert measure(export.path).parameters > 0


def test_an_operation_that_tflite_lacks_is_named(tmp_path):
    model = keras.Sequential([keras.Input((3, 3)), keras.layers.Lambda(keras.ops.inv, output_shape=(3, 3))])
    with pytest.raises(InputError, match="no built-in operator for MatrixInverse"):
        to_tflite(model, tmp_path / "a.tflite")
