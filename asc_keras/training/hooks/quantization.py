"""Quantisation-aware training, in TFLite's scheme: kernels by channel around zero, activations by tensor."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
from keras import ops

from asc_keras.models.tracing import all_layers
from asc_keras.training.hooks.base import Hook

_RANGE_MOMENTUM = 0.99
_QUANTIZED_LAYERS = (keras.layers.Conv2D, keras.layers.DepthwiseConv2D, keras.layers.Dense)

_Call = Callable[..., Any]


class QuantizationAwareTraining(Hook):
    """Train the model as `QuantizationAware`, and ship it with rounded kernels. The model must come trained."""

    freezes_statistics = True

    def wrap_model(self, model: keras.Model) -> keras.Model:
        return QuantizationAware(model)

    def adjust_copy(self, model: keras.Model) -> None:
        round_kernels(model)


class QuantizationAware(keras.Model):
    """A trained model as int8 would compute it, to be trained further.

    Each convolution and dense layer sees its input and its kernel rounded to 8 bits, and gradients pass
    through the rounding. Batch normalisation keeps its statistics. Folding it into a kernel would only scale
    each channel, and so changes no rounding.

    Args:
        model: The trained model, whose weights, input and output this one shares.
    """

    def __init__(self, model: keras.Model, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.model = model
        self.ranges = [
            self.add_weight(shape=(2,), initializer="zeros", trainable=False, aggregation="mean")
            for _ in _quantized_layers(model)
        ]
        self.built = True

    def call(self, x: Any, training: bool | None = None) -> Any:
        new_calls: list[tuple[keras.Layer, _Call]] = []
        for layer in all_layers(self.model):
            if isinstance(layer, keras.layers.BatchNormalization):
                new_calls.append((layer, partial(_call_frozen, layer.call)))
        for layer, input_range in zip(_quantized_layers(self.model), self.ranges, strict=True):
            new_calls.append((layer, partial(_call_rounded, layer, layer.call, input_range, training)))
        with _replacing_calls(new_calls):
            return self.model(x, training=training)


def round_kernels(model: keras.Model) -> None:
    """Put the kernels on the grid that `QuantizationAware` trained them for, so that the export rounds nothing more.

    Args:
        model: The model that `QuantizationAware` was given. It is changed in place.
    """
    for layer in _quantized_layers(model):
        layer.kernel.assign(_rounded_kernel_of(layer))


def rounded_kernel(kernel: Any, *, depthwise: bool = False) -> Any:
    """Return the kernel with each output channel rounded to 255 levels, from minus to plus its largest magnitude."""
    if depthwise:
        by_channel = ops.reshape(kernel, (kernel.shape[0] * kernel.shape[1], -1))
    else:
        by_channel = ops.reshape(kernel, (-1, kernel.shape[-1]))
    step = ops.maximum(ops.max(ops.abs(by_channel), axis=0), 1e-12) / 127
    rounding_error = ops.round(by_channel / step) * step - by_channel
    return kernel + ops.stop_gradient(ops.reshape(rounding_error, kernel.shape))


def rounded_activations(x: Any, limits: Any) -> Any:
    """Return `x` rounded to 256 levels from `limits[0]` to `limits[1]`, of which one is zero."""
    return keras.quantizers.fake_quant_with_min_max_vars(x, limits[0], limits[1])


def _rounded_kernel_of(layer: keras.Layer) -> Any:
    return rounded_kernel(layer.kernel.value, depthwise=isinstance(layer, keras.layers.DepthwiseConv2D))


def _call_rounded(
    layer: keras.Layer, call: _Call, input_range: keras.Variable, is_training: bool | None, x: Any, **kwargs: Any
) -> Any:
    """Call a layer on its rounded input and kernel. The input's range is a moving average over the batches."""
    batch_range = ops.cast(ops.stack([ops.minimum(ops.min(x), 0), ops.maximum(ops.max(x), 0)]), "float32")
    has_range = ops.any(input_range.value != 0)
    limits = ops.where(has_range, input_range.value, ops.stop_gradient(batch_range))
    if is_training:
        input_range.assign(limits * _RANGE_MOMENTUM + batch_range * (1 - _RANGE_MOMENTUM))
    with keras.StatelessScope([(layer.kernel, _rounded_kernel_of(layer))]):
        return call(rounded_activations(x, limits), **kwargs)


def _call_frozen(call: _Call, x: Any, **kwargs: Any) -> Any:
    return call(x, training=False)


@contextmanager
def _replacing_calls(new_calls: Sequence[tuple[keras.Layer, _Call]]) -> Iterator[None]:
    """Give layers other `call` methods for a while. Wrapping them would not reach those in a user's own blocks."""
    old_calls = [(layer, layer.call) for layer, _ in new_calls]
    for layer, call in new_calls:
        layer.call = call
    try:
        yield
    finally:
        for layer, call in old_calls:
            layer.call = call


def _quantized_layers(model: keras.Model) -> list[keras.Layer]:
    return [layer for layer in all_layers(model) if isinstance(layer, _QUANTIZED_LAYERS)]
