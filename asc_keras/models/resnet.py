"""ResNet-18 with CBAM (Aryal and Lee, DCASE 2020)."""

from typing import Any

import keras

from asc_keras.layers import CBAM, FusedBatchNormalization
from asc_keras.layers.convolution import Shape
from asc_keras.models.registry import MODELS, Widths


@MODELS.register("cbam_resnet18")
def cbam_resnet18(
    input_shape: Shape = (None, None, 1),
    num_classes: int = 10,
    *,
    attention: bool = True,
    filters: Widths = (64, 128, 256, 512),
) -> keras.Model:
    """ResNet-18 with a 3x3 first kernel, and CBAM before the addition in each block.

    Padding, normalisation and initial kernels are PyTorch's, in which the report's system was written.

    Args:
        attention: False leaves CBAM out, for the ablation.
        filters: Each stage's width. A stage has two blocks, and all but the first halve the map.
    """
    inputs = keras.Input(input_shape, name="features")
    x = keras.layers.ReLU()(_convolution(inputs, filters[0], 3, 2, "stem"))
    x = keras.layers.MaxPooling2D(3, strides=2)(keras.layers.ZeroPadding2D(1)(x))
    for stage, width in enumerate(filters, 1):
        x = _block(x, width, 1 if stage == 1 else 2, attention, f"stage{stage}a")
        x = _block(x, width, 1, attention, f"stage{stage}b")
    x = keras.layers.GlobalAveragePooling2D(dtype="float32", name="mean")(x)
    outputs = keras.layers.Dense(num_classes, "softmax", dtype="float32", name="probabilities")(x)
    return keras.Model(inputs, outputs, name="cbam_resnet18")


def _block(x: Any, filters: int, stride: int, attention: bool, name: str) -> Any:
    shortcut = x if stride == 1 else _convolution(x, filters, 1, stride, f"{name}_shortcut")
    x = keras.layers.ReLU()(_convolution(x, filters, 3, stride, f"{name}_first"))
    x = _convolution(x, filters, 3, 1, f"{name}_second")
    if attention:
        x = CBAM(name=f"{name}_cbam")(x)
    return keras.layers.ReLU()(keras.layers.Add()([x, shortcut]))


def _convolution(x: Any, filters: int, size: int, stride: int, name: str) -> Any:
    if stride > 1 and size > 1:  # With a stride, "same" would pad one side only.
        x = keras.layers.ZeroPadding2D(size // 2)(x)
    x = keras.layers.Conv2D(
        filters,
        size,
        strides=stride,
        padding="same" if stride == 1 else "valid",
        use_bias=False,
        kernel_initializer=keras.initializers.VarianceScaling(2, "fan_out", "untruncated_normal"),
        name=name,
    )(x)
    return FusedBatchNormalization(momentum=0.9, epsilon=1e-5, name=f"{name}_norm")(x)
