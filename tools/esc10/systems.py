"""The rows of the tables."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class System:
    """`earlier` names, by key, the rows whose run of the same fold this one learns from."""

    experiment: str = "small_data"
    overrides: dict[str, Any] = field(default_factory=dict)
    earlier: dict[str, str] = field(default_factory=dict)


SYSTEMS = {
    "trident_a": System("trident_a", {"training.epochs": 62, "training.batch_size": 16}),
    "small_data": System(),
}

_SHORT = {"training.epochs": 200, "training.schedule.warmup_epochs": 10}
_GENTLY = {"training.epochs": 20, "training.learning_rate": 1e-4, "training.schedule.warmup_epochs": 1}


def _short(changes: dict[str, Any], **earlier: str) -> System:
    keys = {"teacher": "distillation.teachers", "start": "training.start_from"}
    return System("small_data", _SHORT | changes, {keys[kind]: name for kind, name in earlier.items()})


ABLATIONS = {
    "200 epochs": _short({}),
    "another seed": _short({"seed": 1}),
    "no mix_sounds": _short({"augmentations.mix_sounds": False}),
    "mixup instead": _short({"augmentations.mix_sounds": False, "augmentations.mixup.alpha": 1}),
    "no warp": _short({"augmentations.warp": False}),
    "no gain": _short({"augmentations.gain": False}),
    "no bandwidth": _short({"augmentations.bandwidth": False}),
    "no masks": _short({"augmentations.spec_augment": False}),
    "no contrast": _short({"model.contrast": False}),
    "no circular crops": _short({"training.circular_crops": False}),
    "with freq_mixstyle": _short({"augmentations.freq_mixstyle": True}),
    "with impulse responses": _short({"augmentations.impulse_responses.probability": 0.6}),
    "pruned by half": _short({"compression.sparsity": 0.5}),
    "quantisation-aware": _short(_GENTLY | {"compression.quantization_aware": True}, start="200 epochs"),
    "ImageNet teacher": System("imagenet_teacher"),
    "taught by it": _short({"distillation.label_weight": 0.1}, teacher="ImageNet teacher"),
}
