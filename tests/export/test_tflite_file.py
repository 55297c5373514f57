import logging
import random
import re
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from helpers import as_if_trained, noise

from asc_keras import CheckFailed, Classifier, InputError, models, tflite
from asc_keras.complexity import measure
from asc_keras.export import forward_function, to_tflite
from asc_keras.export.verification import verify
from asc_keras.features import LogMel
from asc_keras.runtime.card import ENTRY, ModelCard

SMALL_LOG_MEL = LogMel(sample_rate_hz=8000, fft_samples=256, hop_samples=256, bands=16, deltas=False)


def run_bare(path, x):
    interpreter = Interpreter(str(path))
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def dense(*shape):
    return keras.Sequential([keras.Input(shape), keras.layers.Flatten(), keras.layers.Dense(2, "softmax")])


@pytest.mark.parametrize("build", [models.trident_resnet_a, models.trident_resnet_b])
def test_a_float16_file_runs_in_a_bare_interpreter_and_describes_itself(build, tmp_path):
    model, x = as_if_trained(build()), noise(1, 256, 423, 3, seed=5)
    path = to_tflite(model, tmp_path / "a.tflite", "float16", (256, 423, 3), labels=list("abcdefghij")).path
    np.testing.assert_allclose(run_bare(path, x), model(x), atol=0.01)
    assert path.stat().st_size < 2.4 * model.count_params()
    assert Classifier(path).labels == tuple("abcdefghij")


def test_a_file_that_differs_from_its_model_is_not_written(tmp_path):
    model, path = dense(20), tmp_path / "a.tflite"
    model.set_weights([np.float32([[4001, 0], [-4000, 0]] * 10), np.zeros(2)])  # float16 has no 4001.
    path.write_text("earlier")
    with pytest.raises(CheckFailed, match=r"a\.tflite: not written"):
        to_tflite(model, path, examples=np.ones((1, 20)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
    assert to_tflite(model, path, "float32", examples=np.ones((1, 20))).largest_difference < 1e-5


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((256, 4, 3), {"labels": ["one"]}, "one distinct label"),
        ((40, 4, 1), {"labels": ["a", "b"]}, "the front end gives .256"),
        ((4,), {"precision": "half"}, "`precision` is half"),
        ((4,), {"input_shape": (5,)}, "cannot take an input of"),
    ],
)
def test_arguments_that_do_not_fit_the_model_are_refused(tmp_path, shape, options, message):
    with pytest.raises(InputError, match=message):
        to_tflite(dense(*shape), tmp_path / "a.tflite", **options)


def test_a_file_without_labels_says_how_to_get_them(tmp_path):
    with pytest.raises(InputError, match=r"a\.tflite: holds no labels"):
        Classifier(to_tflite(dense(4), tmp_path / "a.tflite").path)


def with_familiarity(shape, order=1):
    inputs = keras.Input(shape)
    embedding = keras.layers.GlobalAveragePooling2D()(keras.layers.Conv2D(30, 3, activation="relu")(inputs))
    probabilities = keras.layers.Dense(3, "softmax", name="z")(embedding)
    familiarity = -keras.ops.sum(keras.ops.square(embedding - 1), axis=-1, keepdims=True)
    return keras.Model(inputs, [probabilities, familiarity][::order])


@pytest.mark.parametrize(
    ("precision", "form"),
    [("float32", "features"), ("float16", "waveform"), ("int8", "features"), ("int8", "waveform")],
)
def test_a_card_is_written_as_it_is_and_familiarity_stays_second(precision, form, tmp_path):
    card = ModelCard(("a", "b", "c"), SMALL_LOG_MEL, 1, form)
    model, sounds = with_familiarity(card.input_shape), noise(4, 8000) / 10
    features = np.stack([SMALL_LOG_MEL.finish(SMALL_LOG_MEL.extract(sound)) for sound in sounds])
    examples = sounds if form == "waveform" else features
    content = to_tflite(model, tmp_path / "a.tflite", precision, card=card, examples=examples).path.read_bytes()
    assert tflite.metadata(content, ENTRY) == card.to_bytes()
    names = [output["name"] for output in Interpreter(model_content=content).get_output_details()]
    assert names == ["probabilities", "familiarity"]
    for got, wanted in zip(tflite.Interpreter(content).run([examples[:1]]), model(features[:1]), strict=True):
        np.testing.assert_allclose(got, wanted, atol=0.03, rtol=0.03)


