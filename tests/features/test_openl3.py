import shutil
import tracemalloc

import librosa
import numpy as np
import pytest
from helpers import noise, tone, write_wav

from asc_keras import InputError
from asc_keras.features import OpenL3, front_end_from

pytestmark = pytest.mark.filterwarnings("ignore:Empty filters")

DECLARED = {
    "name": "openl3_npz",
    "content": "music",
    "variant": "kapre",
    "input_type": "mel256",
    "embedding_size": 512,
    "hop_seconds": 0.1,
    "center": True,
}


def stand_in(**settings):
    return OpenL3(**settings).embedding_with(lambda spectrograms: spectrograms[:, :, :2, 0].reshape(-1, 512))


@pytest.mark.parametrize(
    ("variant", "padding", "power"), [("legacy", (982, 982), 2), ("kapre", (0, 1964), 1), ("librosa", (1024, 1024), 1)]
)
def test_each_variant_is_its_formula_in_librosa(variant, padding, power):
    window = tone(900, 1, 48000)
    mel = librosa.feature.melspectrogram(
        y=np.pad(window, padding), sr=48000, hop_length=242, n_mels=256, center=False, power=power, htk=power == 2
    )
    expected = librosa.power_to_db(mel ** (1 / power), ref=np.max)
    (ours,) = OpenL3(variant=variant, center=False).spectrograms([window])
    np.testing.assert_allclose(ours[0, ..., 0], expected, atol=1e-3)


def test_each_window_has_its_own_level_and_silence_is_0_db():
    loud = noise(48000)
    (windows,) = OpenL3(hop_seconds=1, center=False).spectrograms([np.concatenate([loud, loud / 100, 0 * loud])])
    np.testing.assert_allclose(windows[0][8:], windows[1][8:], atol=1e-3)
    assert not windows[2].any()


@pytest.mark.parametrize(
    ("samples", "center", "windows"), [(480000, True, 96), (480001, True, 97), (480000, False, 91), (9, True, 1)]
)
def test_the_number_of_windows_is_the_packages(samples, center, windows):
    front_end = stand_in(center=center)
    assert front_end.extract(noise(samples)).shape == front_end.shape_of(samples / 48000) == (windows, 512)


def test_memory_is_flat_over_a_long_file(tmp_path):
    def peak(minutes):
        path = write_wav(tmp_path / "a.wav", noise(minutes * 60 * 16000) / 9)
        tracemalloc.start()
        assert len(stand_in(hop_seconds=20).extract_file(path)[0]) == 3 * minutes + 1
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(20) < 1.1 * peak(3)


def test_the_key_has_the_weights_hash_but_not_their_place():
    assert OpenL3(weights="a", weights_hash="1").store_key() == OpenL3(weights="b", weights_hash="1").store_key()
    assert OpenL3(weights_hash="1").store_key() != OpenL3(weights_hash="2").store_key()


def test_precomputed_files_must_be_what_is_declared(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, embedding=noise(96, 512), timestamps=np.arange(96) * 0.1)
    frames, seconds = front_end_from(DECLARED).extract_file(path)
    np.testing.assert_array_equal(frames, noise(96, 512))
    assert seconds == 10
    for key, value in (("embedding_size", 6144), ("hop_seconds", 0.5)):
        with pytest.raises(InputError, match=f"a.npz: .*features.{key}"):
            front_end_from(DECLARED | {key: value}).extract_file(path)
    with pytest.raises(InputError, match="content is missing"):
        front_end_from({"name": "openl3_npz"})
    np.savez(path, embedding=np.array([[print]]), timestamps=[0])
    with pytest.raises(InputError, match="holds no finite"):
        front_end_from(DECLARED).extract_file(path)


def test_a_stretch_of_a_precomputed_file_has_the_windows_that_its_audio_would(tmp_path):
    np.savez(tmp_path / "a.npz", embedding=noise(96, 512), timestamps=np.arange(96) * 0.1)
    (stretch,) = front_end_from(DECLARED).extract_stretches(tmp_path / "a.npz", [(2, 5)])
    np.testing.assert_array_equal(stretch.frames, noise(96, 512)[20:46])


def test_the_weights_are_read_once_however_the_front_end_is_used(openl3_weights, tmp_path):
    path = shutil.copy(openl3_weights, tmp_path / "weights.h5")
    front_end = OpenL3(weights=str(path), input_type="mel128").ready()
    path.write_bytes(b"no longer weights")
    assert front_end.ready() is front_end
    assert front_end.weights_hash.encode() in front_end.network.metadata["asc_keras.embedding"]
    assert front_end.portable().network.build().get_weights()[2] == [-25]


def test_other_weights_than_the_hash_names_are_refused(openl3_weights):
    with pytest.raises(InputError, match="holds other weights"):
        OpenL3(weights=str(openl3_weights), weights_hash="0").ready()


@pytest.mark.usefixtures("empty_cache")
def test_precomputed_files_need_no_weights_and_then_have_no_network_to_export():
    assert not front_end_from(DECLARED).ready().network.is_available
    with pytest.raises(InputError, match=r"gone\.h5: is missing"):
        front_end_from(DECLARED | {"weights": "gone.h5"}).ready()
