"""The log-mel front end as TensorFlow operations, for a file that takes a waveform. Importing this loads TensorFlow."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf
from scipy.sparse import csr_array

if TYPE_CHECKING:
    from asc_keras.features.log_mel import LogMel


def log_mel_graph(settings: "LogMel", samples: Any) -> Any:
    """Turn a tensor `(samples,)` into `(frames, bands)`, as `LogMel.extract` does."""
    if settings.pre_emphasis:
        samples = samples[1:] - settings.pre_emphasis * samples[:-1]
    spectrum = tf.signal.rfft(_frames(settings, samples) * settings.taper())  # (frames, bins)
    real, imaginary = tf.math.real(spectrum), tf.math.imag(spectrum)
    squares = real * real + imaginary * imaginary
    mel = _sum_into_bands(settings.bank(), squares if settings.power == 2 else tf.sqrt(squares))
    return tf.math.log(mel + settings.log_offset)


def _frames(settings: "LogMel", samples: Any) -> Any:
    """Cut the samples into rows of one hop and set those side by side. Gathering would take a table of indices."""
    hop, length = settings.hop_samples, settings.fft_samples
    frames = 1 + samples.shape[0] // hop
    hops_per_frame = math.ceil(length / hop)
    needed = (frames + hops_per_frame - 1) * hop
    samples = _padded(samples, length // 2, settings.padding)
    samples = tf.pad(samples, [(0, max(needed - samples.shape[0], 0))])
    rows = tf.reshape(samples[:needed], (-1, hop))
    shifted_rows = [rows[first : first + frames] for first in range(hops_per_frame)]
    return tf.concat(shifted_rows, 1)[:, :length]


def _padded(samples: Any, margin: int, mode: str) -> Any:
    if mode == "constant":
        return tf.pad(samples, [(margin, margin)])
    # TFLite's own mirror pad is slower than the FFT.
    before = tf.reverse(samples[1 : margin + 1], [0])
    after = tf.reverse(samples[-margin - 1 : -1], [0])
    return tf.concat([before, samples, after], 0)


def _sum_into_bands(bank: csr_array, spectrum: Any) -> Any:
    """Apply the filter bank. A bin feeds at most one even and one odd band, so 16 kB replace a matrix of 1 MB."""
    band_count, bin_count = bank.shape
    entries = bank.tocoo()
    parity = entries.row % 2
    weights = np.zeros((2, bin_count, 1), np.float32)
    weights[parity, entries.col, 0] = entries.data
    bands = np.zeros((2, bin_count), np.int32)
    bands[parity, entries.col] = entries.row
    by_bin = tf.transpose(spectrum)
    weighted = tf.concat([by_bin * weights[0], by_bin * weights[1]], 0)
    return tf.transpose(tf.math.unsorted_segment_sum(weighted, bands.ravel(), band_count))