def test_the_forward_function_gives_familiarity_too():
    model, x = with_familiarity((5, 5, 1)), noise(1, 5, 5, 1)
    for got, wanted in zip(forward_function(model, (5, 5, 1))(x[0]), model(x), strict=True):
        np.testing.assert_allclose(got, wanted[0], rtol=1e-5)


def test_a_card_that_does_not_fit_is_refused(tmp_path):
    card, path = ModelCard(("a", "b", "c"), SMALL_LOG_MEL, 1), tmp_path / "a.tflite"
    with pytest.raises(InputError, match=r"has outputs of \(1,\) and \(3,\)"):
        to_tflite(with_familiarity(card.input_shape, order=-1), path, card=card)
    with pytest.raises(InputError, match="one distinct label"):
        to_tflite(dense(*card.input_shape), path, card=card)
    with pytest.raises(InputError, match="leave those out"):
        to_tflite(dense(*card.input_shape), path, card=card, seconds=2)


@pytest.mark.parametrize(
    ("errors", "is_healthy"),
    [
        ([0.031] + [0.002] * 514, True),  # CP-Mobile with its makers' weights, on real clips.
        ([0.1] + [0.002] * 15, True),
        ([0.031, 0, 0], True),
        ([0.04] * 3 + [0] * 13, False),
        ([0.3] + [0] * 514, False),
        ([np.nan] + [0] * 514, False),
        ([0.04], False),
    ],
)
def test_the_float16_check_allows_an_outlying_clip_but_no_broken_file(errors, is_healthy):
    x = tflite.Tensor((1, 1))
    identity = tflite.serialize(tflite.Graph([x], [x], []))
    examples, expected = [[np.zeros((1, 1))]] * len(errors), [[np.full((1, 1), error)] for error in errors]
    if is_healthy:
        assert verify(identity, examples, expected, "float16") == errors[0]
    else:
        with pytest.raises(CheckFailed, match="differ from the Keras model's"):
            verify(identity, examples, expected, "float16")


@pytest.mark.parametrize("form", ["features", "waveform"])
def test_the_runtime_version_ends_in_a_nul_and_the_weights_are_aligned(form, tmp_path):
    card = ModelCard(("a", "b"), SMALL_LOG_MEL, 1, form)
    content = to_tflite(dense(*card.input_shape), tmp_path / "a.tflite", card=card).path.read_bytes()
    assert re.fullmatch(rb"\d+\.\d+\.\d+\0", tflite.metadata(content, "min_runtime_version"))
    start = np.frombuffer(content, np.uint8).ctypes.data
    constants = [tensor.values for tensor in tflite.parse(content).tensors() if tensor.values is not None]
    assert {(values.ctypes.data - start) % 16 for values in constants} == {0}


def test_exporting_and_measuring_leave_the_process_as_it_was(tmp_path, monkeypatch, capsys, recwarn):
    def random_state():
        return random.getstate(), np.random.get_state()[1].tobytes()  # noqa: NPY002

    model = keras.Sequential([keras.Input((4,)), keras.layers.Dropout(0.5), keras.layers.Dense(2)])
    before = random_state()
    monkeypatch.setattr(logging.root, "handlers", [])  # absl adds a handler when it logs and finds none.
    measure(model)
    to_tflite(model, tmp_path / "a.tflite", "int8", examples=noise(2, 4))
    assert (random_state(), logging.root.handlers, tuple(capsys.readouterr())) == (before, [], ("", ""))
    assert not [warning for warning in recwarn if warning.category is not DeprecationWarning]


def test_the_converter_logs_nothing_to_the_applications_handlers(tmp_path, caplog):
    with caplog.at_level(logging.INFO):
        to_tflite(dense(4), tmp_path / "a.tflite")
    assert caplog.messages == []


def test_threads_may_export_and_measure_one_model(tmp_path):
    stack = [keras.layers.Dense(8, dtype="mixed_bfloat16") for _ in range(6)]
    model = keras.Sequential([keras.Input((4,)), *stack])

    def job(number):
        return measure(model).macs, to_tflite(model, tmp_path / f"{number}.tflite").path.read_bytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(job, range(4))) == {job(4)}
    assert {layer.dtype_policy.name for layer in stack} == {"mixed_bfloat16"}
