"""ResNet-18's ImageNet weights, as timm publishes them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from asc_keras.common.errors import InputError

REPOSITORY = "timm/resnet18.a1_in1k"

_NORM = ("weight", "bias", "running_mean", "running_var")


def read(path: str | None, *, channels: int) -> dict[str, list[np.ndarray]]:
    """Each layer's arrays in Keras' layout, under the names of `models.imagenet_resnet18`.

    Args:
        channels: Of the input. They share the sum of the first kernel's three colours.
    """
    try:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        file = Path(path).expanduser() if path else _downloaded()
    except ImportError:
        raise InputError('ImageNet weights need an extra; run pip install "asc-keras[imagenet]"') from None
    layers = {}
    try:
        tensors = load_file(file)
        for ours, kernel, norm in _names():
            layers[ours] = [tensors[f"{kernel}.weight"].transpose(2, 3, 1, 0)]
            layers[f"{ours}_norm"] = [tensors[f"{norm}.{each}"] for each in _NORM]
    except (OSError, KeyError, SafetensorError):
        raise InputError(f"{file}: holds no ResNet-18; give the model.safetensors of {REPOSITORY}") from None
    layers["stem"] = [layers["stem"][0].sum(axis=2, keepdims=True).repeat(channels, axis=2) / channels]
    return layers


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, "model.safetensors"))
    except OSError:
        raise InputError(f"{REPOSITORY} cannot be fetched; give its model.safetensors as model.weights_file") from None


def _names() -> Iterator[tuple[str, str, str]]:
    yield "stem", "conv1", "bn1"
    for stage in range(1, 5):
        for number, letter in enumerate("ab"):
            ours, theirs = f"stage{stage}{letter}", f"layer{stage}.{number}"
            yield f"{ours}_first", f"{theirs}.conv1", f"{theirs}.bn1"
            yield f"{ours}_second", f"{theirs}.conv2", f"{theirs}.bn2"
        if stage > 1:
            yield f"stage{stage}a_shortcut", f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1"
