import pytest

import asc_keras
from asc_keras import InputError
from asc_keras.config import load_plugin
from asc_keras.features import front_end_from

FRONT_END = """
from asc_keras.features import FRONT_ENDS, LogMel

@FRONT_ENDS.register("louder")
class Louder(LogMel):
    def bank(self):
        return super().bank() * 2
"""

MODELS = """
import keras
from asc_keras.models import MODELS

def ending(inputs, x, num_classes, activation="softmax"):
    return keras.Model(inputs, keras.layers.Dense(num_classes, activation)(x))

@MODELS.register("with_lambda")
def with_lambda(input_shape, num_classes):
    x = keras.Input(input_shape)
    return ending(x, keras.layers.GlobalAveragePooling2D()(keras.layers.Lambda(lambda x: x + 1)(x)), num_classes)

@MODELS.register("flat")
def flat(input_shape, num_classes):
    x = keras.Input(input_shape)
    return ending(x, keras.layers.Flatten()(x), num_classes)

@MODELS.register("logits")
def logits(input_shape, num_classes):
    x = keras.Input(input_shape)
    return ending(x, keras.layers.GlobalAveragePooling2D()(x), num_classes, None)
"""


def test_a_front_ends_key_follows_the_code_that_was_loaded(tmp_path):
    def key():
        return front_end_from({"name": "louder"}).store_key()

    (path := tmp_path / "mine.py").write_text(FRONT_END)
    load_plugin(path)
    path.write_text(FRONT_END.replace("* 2", "* 1000"))
    assert "* 2" in key()
    load_plugin(path)
    assert "* 1000" in key()


@pytest.mark.parametrize(
    ("name", "message"),
    [("with_lambda", "would not survive saving"), ("flat", "crop_fraction: 1"), ("logits", "softmax")],
)
def test_a_model_that_would_fail_later_is_refused_before_training(quick_yaml, tones, tmp_path, name, message):
    (tmp_path / "models.py").write_text(MODELS)
    load_plugin(tmp_path / "models.py")
    with pytest.raises(InputError, match=message):
        asc_keras.run(quick_yaml, data=tones, out=tmp_path / "run", overrides={"model": name})
    assert not (tmp_path / "run/history.csv").exists()
