"""Batch normalisation that trains quickly on TensorFlow."""

from typing import Any

import keras
from keras import ops

_VECTOR_CHANNELS = 16  # For other channel counts, oneDNN's kernel falls back on a loop 10 to 40 times slower.


@keras.saving.register_keras_serializable(package="asc_keras")
class FusedBatchNormalization(keras.layers.BatchNormalization):
    """`keras.layers.BatchNormalization`, with the same arguments, weights and results.

    Keras builds normalisation from elementwise operations, which take half of a small network's training
    step. This trains through one fused kernel instead, on TensorFlow and channels-last images.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.autocast = False  # Raw log-mels would lose their second decimal in bfloat16.

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if not (training and self.trainable and mask is None and self._can_fuse(inputs)):
            return super().call(inputs, training=training, mask=mask)
        channels = inputs.shape[-1]
        gamma = self.gamma.value if self.scale else ops.ones(channels, "float32")
        beta = self.beta.value if self.center else ops.zeros(channels, "float32")
        if channels < _VECTOR_CHANNELS:
            outputs, mean, variance = _by_rows(ops.cast(inputs, "float32"), gamma, beta, self.epsilon)
        else:
            normalize = _fused if channels % _VECTOR_CHANNELS == 0 else _fused_with_padding
            outputs, mean, variance = normalize(ops.cast(inputs, self.compute_dtype), gamma, beta, self.epsilon)
        for moving, batch in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(moving * self.momentum + batch * (1 - self.momentum))
        return ops.cast(outputs, self.compute_dtype)

    def _can_fuse(self, inputs: Any) -> bool:
        return (
            keras.backend.backend() == "tensorflow"
            and len(inputs.shape) == 4
            and self.axis in (-1, 3)
            and self.variable_dtype == "float32"
            and not (self.synchronized or self.renorm)
        )


def _fused(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    """Return the normalised image, and the mean and variance of each channel, from TensorFlow's fused kernel."""
    import tensorflow as tf

    outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(x, gamma, beta, epsilon=epsilon)
    count = ops.cast(ops.size(x) // x.shape[-1], "float32")
    return outputs, mean, variance * (count - 1) / count  # The kernel divides by n - 1, Keras by n.


def _fused_with_padding(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    """Do what `_fused` does, with channels of zeros added to fill whole vector registers."""
    import tensorflow as tf

    channels = x.shape[-1]
    added = -channels % _VECTOR_CHANNELS
    # The image is padded and cut as a matrix, since TensorFlow pads and slices four axes value by value.
    rows = tf.reshape(x, (-1, channels))
    zeros = tf.zeros((tf.shape(rows)[0], added), x.dtype)
    wide_x = tf.reshape(tf.concat([rows, zeros], 1), (*ops.shape(x)[:-1], channels + added))
    outputs, mean, variance = _fused(wide_x, tf.pad(gamma, [(0, added)]), tf.pad(beta, [(0, added)]), epsilon)
    wide_rows = tf.reshape(outputs, (-1, channels + added))
    rows, _ = tf.split(wide_rows, [channels, added], 1)
    return tf.reshape(rows, ops.shape(x)), mean[:channels], variance[:channels]


def _by_rows(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    """Do what `_fused` does over rows of frames x channels, which are long enough to fill vector registers."""
    shape = ops.shape(x)
    _, _, frames, channels = shape

    def channel_mean(rows: Any) -> Any:
        mean_row = ops.mean(rows, axis=0)
        return ops.mean(ops.reshape(mean_row, (-1, channels)), axis=0)

    def along_row(per_channel: Any) -> Any:
        return ops.reshape(ops.broadcast_to(per_channel, (frames, channels)), (-1,))

    rows = ops.reshape(x, (-1, frames * channels))
    mean = channel_mean(rows)
    centred = rows - along_row(mean)
    variance = channel_mean(ops.square(centred))
    outputs = centred * along_row(gamma * ops.rsqrt(variance + epsilon)) + along_row(beta)
    return ops.reshape(outputs, shape), mean, variance
