"""The discrete Fourier transform as two or three small matrix products.

This is the Cooley-Tukey FFT with large radices. The index of a sample is written in digits, one for each radix, and
each stage turns one of them, the highest first, into a digit of the bin. The window and the twiddle factors are part
of the stages' matrices. Frames lie along the last axis throughout, so nothing is transposed between the stages.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asc_keras.features.graph.builder import GraphBuilder
from asc_keras.features.graph.framing import framed
from asc_keras.tflite import Tensor

# Smaller radices need fewer multiplications, but every stage is another pass through memory.
_FIRST_RADIX = 32
_LARGEST_ONLY_LATER_RADIX = 16

_LARGEST_STORED_WINDOW = 1024


class Spectrum(NamedTuple):
    """The spectra of all frames, with the bins in the order in which the transform leaves them.

    Attributes:
        values: `(rows, frames)`.
        bins: The bin in each row, `(rows,)`. They rise through the first half of the rows and fall through the
            second. Every bin from 0 to half the FFT's length is there, and a few are there twice.
    """

    values: Tensor
    bins: np.ndarray


def power_spectrum(builder: GraphBuilder, samples: Tensor, window: np.ndarray, hop: int) -> Spectrum:
    """Return the squared magnitudes of the short-time Fourier transform.

    Args:
        builder: Takes the operators.
        samples: `(samples,)`, with any padding already at their ends.
        window: `(fft_samples,)`. Its length is a power of two.
        hop: The samples from one frame's start to the next one's.
    """
    first_radix, *later_radices = _radices(len(window))
    stride = math.prod(later_radices)

    # The zeros around a short window are left out. That shifts each frame, which changes no magnitude.
    start, length = _span_with_sound(window, multiple_of=stride)
    count = 1 + (samples.shape[0] - len(window)) // hop
    frames = framed(builder, samples, start=start, length=length, hop=hop, count=count)
    digits = builder.reshape(frames, count, -1, *later_radices)
    digits = builder.transpose(digits, *reversed(range(len(digits.shape))))

    # Real samples have a symmetric spectrum, so the first stage needs only half of its bins.
    first_bins = first_radix // 2 + 1
    matrices = _first_matrices(builder, window[start : start + length], first_radix, later_radices)
    parts = builder.matmul(matrices, builder.reshape(digits, stride, -1, count))
    for stage, radix in enumerate(later_radices):
        matrices = _later_matrices(builder, radix, later_radices[stage + 1 :])
        parts = builder.matmul(matrices, builder.reshape(parts, matrices.shape[0], 2 * radix, -1))

    squares = builder.elementwise("SQUARE", builder.reshape(parts, 2, -1, count))
    bins = (first_radix * np.arange(stride)[:, None] + np.arange(first_bins)).ravel()
    return Spectrum(builder.sum(squares, axis=0), np.minimum(bins, len(window) - bins))


def _radices(fft_samples: int) -> list[int]:
    first = min(_FIRST_RADIX, fft_samples // 2)
    rest = fft_samples // first
    if rest <= _LARGEST_ONLY_LATER_RADIX:
        return [first, rest]
    last = 2 ** math.floor(math.log2(rest) / 2)
    return [first, rest // last, last]


def _span_with_sound(window: np.ndarray, multiple_of: int) -> tuple[int, int]:
    """Return the start and the length of a stretch of the window outside which it is zero."""
    positions = np.flatnonzero(window).tolist() or [0]
    length = math.ceil((positions[-1] + 1 - positions[0]) / multiple_of) * multiple_of
    return min(positions[0], len(window) - length), length


def _lower_indices(radices: Sequence[int]) -> np.ndarray:
    """Return every number with these digits, in the order of the data, where the highest digit changes fastest."""
    return np.arange(math.prod(radices)).reshape(radices).T.ravel()


def _first_matrices(builder: GraphBuilder, window: np.ndarray, radix: int, later_radices: Sequence[int]) -> Tensor:
    """Return the matrices that take real samples, `(lower digits, real and imaginary bins, highest digit)`."""
    lower = _lower_indices(later_radices)[:, None, None]
    highest = np.arange(0, len(window), len(lower))
    indices = builder.elementwise("ADD", lower, highest)
    turns = _turns(builder, indices, bins=radix // 2 + 1, period=radix * len(lower))
    weights = _window_table(builder, window.reshape(len(highest), len(lower)).T[lower.ravel()])
    return builder.elementwise("MUL", _cosine(builder, turns), builder.reshape(weights, len(lower), 1, -1))


def _window_table(builder: GraphBuilder, table: np.ndarray) -> Tensor:
    """Return a window that is laid out as a matrix. A large one is stored as the product of two thin matrices.

    A constant plus a cosine makes a matrix of rank three. The first and last columns hold the window's ends, whose
    zeros and tiny values must stay exact, so those are kept as they are.
    """
    columns = table.shape[1]
    if table.size <= _LARGEST_STORED_WINDOW or columns <= 2:
        return builder.constant(table)
    left, sizes, right = np.linalg.svd(table[:, 1:-1].astype(float), full_matrices=False)
    is_needed = sizes > np.finfo(np.float32).eps * sizes[0]
    left = np.hstack([table[:, [0, -1]], left[:, is_needed] * sizes[is_needed]])
    right = np.vstack([np.eye(columns)[[0, -1]], np.pad(right[is_needed], [(0, 0), (1, 1)])])
    return builder.matmul(left, builder.constant(right))


def _later_matrices(builder: GraphBuilder, radix: int, later_radices: Sequence[int]) -> Tensor:
    """Return the matrices that take complex values, whose two parts alternate along the matrices' last axis."""
    lower = _lower_indices(later_radices)[:, None, None]
    highest = np.repeat(np.arange(radix) * len(lower), 2)
    indices = builder.elementwise("ADD", lower, highest)
    turns = _turns(builder, indices, bins=radix, period=radix * len(lower))
    turns = builder.elementwise("SUB", turns, np.tile([0, 0.25], radix))  # An imaginary part is a quarter turn ahead.
    return _cosine(builder, turns)


def _turns(builder: GraphBuilder, indices: Tensor, bins: int, period: int) -> Tensor:
    """Return the angles whose cosines give the real parts of all bins, and below them the imaginary parts.

    They are in whole turns. As multiples of one over a power of two, they are exact in float32.
    """
    frequencies = np.tile(np.arange(bins) / period, 2)[:, None]
    phases = np.repeat([0, 0.25], bins)[:, None]
    return builder.elementwise("ADD", builder.elementwise("MUL", indices, frequencies), phases)


def _cosine(builder: GraphBuilder, turns: Tensor) -> Tensor:
    """Return the cosines of angles in turns. The whole turns are taken off first, while that is still exact."""
    fractions = builder.elementwise("SUB", turns, builder.elementwise("ROUND", turns))
    return builder.elementwise("COS", builder.elementwise("MUL", fractions, 2 * np.pi))
