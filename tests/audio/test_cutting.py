import math

import numpy as np
import pytest
from helpers import noise, write_wav

from asc_keras import InputError, audio


@pytest.fixture(scope="module")
def long_recording(tmp_path_factory):
    """100 s, which is four blocks."""
    return write_wav(tmp_path_factory.mktemp("long") / "day.wav", noise(1_600_000) / 9)


def test_stretches_are_slices_of_the_whole_in_any_order_and_overlap(long_recording):
    starts = np.random.default_rng(0).uniform(0, 60, 20)
    spans = [(start, start + length) for start, length in zip(starts, np.linspace(0.01, 39, 20), strict=True)]
    whole = audio.load(long_recording, 8000)
    found = dict(audio.stretches(long_recording, 8000, [*spans, (math.nan, math.nan), (99, 100.5)]))
    for index, (start, end) in enumerate([*spans, (0, 100), (99, 100)]):
        np.testing.assert_array_equal(found[index], whole[round(start * 8000) : round(end * 8000)])


@pytest.mark.parametrize("span", [(100, 100.5), (90, 110), (5, 5), (-1, 2), (200, math.nan), (0, 1e9)])
def test_a_stretch_that_the_recording_does_not_hold_is_refused(long_recording, span):
    with pytest.raises(InputError, match=r"day\.wav: .*stretch"):
        list(audio.stretches(long_recording, 16000, [(0, 1), span]))
