"""Cutting samples into overlapping frames."""

import math

import numpy as np

from asc_keras.common.errors import InputError, argument
from asc_keras.features.graph.builder import GraphBuilder
from asc_keras.tflite import Tensor

_REVERSED_AT_ONCE = 16


def padded(builder: GraphBuilder, samples: Tensor, margin: int, mode: str) -> Tensor:
    """Lengthen `(samples,)` at both ends, as `np.pad` does in this mode. The margin is a power of two."""
    if mode == "constant":
        return builder.pad(samples, margin, margin)
    (length,) = samples.shape
    if length <= margin:
        raise InputError(f"{length} samples are too few to reflect {margin} at each end; raise {argument('seconds')}")
    beginning = builder.slice(samples, (1, margin + 1))
    ending = builder.slice(samples, (length - 1 - margin, length - 1))
    reflections = _reversed(builder, builder.concatenate([ending, beginning]))
    before = builder.slice(reflections, (0, margin))
    after = builder.slice(reflections, (margin, 2 * margin))
    return builder.concatenate([before, samples, after])


def framed(builder: GraphBuilder, samples: Tensor, *, start: int, length: int, hop: int, count: int) -> Tensor:
    """Return `count` frames of `(samples,)` as `(count, length)`. The first begins at the sample `start`.

    The samples are cut into rows of one hop, and neighbouring rows are set side by side.
    """
    hops_per_frame = math.ceil(length / hop)
    stop = start + (count + hops_per_frame - 1) * hop
    samples = builder.pad(samples, 0, max(stop - samples.shape[0], 0))
    rows = builder.reshape(builder.slice(samples, (start, stop)), -1, hop)
    parts = []
    for first_row in range(hops_per_frame):
        width = min(hop, length - first_row * hop)
        parts.append(builder.slice(rows, (first_row, first_row + count), (0, width)))
    return builder.concatenate(parts, axis=1)


def _reversed(builder: GraphBuilder, vector: Tensor) -> Tensor:
    """Reverse a vector whose length is a power of two. XNNPACK has no operator for that.

    Each product with a flipped identity matrix reverses the last digit of the index, and moves it to the front.
    """
    remaining = vector.shape[0]
    while remaining > 1:
        size = min(remaining, _REVERSED_AT_ONCE)
        vector = builder.matmul(np.eye(size)[::-1], builder.reshape(vector, -1, size), transpose_right=True)
        remaining //= size
    return builder.reshape(vector, -1)
