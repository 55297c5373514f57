"""Summing a spectrum into overlapping triangular bands.

The whole filter bank would take a megabyte, and almost all of its products would be with zero. So the file stores one
number for each bin, its position among the bands, and a group of bands reads only the bins that it covers.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from asc_keras.features.graph.builder import GraphBuilder
from asc_keras.features.graph.fourier import Spectrum
from asc_keras.tflite import Tensor

# More groups multiply fewer zeros, but each one's operators take about a kilobyte.
_MOST_GROUPS = 6
_BANDS_PER_GROUP = 32

_NOWHERE = -1  # A position at which every band has a weight of zero.


def sum_into_bands(builder: GraphBuilder, spectrum: Spectrum, bank: csr_array, positions: np.ndarray) -> Tensor:
    """Apply a filter bank to a spectrum.

    Args:
        builder: Takes the operators.
        spectrum: Magnitudes or their squares.
        bank: The weights, `(bands, bins)`.
        positions: Where each bin lies among the bands, `(bins,)`, as `mel.band_positions` gives it.

    Returns:
        `(bands, frames)`.
    """
    _, first_rows = np.unique(spectrum.bins, return_index=True)
    row_positions = np.full(len(spectrum.bins), float(_NOWHERE))
    row_positions[first_rows] = positions  # A bin that is there twice counts once.

    band_count = bank.shape[0]
    group_count = min(math.ceil(band_count / _BANDS_PER_GROUP), _MOST_GROUPS)
    sums = []
    weight_totals = []
    for bands in np.array_split(np.arange(band_count), group_count):
        spans = _spans_of_rows(row_positions, bands)
        rows = builder.concatenate([builder.slice(spectrum.values, span) for span in spans])
        offsets = np.concatenate([row_positions[start:stop] for start, stop in spans]) - bands[0]
        weights, totals = _triangles(builder, offsets.astype(np.float32), len(bands))
        sums.append(builder.matmul(weights, rows))
        weight_totals.append(totals)

    # The triangles have a peak of 1. This gives each the bank's own total, which also undoes the rounding of a
    # position where a narrow band has a single small weight.
    totals = np.concatenate(weight_totals)
    gains = np.divide(bank.sum(axis=1), totals, out=np.zeros(band_count), where=totals > 0)
    return builder.elementwise("MUL", builder.concatenate(sums), gains[:, None])


def _spans_of_rows(row_positions: np.ndarray, bands: np.ndarray) -> list[tuple[int, int]]:
    """Return the start and stop of the rows that feed these bands, in each half of the spectrum that has any."""
    rows = np.flatnonzero((row_positions > bands[0] - 1) & (row_positions < bands[-1] + 1))
    is_in_first_half = rows < len(row_positions) // 2
    halves = rows[is_in_first_half], rows[~is_in_first_half]
    spans = [(int(half[0]), int(half[-1]) + 1) for half in halves if len(half)]
    return spans or [(0, 1)]  # Bands that are all empty multiply any row by zero.


def _triangles(builder: GraphBuilder, positions: np.ndarray, band_count: int) -> tuple[Tensor, np.ndarray]:
    """Return the weights `(bands, bins)` of triangles that peak at 0, 1, 2 and so on, and each one's total."""
    peaks = np.arange(band_count, dtype=np.float32)[:, None]
    distances = builder.elementwise("ABS", builder.elementwise("SUB", positions, peaks))
    weights = builder.elementwise("RELU", builder.elementwise("SUB", 1, distances))
    totals = np.maximum(1 - np.abs(positions - peaks), 0).sum(axis=1)
    return weights, totals
