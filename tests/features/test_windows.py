import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from asc_keras.features import looped, window_starts


def test_a_short_recording_is_looped():
    assert looped(np.arange(3), 1, 7).tolist() == [1, 2, 0, 1, 2, 0, 1]


@given(st.integers(1, 5000), st.integers(1, 500))
def test_the_fewest_windows_cover_everything_and_stay_inside(total, length):
    starts = window_starts(total, length)
    covered = {frame for start in starts for frame in range(start, start + length)}
    assert covered == set(range(max(total, length)))
    assert (len(starts) - 1) * length < total
