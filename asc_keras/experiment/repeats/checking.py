"""Trying each combination of settings before any run trains.

This also fills the caches of features and fingerprints, so that worker processes only read them.
"""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from asc_keras.common.errors import CheckFailed, error_context
from asc_keras.common.messages import logger
from asc_keras.experiment import data as clip_data
from asc_keras.experiment.repeats.plans import PlannedRun, lacks_test_clips
from asc_keras.overlap import KnownClips

if TYPE_CHECKING:
    from asc_keras.experiment.prepare import Job

_BYTES_OF_PROCESS = 1_500_000_000  # TensorFlow, its converter and YAMNet, before any batch.


@dataclass(frozen=True)
class Needs:
    """What a run asks of the machine.

    Attributes:
        memory_bytes: An estimate of the most that its process takes.
        reason_to_stay: Why it cannot train in a worker process, or None if it can.
    """

    memory_bytes: int
    reason_to_stay: str | None


def check_runs(planned: Sequence[PlannedRun]) -> list[Needs]:
    """Raise what the first run of each combination would raise before training, and return what each one needs."""
    firsts: dict[str, PlannedRun] = {}
    for one in planned:
        firsts.setdefault(one.combination, one)
    if len(firsts) > 1:
        logger.info(f"checking {len(firsts):,} combinations")
        _check_options(list(firsts.values()))
    needs = []
    with _saying_things_once():
        for one in firsts.values():
            with _naming(one.combination):
                needs.append(_check_run(one))
    return needs


def _check_options(planned: Sequence[PlannedRun]) -> None:
    """A misspelt option in the last combination should not wait for the features of the others."""
    from asc_keras.config import parts

    for one in planned:
        with _naming(one.combination):
            parts.with_all_options(one.settings)


def _check_run(planned: PlannedRun) -> Needs:
    table, front_end = clip_data.load_data(planned.settings)
    table = clip_data.clips_in_use(planned.settings, table, front_end)

    # Only now is TensorFlow loaded, so that a mistake in the data is reported at once.
    from asc_keras.experiment.prepare import prepare
    from asc_keras.experiment.train import assemble
    from asc_keras.training import keeping_random_state

    with keeping_random_state():
        job = prepare(planned.settings, table, front_end, planned.run)
        if not len(job.clips.side("test")):
            raise lacks_test_clips(job.settings)
        if not planned.run.keras_model.exists():
            assemble(job)
        _fill_caches(job)
        return Needs(_memory_bytes(job), _reason_to_stay(job))


def _fill_caches(job: "Job") -> None:
    """Make what a run would otherwise make on first use: short clips' looped features, and fingerprints."""
    _ = job.clips.features
    KnownClips.of(job.clips.table, match_sound=job.settings.split.match_sound)


def _memory_bytes(job: "Job") -> int:
    from asc_keras.models import MODELS
    from asc_keras.training.memory import bytes_per_example

    batches = job.batches
    build = MODELS.bind(job.settings.model.name, job.settings.model.options)
    model = build(batches.example_shape, len(job.card.labels))
    examples = math.ceil(batches.examples_per_epoch / batches.steps_per_epoch)
    return _BYTES_OF_PROCESS + examples * bytes_per_example(model, batches.example_shape, job.hardware)


def _reason_to_stay(job: "Job") -> str | None:
    from asc_keras.config import parts

    if job.hardware.device != "CPU" or job.hardware.replicas > 1:
        return f"each uses all of {job.hardware}"
    own_parts = parts.parts_of_program(job.settings)
    if own_parts:
        return f"{own_parts[0]} is defined in this program, and other processes can load only a plugin's parts"
    return None


@contextmanager
def _naming(combination: str) -> Iterator[None]:
    """Put a combination's name in front of any error that it causes."""
    try:
        with error_context(combination) if combination else nullcontext():
            yield
    except CheckFailed as error:
        if not combination:
            raise
        raise CheckFailed(f"{combination}: {error}") from None


@contextmanager
def _saying_things_once() -> Iterator[None]:
    """Drop the lines that this thread logs a second time, as each combination would describe the same data."""
    thread = threading.get_ident()
    shown = set()

    def is_new(record: logging.LogRecord) -> bool:
        if record.thread != thread:
            return True
        was_shown = record.getMessage() in shown
        shown.add(record.getMessage())
        return not was_shown

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)
