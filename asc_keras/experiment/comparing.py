"""Runs side by side."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any, TypedDict

import xxhash

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike, atomic_write, picture_path
from asc_keras.common.messages import logger
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.stages import run


class System(TypedDict):
    """A row of the comparison. The spread is a standard deviation over folds and seeds."""

    name: str
    runs: int | None
    log_loss: float | None
    accuracy: float
    accuracy_spread: float | None
    bytes: int | None
    macs: int | None
    file_bytes: int | None
    published: bool
    pretrained: list[str]


# Of the sorted names in TAU 2020 Mobile's official test list, on which these were published.
_TAU_2020_TEST_LIST = "87e49a89f34b21a0"
_PUBLISHED = {
    "DCASE 2020 baseline": (1.365, 0.541, None),
    "DCASE 2021 baseline": (1.473, 0.477, 93_004),
    "Trident ResNet A": (1.006, 0.659, 116_626),
    "Trident ResNet A + SpecAug": (1.015, 0.649, 116_626),
    "Trident ResNet B": (1.014, 0.646, round(124.4 * 1024)),
    "Trident ResNet B + SpecAug": (0.968, 0.658, round(124.4 * 1024)),
    "ResNet-18 with CBAM": (None, 0.596, None),
}


def compare(runs: Sequence[PathLike], *, plot: PathLike | None = None) -> list[System]:
    """A row for each run or summary of runs, then the published rows if all were tested on their data."""
    folders = [RunFolder(each) for each in runs]
    systems = [_system(each) for each in folders]
    test_lists = {_digest([name for one in each.runs() for name in one.clips("test").filename]) for each in folders}
    if len(test_lists) > 1:
        logger.info("these runs were tested on different clips, so their scores are not comparable")
    if test_lists == {_TAU_2020_TEST_LIST}:
        systems += [
            System(
                name=f"{name} (published)",
                runs=None,
                log_loss=log_loss,
                accuracy=accuracy,
                accuracy_spread=None,
                bytes=size,
                macs=None,
                file_bytes=None,
                published=True,
                pretrained=[],
            )
            for name, (log_loss, accuracy, size) in _PUBLISHED.items()
        ]
    if plot:
        from asc_keras.evaluation.plots import accuracy_against_cost

        with atomic_write(picture_path(plot)) as temporary:
            accuracy_against_cost([dict(each) for each in systems]).savefig(temporary, dpi=120)
    return systems


def run_and_compare(experiments: Sequence[PathLike], *, out: PathLike | None = None, **options: Any) -> list[System]:
    """`run` each experiment into a folder of its name under `out`, and compare them."""
    folders = {Path(out or "runs", Path(each).stem): each for each in experiments}
    if len(folders) < len(experiments) or options.get("final"):
        raise InputError("experiments to compare need different names and test clips; rename one, or leave out --final")
    for each in experiments:
        load_experiment(each, options.get("overrides"))  # A mistake in the last should not wait for the others.
    runs = [run(each, out=folder, **options) for folder, each in folders.items()]
    return compare(runs)


def _digest(filenames: Sequence[str]) -> str:
    return xxhash.xxh3_64_hexdigest("\n".join(sorted({PurePath(name).stem for name in filenames})).encode())


def _system(folder: RunFolder) -> System:
    folder.check_finished()
    if (scores := folder.scores) is None:
        raise InputError(f"{folder.path}: holds no scores; give a run that has test clips")
    facts = folder.runs()[0].facts()
    return System(
        name=str(folder.path),
        runs=len(folder.runs()),
        log_loss=scores["log_loss"],
        accuracy=scores["accuracy"],
        accuracy_spread=(scores.get("standard_deviation") or {}).get("accuracy"),
        bytes=facts["bytes"],
        macs=facts["macs"],
        file_bytes=facts["file_bytes"],
        published=False,
        pretrained=facts.get("pretrained", []),
    )
