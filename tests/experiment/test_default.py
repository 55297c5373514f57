import numpy as np
import pytest
from helpers import tone, write_wav

from asc_keras import InputError
from asc_keras.experiment.choosing import choose_experiment
from asc_keras.weights import yamnet


def chosen_for(data, **overrides):
    return choose_experiment(None, {"data": data, **overrides}, will_train=True)


def write_classes(folder, sounds, rate):
    for label, sound in sounds.items():
        for seed in range(3):
            write_wav(folder / label / f"{seed}.wav", sound(seed), rate)
    return folder


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("yamnet_weights")
def test_the_default_starts_from_yamnet(tones, caplog):
    chosen = chosen_for(tones)
    assert (chosen.folder.path.as_posix(), chosen.settings.features.sample_rate_hz) == ("runs/pretrained", 16000)
    assert caplog.text == ""


@pytest.mark.usefixtures("empty_cache")
def test_without_the_weights_it_says_so_and_trains_from_scratch(tones, monkeypatch, caplog):
    monkeypatch.delenv("ASC_KERAS_WEIGHTS", raising=False)
    chosen = chosen_for(tones)
    assert (chosen.folder.path.as_posix(), chosen.settings.model.name) == ("runs/small_data", "compact_cnn")
    assert "using small_data in place of pretrained: YAMNet's weights cannot be fetched" in caplog.text
    with pytest.raises(InputError, match="ASC_KERAS_WEIGHTS"):
        yamnet.locate()


@pytest.mark.usefixtures("yamnet_weights")
def test_sound_above_yamnets_band_is_trained_from_scratch_but_rumble_is_not(tmp_path, caplog):
    def whistle(hz):
        return lambda seed: 0.3 * np.sin(2 * np.pi * (hz + seed) * np.arange(44100) / 44100)

    assert (
        chosen_for(write_classes(tmp_path / "high", {"a": whistle(12e3), "b": whistle(16e3)}, 44100)).recipe_name
        == "small_data"
    )
    assert "hears nothing" in caplog.text
    rumbling = {"a": lambda seed: tone(30, seed=seed), "b": lambda seed: tone(50, seed=seed)}  # Over quiet noise.
    assert chosen_for(write_classes(tmp_path / "low", rumbling, 16000)).recipe_name == "pretrained"
