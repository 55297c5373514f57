"""ResNet-18's ImageNet weights, as timm publishes them."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from asc_keras.common.errors import InputError

REPOSITORY = "timm/resnet18.a1_in1k"

_NORM_ARRAYS = ("weight", "bias", "running_mean", "running_var")


def read(path: str | None, *, channels: int) -> dict[str, list[np.ndarray]]:
    """Return each layer's arrays in Keras' layout, under the layer names of `models.imagenet_resnet18`.

    A file is read once in a process, unless it changes.

    Args:
        path: A `.safetensors` file in timm's layout, or None to fetch the published one.
        channels: The number of input channels. They share the sum of the first kernel's three colours.

    Raises:
        InputError: If the file cannot be fetched or read, or the `imagenet` extra is not installed.
    """
    try:
        file = Path(path).expanduser() if path else _download()
        layers = dict(_read_file(file.resolve(), _version_of(file)))
    except ImportError:
        raise InputError('ImageNet weights need an extra; run pip install "asc-keras[imagenet]"') from None
    grey_kernel = layers["stem"][0].sum(axis=2, keepdims=True)
    layers["stem"] = [grey_kernel.repeat(channels, axis=2) / channels]
    return layers


@cache
def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, "model.safetensors"))
    except OSError:
        raise InputError(f"{REPOSITORY} cannot be fetched; give its model.safetensors as model.weights_file") from None


def _version_of(file: Path) -> tuple[int, int]:
    try:
        status = file.stat()
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; give the model.safetensors of {REPOSITORY}") from None
    return status.st_size, status.st_mtime_ns


@cache
def _read_file(file: Path, version: tuple[int, int]) -> dict[str, list[np.ndarray]]:
    """The version is only there to be part of the cache's key."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    layers = {}
    try:
        tensors = load_file(file)
        for name, convolution, norm in _layer_names():
            layers[name] = [tensors[f"{convolution}.weight"].transpose(2, 3, 1, 0)]
            layers[f"{name}_norm"] = [tensors[f"{norm}.{array}"] for array in _NORM_ARRAYS]
    except (OSError, KeyError, SafetensorError):
        raise InputError(f"{file}: holds no ResNet-18; give the model.safetensors of {REPOSITORY}") from None
    return layers


def _layer_names() -> Iterator[tuple[str, str, str]]:
    """Yield our name of each convolution, with timm's names of it and of its normalisation."""
    yield "stem", "conv1", "bn1"
    for stage in range(1, 5):
        for number, letter in enumerate("ab"):
            ours = f"stage{stage}{letter}"
            theirs = f"layer{stage}.{number}"
            yield f"{ours}_first", f"{theirs}.conv1", f"{theirs}.bn1"
            yield f"{ours}_second", f"{theirs}.conv2", f"{theirs}.bn2"
        if stage > 1:
            yield f"stage{stage}a_shortcut", f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1"
