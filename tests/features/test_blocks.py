import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from asc_keras.features.blocks import framed, padded

BLOCK_SIZES = st.lists(st.integers(1, 40), min_size=1, max_size=8)


def whole_and_blocks(sizes):
    whole = np.arange(1, sum(sizes) + 1, dtype=np.float32)
    return whole, np.split(whole, np.cumsum(sizes)[:-1])


@given(BLOCK_SIZES, st.integers(1, 15), st.sampled_from(["reflect", "constant"]))
def test_padding_blocks_is_padding_the_whole(sizes, margin, mode):
    whole, blocks = whole_and_blocks(sizes)
    np.testing.assert_array_equal(np.concatenate(list(padded(blocks, margin, mode))), np.pad(whole, margin, mode))


@given(BLOCK_SIZES, st.integers(1, 30), st.integers(1, 50), st.booleans())
def test_framing_blocks_is_framing_the_whole(sizes, length, hop, fill):
    whole, blocks = whole_and_blocks(sizes)
    spare = len(whole) - length
    count = 1 + (math.ceil(max(spare, 0) / hop) if fill else spare // hop)
    expected = [whole[n * hop :][:length].tolist() for n in range(count)]
    assert [frame.tolist() for run in framed(blocks, length, hop, with_rest=fill) for frame in run] == expected
