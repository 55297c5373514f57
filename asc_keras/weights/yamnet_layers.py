"""The layers in YAMNet's published file: their names, sizes and operators."""

import math
import string
from functools import cache
from pathlib import Path

import numpy as np

from asc_keras import tflite
from asc_keras.weights import yamnet as published

BANDS = 64
PATCH_FRAMES = 96
AUDIOSET_CLASSES = 521

# The 14 layers. The first is a plain convolution, and each of the others a depthwise and then a pointwise one.
WIDTHS = (32, 64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024)
STRIDES = (2, 1, 2, 1, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1)


def layer_names(layers: int = len(WIDTHS)) -> list[str]:
    """Return the names of the convolutions in so many layers, in their order."""
    names = ["conv1"]
    for number in range(2, layers + 1):
        names += [f"depthwise{number}", f"pointwise{number}"]
    return names


# The lower layers, with the depthwise half of the next, are never trained. They give 8 rows of 128 channels.
LOWER_LAYERS = 4
LOWER_NAMES = layer_names(LOWER_LAYERS + 1)[:-1]
# The last layer knows sources, and the middle ones keep the textures that it has discarded. A head hears both.
HEARD_NAMES = ("pointwise7", "pointwise10", "pointwise12", "pointwise14")
ROOT_OFFSET = 0.01  # A root is infinitely steep at zero.

_PATCH_COLUMNS = 12  # The lower layers give a column for every 8 frames.


def patch_columns(columns: int) -> np.ndarray:
    """Return which columns of the lower layers' output make each patch of 0.96 s, as `(patches, 12)`.

    The upper layers were trained on such patches and rely on their edges, so a longer input is cut up for them.
    The patches are spread evenly, and a shorter input is looped.
    """
    count = max(math.ceil(columns / _PATCH_COLUMNS - 0.25), 1)
    starts = np.linspace(0, max(columns - _PATCH_COLUMNS, 0), count).round().astype(int)
    return (starts[:, None] + np.arange(_PATCH_COLUMNS)) % columns


def stride_of(name: str) -> int:
    """Return the stride of the convolution that has this name."""
    return 1 if name.startswith("pointwise") else STRIDES[layer_number(name) - 1]


def layer_number(name: str) -> int:
    """Return the number, from 1, of the layer that a convolution of this name belongs to."""
    return int(name.lstrip(string.ascii_lowercase))


def published_operators() -> dict[str, tflite.Operator]:
    """Return the published file's int8 operators that have weights, by the names of our layers. Do not change them."""
    return _operators_in(published.locate())


@cache
def _operators_in(path: Path) -> dict[str, tflite.Operator]:
    kinds = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
    operators = [operator for operator in tflite.parse(path.read_bytes()).operators if operator.kind in kinds]
    return dict(zip([*layer_names(), "audioset"], operators, strict=True))
