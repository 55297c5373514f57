"""A challenge submission: the output file, and for 2020 and 2021, the description of the system."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from asc_keras import datasets
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike, write_text
from asc_keras.common.messages import logger
from asc_keras.common.parallel import results_or_raise
from asc_keras.evaluation.outputs import write_challenge_output
from asc_keras.experiment import yaml_text
from asc_keras.experiment.identity import LEARNT, differences
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.sizing import size
from asc_keras.runtime import Classifier

_THREE_CLASSES = ("indoor", "outdoor", "transportation")
_ROWS = {(2020, "task1a"): 11880, (2020, "task1b"): 8640, (2021, "task1a"): 7920, (2022, "task1"): 118800}
_ROWS |= {(2023, "task1"): 118800, (2024, "task1"): 135730}
_AUTHOR_FIELDS = ("lastname", "firstname", "email", "affiliation")


def submit(
    run: PathLike,
    data: PathLike,
    out: PathLike,
    *,
    year: int | None = None,
    authors: Sequence[str] = (),
    label: str | None = None,
    results: PathLike | None = None,
) -> list[Path]:
    """Predict an unlabelled evaluation set with a run's exported file, and give the files written.

    Args:
        year: By default that of the run's budget, or else 2020.
        authors: Each as "Lastname, Firstname, email, Institute"; the first corresponds.
        label: `<Lastname>_<Institute>_<task>_<1-4>`; by default the first author's number 1.
        results: The run whose development scores are reported, for a `run` that was trained with `--final`.
    """
    folder = RunFolder(run)
    folder.check_finished()
    classifier, budget = Classifier(folder), load_experiment(folder.experiment).budget
    is_1b = classifier.labels == _THREE_CLASSES
    year = year or (int(budget[-4:]) if isinstance(budget, str) and budget != "none" and not is_1b else 2020)
    task = "task1" if year > 2021 else "task1b" if is_1b else "task1a"
    measured = size(folder, rules="none" if (year, task) == (2020, "task1a") else f"dcase{year}")
    measured.enforce(run, remedy="submit another run, or give the right --year")
    people = [_author(text) for text in authors]
    label = _checked_label(label or _default_label(people, task), task)
    output_file, meta_file = (Path(out, "task1", label, f"{label}.{kind}") for kind in ("output.csv", "meta.yaml"))
    if output_file.exists() or meta_file.exists():
        raise InputError(f"{output_file.parent}: holds a submission already; choose another --label or --out")
    meta = _meta(folder, RunFolder(results or run), label, people, measured.bytes, is_1b) if year <= 2021 else None
    files = datasets.unlabelled(data)
    if len(files) != _ROWS.get((year, task), len(files)):
        logger.info(f"{data} has {len(files):,} clips, where the evaluation set of {year} has {_ROWS[year, task]:,}")
    predictions = results_or_raise([each for _, each in classifier.predict_all(files)])
    probabilities = np.array([list(each.probabilities.values()) for each in predictions])
    write_challenge_output(output_file, [each.name for each in files], probabilities, classifier.labels)
    if meta is None:
        return [output_file]
    write_text(meta_file, yaml_text.dump(meta))
    if not people:
        logger.info(f"{meta_file}: fill in the authors and the label, or pass --author")
    return [output_file, meta_file]


def _author(text: str) -> dict[str, str]:
    parts = [part.strip() for part in text.split(",", 3)]
    if len(parts) < 4 or "@" not in parts[2]:
        raise InputError(f'--author is {text!r}; write "Lastname, Firstname, email, Institute"')
    return dict(zip(_AUTHOR_FIELDS, parts, strict=True))


def _default_label(people: list[dict[str, str]], task: str) -> str:
    names = (people[0]["lastname"], people[0]["affiliation"]) if people else ("Lastname", "Institute")
    return "_".join([*(re.sub(r"[\W_]", "", name) for name in names), task, "1"])


def _checked_label(label: str, task: str) -> str:
    if not re.fullmatch(rf"(?:(?:[^\W_]|-)+_){{2}}{task}_[1-4]", label):
        raise InputError(f"--label is {label}; write <Lastname>_<Institute>_{task}_<1-4>, with no other _ or .")
    return label


def _meta(
    run: RunFolder, tested: RunFolder, label: str, people: list[dict[str, str]], size_bytes: int, is_1b: bool
) -> dict[str, Any]:
    if not tested.metrics.exists():
        raise InputError(f"{tested.path}: has no development scores; pass the run on the official split as --results")
    settings, facts, scores = load_experiment(run.experiment), run.facts(), tested.scores or {}
    for key in differences(settings, load_experiment(tested.experiment)):
        if not key.startswith("split.") and key not in LEARNT:
            raise InputError(f"{tested.path}: has another {key}, so it is another system; give its twin as --results")
    is_embedding = settings.features.name.startswith("openl3")
    pretrained = facts.get("pretrained", [])
    compression = {
        settings.export.precision: True,
        "pruning": settings.compression.sparsity,
        "knowledge distillation": settings.distillation.teachers,
    }
    authors: list[dict[str, Any]] = [
        {**each, "affiliation": {"abbreviation": label.split("_")[1], "institute": each["affiliation"]}}
        for each in people or [dict.fromkeys(_AUTHOR_FIELDS, "")]
    ]
    authors[0]["corresponding"] = True
    return {
        "submission": {
            "label": label,
            "name": f"{settings.model.name} on {settings.features.name}",
            "abbreviation": settings.model.name.title().replace("_", "").replace("Resnet", "")[:10],
            "authors": authors,
        },
        "system": {
            "description": {
                "input_sampling_rate": f"{settings.features.options['sample_rate_hz'] / 1000:g}kHz",
                "acoustic_features": None if is_embedding else settings.features.name,
                "embeddings": "OpenL3" if is_embedding else None,
                "data_augmentation": ", ".join(
                    [*["crop"] * (settings.training.crop_fraction < 1), *settings.augmentations]
                )
                or None,
                "machine_learning_method": settings.model.name,
                "ensemble_method_subsystem_count": None,
                "decision_making": None,
                "external_data_usage": "embeddings" if is_embedding else "pre-trained model" if pretrained else None,
                "complexity_management": ", ".join(name for name, is_used in compression.items() if is_used),
            },
            "complexity": {
                "total_parameters": facts["parameters"],
                "total_parameters_non_zero": facts["non_zero_parameters"],
                "model_size": round(size_bytes / 1024, 1),
            },
            "external_datasets": [{"name": f"{name} weights"} for name in pretrained],
            "source_code": None,
        },
        "results": {
            "development_dataset": {
                "overall": _result(scores),
                "class_wise": {name: _result(each) for name, each in scores["classes"].items()},
                **({} if is_1b else {"device_wise": {name: _result(each) for name, each in scores["devices"].items()}}),
            }
        },
    }


def _result(scores: Mapping[str, Any]) -> dict[str, float]:
    return {"accuracy": round(100 * scores["accuracy"], 1), "logloss": round(scores["log_loss"], 3)}
