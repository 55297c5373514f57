"""What the models that start from YAMNet ask of the other settings."""

import json

from asc_keras.common.errors import InputError
from asc_keras.config import Experiment
from asc_keras.features import FrontEnd

# Other rates, bands and floors are the user's to try. These would give YAMNet's layers an input that they cannot take.
_REQUIRED_FEATURES = {"name": "log_mel", "bands": 64, "deltas": False, "scaling": "none"}


def check_yamnet_settings(settings: Experiment, front_end: FrontEnd) -> None:
    """Refuse settings that do not suit the model, before any features are extracted."""
    model = settings.model.name
    is_taught = model == "small_yamnet" and not settings.compression.quantization_aware
    if settings.unlabelled is not None and not is_taught:
        raise InputError("unlabelled needs a model that YAMNet teaches; use the experiment pretrained, or leave it out")
    if settings.training.epochs is None and settings.training.work.epochs == 0 and model != "whole_yamnet":
        raise InputError(f"training.work.epochs is 0, which would leave {model} untrained; use 1 or more")
    if model not in ("small_yamnet", "whole_yamnet"):
        return
    features = front_end.spec()
    for key, required in _REQUIRED_FEATURES.items():
        if features.get(key) != required:
            raise InputError(
                f"{model} starts from YAMNet, which needs features.{key} = {json.dumps(required)}; "
                "keep that, or use the experiment small_data"
            )
