"""Writing the folder for a firmware project."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asc_keras import tflite
from asc_keras.common.errors import CheckFailed, InputError, argument, error_context
from asc_keras.common.files import PathLike, atomic_write, write_text
from asc_keras.common.messages import logger
from asc_keras.deploy.micro.front_end import FULL_SCALE
from asc_keras.deploy.micro.memory import Ram
from asc_keras.deploy.micro.operators import is_int8
from asc_keras.deploy.micro.plan import Plan
from asc_keras.deploy.micro.planning import plan_for
from asc_keras.deploy.micro.self_test import made_up_sound
from asc_keras.deploy.micro.sources import FILE_NAMES, sources_of
from asc_keras.deploy.micro.verification import difference_from_windows, verify
from asc_keras.deploy.own_files import check_writable, has_notice
from asc_keras.runtime.card import ENTRY, ModelCard

_MODEL_ARRAY = re.compile(rb"const unsigned char asc_(\w+)_model\[")
_DOUBTFUL_DIFFERENCE = 0.15


@dataclass(frozen=True)
class MicroFolder:
    """A written folder.

    Attributes:
        path: The folder.
        plan: How the model runs there.
        ram: Its static RAM, part by part.
        windowed_difference: The largest difference between one of its probabilities and the windowed model's, as a
            mean over the recordings.
        runtime_difference: The largest difference between its outputs in TensorFlow Lite Micro and in LiteRT. It is
            None if the `tflite-micro` package is not installed, and the arenas are then upper estimates.
    """

    path: Path
    plan: Plan
    ram: Ram
    windowed_difference: float
    runtime_difference: float | None


def write_micro_folder(
    model: PathLike,
    out: PathLike,
    recordings: Sequence[np.ndarray] = (),
    *,
    seconds: float | None = None,
    hop: float | None = None,
    max_ram_bytes: int | None = None,
) -> MicroFolder:
    """Check an int8 model in the form that a microcontroller runs, and write its C sources.

    Args:
        model: An int8 `.tflite` file that this library wrote.
        out: The folder. An earlier export in it is replaced, and other files stay.
        recordings: A few real sounds to check on, each mono float32 `(samples,)` at the front end's rate.
        seconds: Another length for the window, for a model that runs a row at a time.
        hop: The seconds from one answer to the next; by default about 1.
        max_ram_bytes: A limit on the RAM.

    Returns:
        The folder, its RAM, and how close its answers are to the model's.

    Raises:
        InputError: If the model has no form in C, or the folder holds files that would be overwritten.
        CheckFailed: If the answers are off, or the RAM is over the limit. Nothing is then written.
    """
    out = Path(out)
    check_folder(out)
    content = tflite.read(Path(model))
    with error_context(model):
        graph = tflite.parse(content)
        card = ModelCard.from_bytes(graph.metadata.get(ENTRY))
        if not is_int8(graph):
            raise InputError("is not in int8; export its run folder or its .keras file, which can be quantised")

    plan = plan_for(graph, card, seconds=seconds, hop=hop)
    models = {f"{stage.name}.tflite": stage.content for stage in plan.stages}
    check_writable(out, models, _earlier_models(out))
    sounds = [sound[: card.samples] for sound in recordings] or [made_up_sound(card.samples) / FULL_SCALE]
    difference = difference_from_windows(plan, graph, sounds)
    try:
        verified = verify(plan, sounds)
        _check_ram(verified.ram, plan, max_ram_bytes)
    except CheckFailed as error:
        raise CheckFailed(f"{out}: not written, as {error}") from None

    _write(out, models, sources_of(plan, card, verified, has_recordings=len(recordings) > 0))
    if plan.why_not_streamed:
        logger.warning(
            f"{out}: holds a whole window at once, and so needs {verified.ram.total:,} B of RAM, because "
            f"{plan.why_not_streamed}; the model of the experiment pretrained needs far less"
        )
    if len(recordings) > 0 and difference > _DOUBTFUL_DIFFERENCE:
        logger.warning(
            f"{out}: its probabilities lie {difference:.2f} from the windowed model's on average, since a stream has "
            "no padded edges; compare their accuracies, and if the stream's is lower, train on longer clips"
        )
    return MicroFolder(out, plan, verified.ram, difference, verified.runtime_difference)


def check_folder(out: PathLike) -> None:
    """Raise an `InputError` if an export to this folder would overwrite a source file that no export wrote."""
    check_writable(Path(out), FILE_NAMES, earlier_models=())


def _check_ram(ram: Ram, plan: Plan, limit: int | None) -> None:
    if limit is not None and ram.total > limit:
        reason = f" ({plan.why_not_streamed})" if plan.why_not_streamed else ""
        raise CheckFailed(
            f"it needs {ram.total:,} B of RAM, over the {limit:,} B of budget.max_ram_bytes{reason}; "
            f"use a longer {argument('hop')} or a shorter window"
        )


def _earlier_models(folder: Path) -> set[str]:
    """Return the names of the `.tflite` files that an earlier export wrote. Its `asc_models.c` lists them."""
    arrays = folder / "asc_models.c"
    if not has_notice(arrays):
        return set()
    return {f"{name.decode()}.tflite" for name in _MODEL_ARRAY.findall(arrays.read_bytes())}


def _write(out: Path, models: dict[str, bytes], sources: dict[str, str]) -> None:
    for name in _earlier_models(out):  # An earlier export may have had more stages.
        (out / name).unlink(missing_ok=True)
    for name, text in sources.items():  # These go first, since they mark the models as ours.
        write_text(out / name, text)
    for name, content in models.items():
        with atomic_write(out / name) as temporary:
            temporary.write_bytes(content)
