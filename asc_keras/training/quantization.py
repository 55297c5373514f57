"""Quantisation-aware training, in TFLite's scheme: kernels by channel around zero, activations by tensor."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
from keras import ops

from asc_keras.models.tracing import all_layers

_RANGE_MOMENTUM = 0.99
_WEIGHTED = (keras.layers.Conv2D, keras.layers.DepthwiseConv2D, keras.layers.Dense)


class QuantizationAware(keras.Model):
    """A trained model as int8 would compute it, to be trained further. It shares the model's weights.

    Each convolution and dense layer sees its input and its kernel rounded to 8 bits, and gradients pass
    through the rounding. Batch normalisation keeps its statistics. Folding it into a kernel would only scale
    each channel, and so changes no rounding.
    """

    def __init__(self, model: keras.Model, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.model = model
        self.ranges = [
            self.add_weight(shape=(2,), initializer="zeros", trainable=False, aggregation="mean")
            for _ in _weighted_layers(model)
        ]
        self.built = True

    def call(self, x: Any, training: bool | None = None) -> Any:
        norms = [each for each in all_layers(self.model) if isinstance(each, keras.layers.BatchNormalization)]
        calls = [(each, partial(_frozen, each.call)) for each in norms]
        for layer, limits in zip(_weighted_layers(self.model), self.ranges, strict=True):
            calls.append((layer, partial(_rounded, layer.call, layer.kernel, _is_depthwise(layer), limits, training)))
        with _calling(calls):
            return self.model(x, training=training)


def round_kernels(model: keras.Model) -> None:
    """Put the kernels on the grid that `QuantizationAware` trained them for, so that the export rounds nothing more."""
    for layer in _weighted_layers(model):
        layer.kernel.assign(rounded_kernel(layer.kernel.value, depthwise=_is_depthwise(layer)))


def rounded_kernel(kernel: Any, *, depthwise: bool = False) -> Any:
    """Each output channel in 255 levels from -max to max."""
    by_output = ops.reshape(kernel, (kernel.shape[0] * kernel.shape[1], -1) if depthwise else (-1, kernel.shape[-1]))
    step = ops.maximum(ops.max(ops.abs(by_output), axis=0), 1e-12) / 127
    return kernel + ops.stop_gradient(ops.reshape(ops.round(by_output / step) * step - by_output, kernel.shape))


def rounded_activations(x: Any, limits: Any) -> Any:
    """256 levels from `limits[0]` to `limits[1]`, of which one is zero."""
    return keras.quantizers.fake_quant_with_min_max_vars(x, limits[0], limits[1])


def _rounded(
    call: Callable[..., Any], kernel: Any, depthwise: bool, limits: Any, learning: bool | None, x: Any, **kwargs: Any
) -> Any:
    seen = ops.cast(ops.stack([ops.minimum(ops.min(x), 0), ops.maximum(ops.max(x), 0)]), "float32")
    now = ops.where(ops.any(limits.value != 0), limits.value, ops.stop_gradient(seen))
    if learning:
        limits.assign(now * _RANGE_MOMENTUM + seen * (1 - _RANGE_MOMENTUM))
    with keras.StatelessScope([(kernel, rounded_kernel(kernel.value, depthwise=depthwise))]):
        return call(rounded_activations(x, now), **kwargs)


def _frozen(call: Callable[..., Any], x: Any, **kwargs: Any) -> Any:
    return call(x, training=False)


@contextmanager
def _calling(calls: Sequence[tuple[keras.Layer, Callable[..., Any]]]) -> Iterator[None]:
    """Wrapping layers instead would not reach those inside a user's own blocks."""
    before = [layer.call for layer, _ in calls]
    for layer, call in calls:
        layer.call = call
    try:
        yield
    finally:
        for (layer, _), call in zip(calls, before, strict=True):
            layer.call = call


def _weighted_layers(model: keras.Model) -> list[keras.Layer]:
    return [each for each in all_layers(model) if isinstance(each, _WEIGHTED)]


def _is_depthwise(layer: keras.Layer) -> bool:
    return isinstance(layer, keras.layers.DepthwiseConv2D)
