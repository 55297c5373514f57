"""The `meta.yaml` of a submission to the challenges of 2020 and 2021."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from asc_keras.common.errors import InputError, argument
from asc_keras.config import Experiment
from asc_keras.config.differences import FILLED_IN, differences
from asc_keras.features import front_end_from
from asc_keras.runs import Run


class Author(NamedTuple):
    """One of a submission's authors. The empty one is a form to fill in."""

    lastname: str = ""
    firstname: str = ""
    email: str = ""
    institute: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read "Lastname, Firstname, email, Institute"."""
        parts = [part.strip() for part in text.split(",", 3)]
        if len(parts) < 4 or "@" not in parts[2]:
            remedy = 'write "Lastname, Firstname, email, Institute"'
            raise InputError(f"{argument('authors', '--author')} has {text!r}; {remedy}")
        return cls(*parts)


def describe_system(
    run: Run, tested: Run, label: str, authors: Sequence[Author], size_bytes: int, task: str
) -> dict[str, Any]:
    """Return the content of the file for `run`, with the development scores of `tested`."""
    scores = _development_scores(run, tested)
    settings = run.settings
    record = run.record
    results = {"overall": _result(scores), "class_wise": _results_by_name(scores["classes"])}
    if task != "task1b":
        results["device_wise"] = _results_by_name(scores["devices"])
    return {
        "submission": {
            "label": label,
            "name": f"{settings.model.name} on {settings.features.name}",
            "abbreviation": settings.model.name.title().replace("_", "").replace("Resnet", "")[:10],
            "authors": _authors(authors or [Author()], abbreviation=label.split("_")[1]),
        },
        "system": {
            "description": _method(settings, record.pretrained),
            "complexity": {
                "total_parameters": record.parameters,
                "total_parameters_non_zero": record.non_zero_parameters,
                "model_size": round(size_bytes / 1024, 1),
            },
            "external_datasets": [{"name": f"{name} weights"} for name in record.pretrained],
            "source_code": None,
        },
        "results": {"development_dataset": results},
    }


def _development_scores(run: Run, tested: Run) -> dict[str, Any]:
    scores = tested.scores if tested.metrics.exists() else None
    if scores is None:
        remedy = f"pass the run on the official split as {argument('results')}"
        raise InputError(f"{tested.path}: has no development scores; {remedy}")
    for key in differences(run.settings, tested.settings):
        if not key.startswith("split.") and key not in FILLED_IN:
            remedy = f"pass a run with the same settings as {argument('results')}"
            raise InputError(f"{tested.path}: has another {key}, so it is another system; {remedy}")
    return scores


def _authors(authors: Sequence[Author], abbreviation: str) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = [
        {
            "lastname": author.lastname,
            "firstname": author.firstname,
            "email": author.email,
            "affiliation": {"abbreviation": abbreviation, "institute": author.institute},
        }
        for author in authors
    ]
    entries[0]["corresponding"] = True
    return entries


def _method(settings: Experiment, pretrained: Sequence[str]) -> dict[str, Any]:
    front_end = front_end_from(settings.features.model_dump())
    embeddings = front_end.network.name if front_end.network else None
    external_data = "pre-trained model" if pretrained else None

    augmentations = list(settings.augmentations)
    if settings.training.crop_fraction < 1:
        augmentations.insert(0, "crop")
    compression: list[str] = [settings.export.precision]
    if settings.compression.sparsity:
        compression.append("pruning")
    if settings.distillation.teachers:
        compression.append("knowledge distillation")

    return {
        "input_sampling_rate": f"{front_end.sample_rate_hz / 1000:g}kHz",
        "acoustic_features": None if embeddings else settings.features.name,
        "embeddings": embeddings,
        "data_augmentation": ", ".join(augmentations) or None,
        "machine_learning_method": settings.model.name,
        "ensemble_method_subsystem_count": None,
        "decision_making": None,
        "external_data_usage": "embeddings" if embeddings else external_data,
        "complexity_management": ", ".join(compression),
    }


def _results_by_name(scores_by_name: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _result(scores) for name, scores in scores_by_name.items()}


def _result(scores: Mapping[str, Any]) -> dict[str, Any]:
    return {"accuracy": round(100 * scores["accuracy"], 1), "logloss": round(scores["log_loss"], 3)}
