"""The models that start from YAMNet: their hooks, and what they ask of the other settings."""

import json

from asc_keras import models
from asc_keras.common.errors import InputError
from asc_keras.config import Experiment
from asc_keras.features import FrontEnd
from asc_keras.training import FittedYamnetHead, TaughtByYamnet
from asc_keras.training.transfer.base import YamnetHook
from asc_keras.weights import yamnet

_HOOKS: dict[object, type[YamnetHook]] = {models.small_yamnet: TaughtByYamnet, models.whole_yamnet: FittedYamnetHead}

# Other rates, bands and floors are the user's to try. These would give YAMNet's layers an input that they cannot take.
_REQUIRED_FEATURES = {"name": "log_mel", "bands": 64, "deltas": False, "scaling": "none"}


def yamnet_hook(settings: Experiment) -> type[YamnetHook] | None:
    """Return the kind of hook that the model trains with, if any. Quantisation-aware training takes its place."""
    if settings.compression.quantization_aware:
        return None
    return _HOOKS.get(models.MODELS[settings.model.name])


def check_yamnet_settings(settings: Experiment, front_end: FrontEnd) -> None:
    """Refuse settings that do not suit the model."""
    name, hook = settings.model.name, yamnet_hook(settings)
    if settings.unlabelled is not None and not (hook and hook.teaches):
        raise InputError("unlabelled needs a model that YAMNet teaches; use the experiment pretrained, or leave it out")
    has_no_epoch = settings.training.epochs is None and settings.training.work.epochs == 0
    if has_no_epoch and (hook is None or hook.teaches):
        raise InputError(f"training.work.epochs is 0, which would leave {name} untrained; use 1 or more")
    if has_no_epoch and (
        settings.training.start_from or settings.distillation.teachers or settings.compression.sparsity
    ):
        raise InputError(f"{name} trains for no epoch, so it is not tuned, taught or pruned; set training.epochs")
    if hook is None:
        return
    features = front_end.spec()
    for key, required in _REQUIRED_FEATURES.items():
        if features.get(key) != required:
            raise InputError(
                f"{name} starts from YAMNet, which needs features.{key} = {json.dumps(required)}; "
                "keep that, or use the experiment small_data"
            )


def fetch_starting_weights(settings: Experiment) -> None:
    """Find or download the weights that the model's hook will need, so that a run without them stops early."""
    if yamnet_hook(settings) is not None:
        yamnet.locate()
