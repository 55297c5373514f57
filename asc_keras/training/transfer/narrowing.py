"""Narrowing YAMNet's layers to the channels that matter for the training clips."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from asc_keras.models import yamnet
from asc_keras.models.yamnet import Weights
from asc_keras.weights import yamnet_layers

_PENALTY = 1e-3  # Keeps the least squares steady where channels are dead or alike.


def narrowed_weights(lower_output: np.ndarray, widths: Sequence[int]) -> dict[str, Weights]:
    """Return the first weights of `small_yamnet`'s trained convolutions, by their names.

    Each layer keeps the channels that best explain what the next one receives. That next layer is then fitted by
    least squares to give from the kept channels what it gave from all (He, Zhang and Sun, ICCV 2017).

    Args:
        lower_output: The lower layers' activations for some training clips, `(examples, 8, columns, 128)`.
        widths: How many channels to keep, from layer 5 on.
    """
    published = yamnet.published_weights()
    narrowed = {}
    whole_input = narrow_input = lower_output
    for number, width in enumerate(widths, yamnet_layers.LOWER_LAYERS + 1):
        name, depthwise_name = f"pointwise{number}", f"depthwise{number + 1}"
        sums = whole_input @ published[name].kernel[0, 0] + published[name].bias
        if narrow_input is whole_input:
            kernel, bias = published[name].kernel[0, 0], published[name].bias
        else:
            kernel, bias = _least_squares(_rows(narrow_input), _rows(sums))

        depthwise = published[depthwise_name]
        whole_input = _depthwise(sums.clip(0, 6), depthwise, depthwise_name)
        kept = _most_telling_channels(_rows(whole_input), published[f"pointwise{number + 1}"].kernel[0, 0], width)
        narrowed[name] = Weights(kernel[None, None, :, kept], bias[kept])
        narrowed[depthwise_name] = Weights(depthwise.kernel[:, :, kept], depthwise.bias[kept])
        narrow_output = (narrow_input @ kernel[:, kept] + bias[kept]).clip(0, 6)
        narrow_input = _depthwise(narrow_output, narrowed[depthwise_name], depthwise_name)
    del narrowed[depthwise_name]  # The model ends with a pointwise convolution.
    return narrowed


def _most_telling_channels(activations: np.ndarray, next_kernel: np.ndarray, count: int) -> np.ndarray:
    """Pick channels one by one, each explaining the most of the next layer's sums that is still unexplained."""
    covariance = np.cov(activations, rowvar=False)
    with_sums = covariance @ next_kernel
    kept: list[int] = []
    for _ in range(count):
        variances = np.diag(covariance) + 1e-6
        explained = np.square(with_sums).sum(axis=1) / variances
        explained[kept] = -np.inf
        channel = int(explained.argmax())
        kept.append(channel)
        slopes = covariance[:, channel] / variances[channel]
        with_sums = with_sums - np.outer(slopes, with_sums[channel])
        covariance = covariance - np.outer(slopes, covariance[channel])
    return np.sort(kept)


def _least_squares(inputs: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = inputs.mean(axis=0)
    centred = inputs - mean
    products = centred.T @ centred + _PENALTY * len(inputs) * np.eye(len(mean), dtype=np.float32)
    kernel = np.linalg.solve(products, centred.T @ outputs)
    return kernel, outputs.mean(axis=0) - mean @ kernel


def _depthwise(maps: np.ndarray, weights: Weights, name: str) -> np.ndarray:
    sums = ops.convert_to_numpy(ops.depthwise_conv(maps, weights.kernel, yamnet_layers.stride_of(name), "same"))
    return (sums + weights.bias).clip(0, 6)


def _rows(maps: np.ndarray) -> np.ndarray:
    return maps.reshape(-1, maps.shape[-1])
