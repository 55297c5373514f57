import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from helpers import as_if_trained, noise

from asc_keras import CheckFailed, Classifier, InputError, models
from asc_keras.export import to_tflite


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
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
    assert to_tflite(model, path, "float32", examples=np.ones((1, 20))).largest_difference < 1e-5


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((256, 4, 3), {"labels": ["one"]}, "one distinct label"),
        ((40, 4, 1), {"labels": ["a", "b"]}, "the front end gives .256"),
        ((4,), {"precision": "half"}, "precision is half"),
        ((4,), {"input_shape": (5,)}, "cannot take an input of"),
    ],
)
def test_arguments_that_do_not_fit_the_model_are_refused(tmp_path, shape, options, message):
    with pytest.raises(InputError, match=message):
        to_tflite(dense(*shape), tmp_path / "a.tflite", **options)


def test_a_file_without_labels_says_how_to_get_them(tmp_path):
    with pytest.raises(InputError, match=r"a\.tflite: holds no labels"):
        Classifier(to_tflite(dense(4), tmp_path / "a.tflite").path)
