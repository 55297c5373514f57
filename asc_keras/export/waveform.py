"""The log-mel front end as operators, ahead of the model. It follows the same settings as the NumPy one."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from asc_keras.common.errors import InputError
from asc_keras.export.conversion import RUNTIME_VERSION, convert, latest
from asc_keras.features import FrontEnd, LogMel
from asc_keras.tflite import Graph
from asc_keras.tflite.graph import FRONT_END_OPERATORS


def checked_log_mel(front_end: FrontEnd) -> LogMel:
    if not isinstance(front_end, LogMel) or front_end.has_own_extract:
        raise InputError("only the log_mel front end fits inside a file; export with --input features")
    if front_end.fft_samples.bit_count() != 1:
        raise InputError(f"features.fft_samples is {front_end.fft_samples}; TFLite's FFT needs a power of two")
    return front_end


def put_in_front(model: Graph, spec: LogMel, samples: int) -> None:
    """Make the graph take `(1, samples)` of audio in place of features."""
    function = tf.function(lambda audio: _features(spec, audio[0])[None], autograph=False)
    front = convert(function.get_concrete_function(tf.TensorSpec((1, samples))))
    front.operators[-1].outputs = model.inputs
    model.inputs, model.operators = front.inputs, [*front.operators, *model.operators]
    model.metadata[FRONT_END_OPERATORS] = str(len(front.operators)).encode()
    model.metadata[RUNTIME_VERSION] = latest(model.metadata[RUNTIME_VERSION], front.metadata[RUNTIME_VERSION])


def _features(spec: LogMel, audio: Any) -> Any:
    if spec.pre_emphasis:
        audio = audio[1:] - spec.pre_emphasis * audio[:-1]
    spectrum = tf.signal.rfft(_frames(spec, audio) * spec.taper())  # (frames, bins)
    real, imaginary = tf.math.real(spectrum), tf.math.imag(spectrum)
    squares = real * real + imaginary * imaginary
    mel = _bands(spec, squares if spec.power == 2 else tf.sqrt(squares))
    return spec.finish(tf.math.log(mel + spec.log_offset), keras.ops)


def _frames(spec: LogMel, audio: Any) -> Any:
    """Rows of one hop, set side by side. Gathering frames would take a table of indices."""
    hop, length, margin = spec.hop_samples, spec.fft_samples, spec.fft_samples // 2
    count, hops_per_frame = 1 + audio.shape[0] // hop, math.ceil(length / hop)
    if spec.padding == "reflect":  # TFLite's own mirror pad is slower than the FFT.
        audio = tf.concat([tf.reverse(audio[1 : margin + 1], [0]), audio, tf.reverse(audio[-margin - 1 : -1], [0])], 0)
    else:
        audio = tf.pad(audio, [(margin, margin)])
    needed = (count + hops_per_frame - 1) * hop
    rows = tf.reshape(tf.pad(audio, [(0, max(needed - audio.shape[0], 0))])[:needed], (-1, hop))
    return tf.concat([rows[first : first + count] for first in range(hops_per_frame)], 1)[:, :length]


def _bands(spec: LogMel, bins: Any) -> Any:
    """A bin feeds at most one even and one odd band, so 16 kB of weights and bands replace a matrix of 1 MB."""
    bank = spec.bank().tocoo()
    weights, bands = np.zeros((2, bank.shape[1], 1), np.float32), np.zeros((2, bank.shape[1]), np.int32)
    weights[bank.row % 2, bank.col, 0], bands[bank.row % 2, bank.col] = bank.data, bank.row
    by_bin = tf.transpose(bins)
    weighted = tf.concat([by_bin * weights[0], by_bin * weights[1]], 0)
    return tf.transpose(tf.math.unsorted_segment_sum(weighted, bands.ravel(), spec.bands))
