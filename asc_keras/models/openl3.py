"""OpenL3's audio network."""

from itertools import pairwise

import keras

from asc_keras.common.errors import InputError, suggest
from asc_keras.common.files import PathLike
from asc_keras.weights import openl3
from asc_keras.weights.openl3 import INPUT_SHAPES, WIDTHS, Content, EmbeddingSize, InputType

_GRIDS = {512: (1, 1), 6144: (4, 3)}  # The embedding is the last map's maxima over this many cells.


def openl3_audio(
    input_type: InputType = "mel256",
    content: Content = "env",
    embedding_size: EmbeddingSize = 512,
    *,
    weights: PathLike | None = "official",
) -> keras.Model:
    """A second's spectrogram, as `features.OpenL3.spectrograms` gives it, to its embedding: 4,689,860 values.

    Args:
        input_type: The spectrogram that the network was trained on.
        content: Whether it was trained on environmental sound (`env`) or on `music`.
        embedding_size: 512 or 6144.
        weights: `"official"` for those that `asc-keras download` fetched, a weight file, or None for random ones.

    Returns:
        A model from `(batch, bands, frames, 1)` to `(batch, embedding_size)`.

    Raises:
        InputError: If the weights are missing. The message gives their URL.
    """
    for value, valid in ((input_type, INPUT_SHAPES), (content, ["env", "music"]), (embedding_size, _GRIDS)):
        if value not in valid:
            raise InputError(f"OpenL3 has no {value!r}; {suggest(str(value), map(str, valid))}")
    trained = None
    if weights is not None:
        path = None if weights == "official" else weights
        trained = openl3.read(input_type, content, path)
    inputs = keras.Input(INPUT_SHAPES[input_type], name="spectrogram")
    x = keras.layers.BatchNormalization(name="norm0")(inputs)
    for number, (width, next_width) in enumerate(pairwise(WIDTHS), 1):
        x = _convolution(width, number)(x)
        x = keras.layers.BatchNormalization(name=f"norm{number}")(x)
        x = keras.layers.ReLU()(x)
        if next_width > width:
            x = keras.layers.MaxPooling2D(2)(x)
    x = _convolution(WIDTHS[-1], len(WIDTHS))(x)
    rows, columns = _GRIDS[embedding_size]
    x = keras.layers.MaxPooling2D((x.shape[1] // rows, x.shape[2] // columns))(x)
    outputs = keras.layers.Flatten(name="embedding")(x)
    model = keras.Model(inputs, outputs, name="openl3_audio")
    if trained is not None:
        model.set_weights(trained.arrays)
    return model


def _convolution(filters: int, number: int) -> keras.Layer:
    return keras.layers.Conv2D(filters, 3, padding="same", kernel_initializer="he_normal", name=f"conv{number}")
