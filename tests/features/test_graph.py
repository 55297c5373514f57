import numpy as np
import pytest
from helpers import noise
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import InputError, tflite
from asc_keras.config import load_experiment
from asc_keras.experiment.data import front_end_of
from asc_keras.features import LogMel
from asc_keras.features.graph import GraphBuilder


def extraction_file(spec, samples):
    builder, sound = GraphBuilder(), tflite.Tensor((samples,))
    return tflite.serialize(builder.graph(sound, spec.extract_in_graph(builder, sound)))


@st.composite
def specs(draw):
    fft_samples = 2 ** draw(st.integers(4, 13))
    return LogMel(
        sample_rate_hz=16000,
        fft_samples=fft_samples,
        window_samples=draw(st.none() | st.integers(1, fft_samples)),
        hop_samples=draw(st.integers(fft_samples // 12, 2 * fft_samples)),
        window=draw(st.sampled_from(["hann", "hamming", "symmetric_hann"])),
        padding=draw(st.sampled_from(["reflect", "constant"])),
        pre_emphasis=draw(st.sampled_from([0, 0.97])),
        power=draw(st.sampled_from([1, 2])),
        bands=draw(st.integers(1, 300)),
        fmin_hz=draw(st.sampled_from([0, 125, 333])),
        fmax_hz=draw(st.sampled_from([None, 500, 7500])),
        mel_scale=draw(st.sampled_from(["htk", "slaney"])),
        mel_norm=draw(st.sampled_from(["none", "slaney"])),
        triangles=draw(st.sampled_from(["hz", "mel"])),
    )


@given(specs(), st.integers(2, 3000))
def test_any_settings_give_numpys_frames_in_one_partition(spec, extra_samples):
    sound = noise(spec.fft_samples // 2 + extra_samples) / 4
    interpreter = tflite.Interpreter(extraction_file(spec, len(sound)))
    assert interpreter.partitions == 1
    expected = np.exp(spec.extract(sound))
    (frames,) = interpreter.run([sound])
    np.testing.assert_allclose(np.exp(frames), expected, rtol=1e-3, atol=1e-6 * expected.max())


@pytest.mark.parametrize("experiment", ["trident_a", "pretrained", "cp_mobile_2023", "tf_sepnet", "dcase2021_baseline"])
def test_bundled_front_ends_fit_in_32_kb_and_agree_at_every_level(experiment):
    spec = front_end_of(load_experiment(experiment))
    sound = noise(spec.sample_rate_hz // 2) / 4
    content = extraction_file(spec, len(sound))
    assert len(content) < 30000  # The rest is for `finish` and the metadata.
    interpreter = tflite.Interpreter(content)
    for gain in (100, 1, 1e-4, 1e-20, 0):  # At 1e-20, the squares are too small for a normal float32.
        np.testing.assert_allclose(interpreter.run([sound * gain])[0], spec.extract(sound * gain), atol=5e-3)


def test_a_frame_hears_nothing_from_beyond_its_window():
    spec = LogMel(window_samples=1765, hop_samples=882, power=1, bands=40, log_offset=1e-16)
    sound = noise(8820)
    sound[: 4 * 882 + 885] = 0  # The sound begins just after the window of frame 4.
    (frames,) = tflite.Interpreter(extraction_file(spec, len(sound))).run([sound])
    np.testing.assert_allclose(frames[:5], np.log(1e-16), atol=1e-4)
    assert frames[5].min() > -5


def test_a_clip_too_short_to_reflect_is_refused():
    with pytest.raises(InputError, match="1024 samples are too few to reflect 1024"):
        extraction_file(LogMel(), 1024)
