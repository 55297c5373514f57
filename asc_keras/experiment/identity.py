"""What makes two runs the same run."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd
import xxhash

from asc_keras.experiment.schema import Experiment

_MAY_CHANGE = (
    "description",
    "data",
    "budget",
    "budget.max_bytes",
    "budget.max_macs",
    "features.weights",
    "model.weights_file",
    "split.train_list",
    "training.tensorboard",
    "training.device",
    "training.compiled",
)
# A run fills these in itself, unless they are given.
LEARNT = ("clip_seconds", "features.band_means", "features.band_deviations")


def differences(one: Experiment, other: Experiment) -> dict[str, tuple[Any, Any]]:
    """The settings that can change a result and differ, with both values."""
    first, second = (dict(_flat(each.model_dump(mode="json"))) for each in (one, other))
    pairs = {key: (first.get(key), second.get(key)) for key in first | second if key not in _MAY_CHANGE}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def fingerprint(experiment: Experiment, clips: pd.DataFrame) -> str:
    """The same wherever the same thing is trained."""
    settings = [pair for pair in _flat(experiment.model_dump(mode="json")) if pair[0] not in _MAY_CHANGE]
    return digest(json.dumps(settings) + data_digest(clips))


def data_digest(clips: pd.DataFrame) -> str:
    return digest(
        "\0".join(cell for name in ("audio_hash", "label", "device", "split") for cell in clips[name].tolist())
    )


def digest(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(text.encode())


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
            if key == "augmentations":  # Their order matters, and one may have no options.
                yield key, list(value)
        else:
            yield prefix + key, value
