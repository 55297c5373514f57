"""`submit`: a run's answers on an evaluation set, in the files that the organisers ask for."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from asc_keras import datasets
from asc_keras.artifacts import SavedModel, size
from asc_keras.challenge.system_description import Author, describe_system
from asc_keras.common.errors import InputError, argument
from asc_keras.common.files import PathLike, write_text
from asc_keras.common.messages import logger
from asc_keras.common.parallel import results_or_raise
from asc_keras.config import yaml_text
from asc_keras.evaluation import write_challenge_output
from asc_keras.runs import Run

_LABELS_OF_TASK_1B = ("indoor", "outdoor", "transportation")
_CLIPS_IN_EVALUATION_SET = {
    (2020, "task1a"): 11_880,
    (2020, "task1b"): 8_640,
    (2021, "task1a"): 7_920,
    (2022, "task1"): 118_800,
    (2023, "task1"): 118_800,
    (2024, "task1"): 135_730,
}
# Only 2020 and 2021 get a whole entry.
_STILL_NEEDED = {
    2022: "a meta.yaml",
    2023: "a meta.yaml",
    2024: "a meta.yaml, and an output file for each training subset",
    2025: "a meta.yaml and an inference package",
}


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
    """Predict an unlabelled evaluation set with a run's exported file, and write a submission.

    Args:
        run: A finished run's folder.
        data: The evaluation set.
        out: The folder in which `task1/<label>/` is made.
        year: By default that of the run's budget, or else 2020.
        authors: Each as "Lastname, Firstname, email, Institute". The first is the corresponding author.
        label: `<Lastname>_<Institute>_<task>_<1-4>`; by default the first author's number 1.
        results: The run whose development scores are reported, for a `run` that was trained with `final`.

    Returns:
        The paths of the output file and, for 2020 and 2021, of the system's description.
    """
    model = SavedModel.open(run)
    run = Run(run)
    run.check_finished()
    classifier = model.classifier()
    is_task_1b = classifier.labels == _LABELS_OF_TASK_1B
    year = year or _default_year(run, is_task_1b)
    task = _task(year, is_task_1b)
    has_budget = (year, task) != (2020, "task1a")
    measured = size(model, rules=f"dcase{year}" if has_budget else "none")
    measured.enforce(run.path, remedy=f"submit another run, or give the right {argument('year')}")

    people = [Author.parse(text) for text in authors]
    label = label or _default_label(people, task)
    _check_label(label, task)
    folder = Path(out, "task1", label)
    output_file = folder / f"{label}.output.csv"
    meta_file = folder / f"{label}.meta.yaml"
    if output_file.exists() or meta_file.exists():
        remedy = f"choose another {argument('label')} or {argument('out')}"
        raise InputError(f"{folder}: holds a submission already; {remedy}")
    description = None
    if year not in _STILL_NEEDED:  # Made first, so that a wrong `results` is refused before the long part.
        description = describe_system(run, Run(results or run), label, people, measured.bytes, task)

    files = datasets.unlabelled(data)
    expected = _CLIPS_IN_EVALUATION_SET.get((year, task), len(files))
    if len(files) != expected:
        logger.warning(f"{data} has {len(files):,} clips, where the evaluation set of {year} has {expected:,}")
    predictions = results_or_raise([prediction for _, prediction in classifier.predict_all(files)])
    probabilities = np.array([list(prediction.probabilities.values()) for prediction in predictions])
    write_challenge_output(output_file, [path.name for path in files], probabilities, classifier.labels)

    if description is None:
        logger.warning(f"this is not yet a whole entry: the organisers of {year} also ask for {_STILL_NEEDED[year]}")
        return [output_file]
    write_text(meta_file, yaml_text.dump(description))
    if not people:
        logger.warning(f"{meta_file}: fill in the authors and the label, or pass {argument('authors', '--author')}")
    return [output_file, meta_file]


def _default_year(run: Run, is_task_1b: bool) -> int:
    budget = run.settings.budget
    if isinstance(budget, str) and budget.startswith("dcase") and not is_task_1b:
        return int(budget.removeprefix("dcase"))
    return 2020


def _task(year: int, is_task_1b: bool) -> str:
    if year > 2021:
        return "task1"
    return "task1b" if is_task_1b else "task1a"


def _default_label(people: Sequence[Author], task: str) -> str:
    names = (people[0].lastname, people[0].institute) if people else ("Lastname", "Institute")
    lastname, institute = (re.sub(r"[\W_]", "", name) for name in names)
    return f"{lastname}_{institute}_{task}_1"


def _check_label(label: str, task: str) -> None:
    word = r"(?:[^\W_]|-)+"
    if not re.fullmatch(rf"{word}_{word}_{task}_[1-4]", label):
        remedy = f"write <Lastname>_<Institute>_{task}_<1-4>, with no other _ or ."
        raise InputError(f"{argument('label')} is {label}; {remedy}")
