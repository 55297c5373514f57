"""Trident ResNets (Jeong, Park and Lee, DCASE 2021): a small network for each of three frequency ranges."""

from collections.abc import Callable
from typing import Any

import keras
from pydantic import NonNegativeFloat, PositiveInt

from asc_keras.layers import DSCUnit, FrequencySplit, FusedBatchNormalization, ResidualBlockA, ResidualBlockB
from asc_keras.layers.convolution import Shape, he_kernel
from asc_keras.models.registry import MODELS, Widths


@MODELS.register("trident_resnet_a")
def trident_resnet_a(
    input_shape: Shape = (256, None, 3),
    num_classes: int = 10,
    *,
    filters: Widths = (16, 32, 64),
    head_filters: PositiveInt = 256,
    head_kernel_size: PositiveInt = 3,
    attention: bool = False,
    affine: bool = True,
    l2: NonNegativeFloat = 5e-4,
) -> keras.Model:
    """Trident ResNet A. The defaults give the 54,845 values of the report's Table 2.

    Args:
        input_shape: `(bands, frames, channels)`. None frames take any length.
        num_classes: The number of classes.
        filters: The width of each block in a branch. All but the first halve the map.
        head_filters: The width of the layer that follows the joined branches.
        head_kernel_size: The size of the head's depthwise kernels. 1 gives the head of the report's prose.
        attention: Put CBAM in every block, which the report does not.
        affine: False gives the prose's normalisation, without scale and offset.
        l2: The penalty on every kernel.

    Returns:
        A model from `(batch, *input_shape)` to probabilities, `(batch, num_classes)`.

    Example:
        >>> trident_resnet_a().count_params()
        54845
    """
    options: dict[str, Any] = {"attention": attention, "affine": affine, "l2": l2}

    def branch(x: Any, name: str) -> Any:
        x = DSCUnit(filters[0], relu=False, affine=affine, l2=l2, name=f"{name}_stem")(x)
        for index, width in enumerate(filters, 1):
            x = ResidualBlockA(width, pool=index > 1, **options, name=f"{name}_block{index}")(x)
        return x

    inputs = keras.Input(input_shape, name="features")
    x = _three_branches(inputs, branch)
    outputs = _head(x, head_filters, num_classes, head_kernel_size, affine, l2)
    return keras.Model(inputs, outputs, name="trident_resnet_a")


@MODELS.register("trident_resnet_b")
def trident_resnet_b(
    input_shape: Shape = (256, None, 3),
    num_classes: int = 10,
    *,
    filters: Widths = (16, 16, 32, 32, 64, 64),
    head_filters: PositiveInt = 256,
    head_kernel_size: PositiveInt = 1,
    attention: bool = False,
    affine: bool = True,
    l2: NonNegativeFloat = 5e-4,
) -> keras.Model:
    """Trident ResNet B as the report's prose describes it: 60,716 values, where its Table 2 has 60,236.

    Every second block halves the map. The arguments and the result are those of `trident_resnet_a`.
    """
    options: dict[str, Any] = {"attention": attention, "affine": affine, "l2": l2}

    def branch(x: Any, name: str) -> Any:
        x = FusedBatchNormalization(center=affine, scale=affine, name=f"{name}_norm")(x)
        x = keras.layers.Conv2D(filters[0], 3, padding="valid", **he_kernel(l2), name=f"{name}_stem")(x)
        for index, width in enumerate(filters, 1):
            x = ResidualBlockB(width, pool=index % 2 == 0, **options, name=f"{name}_block{index}")(x)
        return x

    inputs = keras.Input(input_shape, name="features")
    x = _three_branches(inputs, branch)
    outputs = _head(x, head_filters, num_classes, head_kernel_size, affine, l2)
    return keras.Model(inputs, outputs, name="trident_resnet_b")


def _three_branches(inputs: Any, branch: Callable[[Any, str], Any]) -> Any:
    """Apply a branch to the lowest quarter of the bands, to the next quarter and to the upper half, and join them."""
    bands = inputs.shape[1]
    ranges = FrequencySplit((bands // 4, bands // 2), name="split")(inputs)
    outputs = [branch(x, name) for x, name in zip(ranges, ("low", "middle", "high"), strict=True)]
    return keras.layers.Concatenate(axis=1, name="join")(outputs)


def _head(x: Any, filters: int, num_classes: int, kernel_size: int, affine: bool, l2: float) -> Any:
    x = DSCUnit(filters, kernel_size=kernel_size, affine=affine, l2=l2, name="head")(x)
    x = DSCUnit(num_classes, kernel_size=kernel_size, affine=affine, l2=l2, name="classes")(x)
    x = FusedBatchNormalization(center=affine, scale=affine, dtype="float32", name="classes_norm")(x)
    x = keras.layers.GlobalAveragePooling2D(dtype="float32", name="mean")(x)
    return keras.layers.Softmax(dtype="float32", name="probabilities")(x)
