import pandas as pd
import pytest
from helpers import in_new_process

from asc_keras import InputError
from asc_keras.experiment.comparison import _are_same_clips, compare


def test_other_stretches_of_the_same_recordings_are_other_clips():
    stretches = pd.DataFrame({"filename": "a.wav", "audio_hash": "1", "start": [0.0, 5.0], "end": [5.0, 9.0]})
    assert _are_same_clips(stretches, stretches[::-1].assign(filename="moved.wav"))
    assert not _are_same_clips(stretches, stretches[:1])


def test_compare_does_not_load_what_only_audio_and_models_need():
    modules = in_new_process("import sys, asc_keras.experiment.comparison; print(*sys.modules)").split()
    assert not {"scipy", "asc_keras.audio", "asc_keras.features", "asc_keras.tflite"} & set(modules)


def test_nothing_to_compare_is_one_line():
    with pytest.raises(InputError, match="`runs` is empty"):
        compare([])
