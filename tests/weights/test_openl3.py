import gzip
import os
import shutil

import numpy as np
import pytest
from helpers import noise, write_openl3_weights

from asc_keras import InputError, models
from asc_keras.models.inference import folded_chain
from asc_keras.weights import openl3
from asc_keras.weights.places import download_folder


def test_weights_load_as_keras_own_legacy_reader_loads_them(openl3_weights):
    ours, theirs = models.openl3_audio(weights=openl3_weights), models.openl3_audio(weights=None)
    theirs.load_weights(openl3_weights)
    assert ours.count_params() == 4689860
    for one, other in zip(ours.get_weights(), theirs.get_weights(), strict=True):
        np.testing.assert_array_equal(one, other)


def test_the_hash_follows_the_values_not_the_packaging(openl3_weights, tmp_path):
    old = write_openl3_weights(tmp_path / "old.h5", with_spectrogram_layer=True)
    (tmp_path / "old.h5.gz").write_bytes(gzip.compress(old.read_bytes(), 0))
    other = write_openl3_weights(tmp_path / "other.h5", seed=1)
    hashes = [openl3.read("mel256", "env", path).hash for path in (openl3_weights, tmp_path / "old.h5.gz", other)]
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.usefixtures("empty_cache")
def test_missing_weights_give_their_url_never_random_ones():
    with pytest.raises(InputError, match=r"download openl3_mel256_env.*https://.*mel256_env-v0_4_0\.h5\.gz"):
        models.openl3_audio()


@pytest.mark.usefixtures("empty_cache")
def test_the_users_folder_of_weights_is_looked_in_first(tmp_path, monkeypatch):
    name = "openl3_audio_mel256_env-v0_4_0.h5.gz"
    monkeypatch.setenv("ASC_KERAS_WEIGHTS", str(tmp_path))
    assert openl3.locate("mel256", "env") == download_folder() / name
    (tmp_path / name).touch()
    assert openl3.locate("mel256", "env") == tmp_path / name


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("openl3_audio_mel256_music.h5", "holds the mel256_music weights"),
        ("openl3_audio_mel256_env.h5.gz", "before OpenL3 was retrained"),
        ("not-really.h5.gz", "not a whole file"),
    ],
)
def test_the_wrong_file_is_refused(openl3_weights, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        openl3.read("mel256", "env", shutil.copy(openl3_weights, tmp_path / name))


@pytest.mark.parametrize(("dtype", "least_cosine"), [("float32", 0.999999), ("bfloat16", 0.9999)])
def test_the_folded_network_equals_the_model_and_both_sizes_agree(openl3_weights, dtype, least_cosine):
    x = noise(1, 128, 199, 1) * 10 - 30
    small = models.openl3_audio("mel128", weights=openl3_weights)(x).numpy()[0]
    large = folded_chain(models.openl3_audio("mel128", embedding_size=6144, weights=openl3_weights), dtype)(x)
    pooled = large.reshape(12, 512).max(axis=0)
    assert pooled @ small / np.linalg.norm(pooled) / np.linalg.norm(small) > least_cosine


@pytest.mark.skipif("ASC_KERAS_OPENL3_MUSIC" not in os.environ, reason="ASC_KERAS_OPENL3_MUSIC is unset")
def test_the_official_weights_give_the_known_answer():
    model = models.openl3_audio("mel256", "music", 6144, weights=os.environ["ASC_KERAS_OPENL3_MUSIC"])
    embedding = model(np.full((1, 256, 199, 1), -80, np.float32)).numpy()[0]
    np.testing.assert_allclose(embedding[:6], [2.43084, 1.11495, 1.81926, 0.05607, 2.30650, 1.34821], atol=1e-3)
    means = embedding.reshape(4, 3, 512)[:, 0].mean(axis=1)
    np.testing.assert_allclose(means, [1.34278, 0.34481, 0.34481, 0.85091], atol=1e-3)
