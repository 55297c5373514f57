"""ResNet-18: with CBAM (Aryal and Lee, DCASE 2020), or from ImageNet weights."""

from typing import Any

import keras

from asc_keras.layers import CBAM
from asc_keras.layers.convolution import Shape
from asc_keras.models import ported
from asc_keras.models.registry import MODELS, Widths
from asc_keras.weights import imagenet

_FILTERS = (64, 128, 256, 512)


@MODELS.register("cbam_resnet18")
def cbam_resnet18(
    input_shape: Shape = (None, None, 1),
    num_classes: int = 10,
    *,
    attention: bool = True,
    filters: Widths = _FILTERS,
) -> keras.Model:
    """ResNet-18 with a 3x3 first kernel, and CBAM before the addition in each block.

    Args:
        input_shape: `(bands, frames, channels)`. None bands or frames take any size.
        num_classes: The number of classes.
        attention: False leaves CBAM out, for the ablation.
        filters: Each stage's width. A stage has two blocks, and all but the first halve the map.

    Returns:
        A model from `(batch, *input_shape)` to probabilities, `(batch, num_classes)`.
    """
    return _resnet(input_shape, num_classes, filters, stem_size=3, attention=attention, name="cbam_resnet18")


@MODELS.register("imagenet_resnet18", pretrained="ImageNet")
def imagenet_resnet18(
    input_shape: Shape = (None, None, 1), num_classes: int = 10, *, weights_file: str | None = None
) -> keras.Model:
    """ResNet-18 that starts from ImageNet weights, as a teacher. It needs the `imagenet` extra.

    Args:
        input_shape: `(bands, frames, channels)`. None bands or frames take any size.
        num_classes: The number of classes.
        weights_file: A `.safetensors` file in timm's layout. The default is timm/resnet18.a1_in1k from Hugging Face.

    Returns:
        A model from `(batch, *input_shape)` to probabilities, `(batch, num_classes)`.
    """
    model = _resnet(input_shape, num_classes, _FILTERS, stem_size=7, attention=False, name="imagenet_resnet18")
    for name, arrays in imagenet.read(weights_file, channels=model.input_shape[-1]).items():
        model.get_layer(name).set_weights(arrays)
    return model


def _resnet(
    input_shape: Shape, num_classes: int, filters: Widths, *, stem_size: int, attention: bool, name: str
) -> keras.Model:
    inputs = keras.Input(input_shape, name="features")
    x = ported.unit(inputs, filters[0], (stem_size, stem_size), "stem", strides=(2, 2))
    x = keras.layers.ZeroPadding2D(1)(x)
    x = keras.layers.MaxPooling2D(3, strides=2)(x)
    for stage, width in enumerate(filters, 1):
        strides = (1, 1) if stage == 1 else (2, 2)
        x = _block(x, width, strides, attention, f"stage{stage}a")
        x = _block(x, width, (1, 1), attention, f"stage{stage}b")
    x = keras.layers.GlobalAveragePooling2D(dtype="float32", name="mean")(x)
    outputs = keras.layers.Dense(num_classes, "softmax", dtype="float32", name="probabilities")(x)
    return keras.Model(inputs, outputs, name=name)


def _block(x: Any, filters: int, strides: ported.Pair, attention: bool, name: str) -> Any:
    shortcut = x
    if strides != (1, 1):
        shortcut = ported.unit(x, filters, (1, 1), f"{name}_shortcut", relu=False, strides=strides)
    x = ported.unit(x, filters, (3, 3), f"{name}_first", strides=strides)
    x = ported.unit(x, filters, (3, 3), f"{name}_second", relu=False)
    if attention:
        x = CBAM(name=f"{name}_cbam")(x)
    x = keras.layers.Add()([x, shortcut])
    return keras.layers.ReLU()(x)
