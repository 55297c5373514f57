"""The network of the `from_arrays` experiment."""

import keras
from keras import ops

from asc_keras.common.settings import Share
from asc_keras.layers import FusedBatchNormalization
from asc_keras.layers.convolution import Shape, he_kernel
from asc_keras.models.registry import MODELS, Widths

_MOST_FIRST_WEIGHTS = 2**16  # With the default filters, the model then fits 128 KB in int8.


@MODELS.register("frame_cnn")
def frame_cnn(
    input_shape: Shape = (64, None, 1), num_classes: int = 10, *, filters: Widths = (64, 64, 96), dropout: Share = 0.3
) -> keras.Model:
    """Build a network that convolves along time only, with all the values of a frame as its channels.

    It does not assume that neighbouring bands are alike, so it suits cepstra and embeddings as well as spectra.
    On single vectors it is a stack of dense layers.

    Args:
        input_shape: `(bands, frames, channels)` of standardised features. `frames` may be None.
        num_classes: The number of labels.
        filters: Each convolution's width. The first sees one frame, and is narrowed if a frame has over 512 values.
            Each later one sees five frames and halves their number.
        dropout: The share of the pooled values that is dropped in training.

    Returns:
        A model that gives probabilities, `(batch, num_classes)`.
    """
    inputs = keras.Input(input_shape, name="features")
    _, bands, frames, channels = inputs.shape
    x = keras.layers.Permute((2, 1, 3))(inputs)
    x = keras.layers.Reshape((-1, 1, bands * channels))(x)  # (batch, frames, 1, values)
    if frames != 1:  # Each value's change about its mean over time tells of the sound, whatever the device.
        x = ops.concatenate([x, 2 * (x - ops.mean(x, axis=1, keepdims=True))], axis=-1)

    first_width = min(filters[0], max(_MOST_FIRST_WEIGHTS // x.shape[-1], 1))
    for number, width in enumerate([first_width, *filters[1:]], 1):
        kernel, stride = (1, 1) if number == 1 or frames == 1 else (5, 2)
        x = keras.layers.Conv2D(width, (kernel, 1), (stride, 1), "same", **he_kernel(0), name=f"conv{number}")(x)
        x = FusedBatchNormalization(momentum=0.9, name=f"norm{number}")(x)
        x = keras.layers.ReLU()(x)

    x = ops.cast(x, "float32")
    x = ops.mean(x, axis=(1, 2)) + ops.max(x, axis=(1, 2))  # A scene is in the mean, an event in the maximum.
    x = keras.layers.Dropout(dropout, dtype="float32")(x)
    outputs = keras.layers.Dense(num_classes, "softmax", dtype="float32", name="probabilities")(x)
    return keras.Model(inputs, outputs, name="frame_cnn")
