"""From an experiment to a job that is ready to train: checked, extracted and split. This loads TensorFlow."""

from dataclasses import dataclass

import pandas as pd

from asc_keras.common.errors import InputError
from asc_keras.common.messages import logger
from asc_keras.experiment import lineage, parts
from asc_keras.experiment.data import Clips, split_clips
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.schema import Choice, Experiment
from asc_keras.experiment.sizing import measure_embedding
from asc_keras.export.waveform import checked_log_mel
from asc_keras.features import FrontEnd, OpenL3
from asc_keras.pipeline.batch import by_stage
from asc_keras.runtime import ModelCard
from asc_keras.training import Hardware


@dataclass(frozen=True)
class Job:
    """One run. Its settings have every option written out, also those that are learnt from the training clips."""

    settings: Experiment
    clips: Clips
    card: ModelCard
    hardware: Hardware
    folder: RunFolder


def prepare(settings: Experiment, front_end: FrontEnd, table: pd.DataFrame, folder: RunFolder) -> Job:
    settings = parts.with_all_options(settings.model_copy(update={"features": Choice(**front_end.spec())}))
    hardware = parts.hardware(settings)
    _check_before_extraction(settings, front_end, table, folder)
    if hardware.is_chief:
        folder.check_usable(settings, parts.with_all_options)
    clips = split_clips(settings, Clips.extract(table, front_end))
    for line in clips.survey().lines():
        logger.info(line)
    seconds = settings.clip_seconds or clips.side("train").typical_seconds()
    clips = clips.of_at_least(seconds)
    training = clips.side("train")
    card = ModelCard(tuple(sorted(set(training.table.label))), front_end.fitted_to(training.stored), seconds)
    settings = settings.model_copy(update={"clip_seconds": seconds, "features": Choice(**card.front_end.spec())})
    return Job(settings, clips, card, hardware, folder)


def _check_before_extraction(settings: Experiment, front_end: FrontEnd, table: pd.DataFrame, folder: RunFolder) -> None:
    if settings.compression.quantization_aware and not settings.training.start_from:
        raise InputError("compression.quantization_aware needs a trained model; set training.start_from to its run")
    if not folder.keras_model.exists():
        lineage.sources(settings)
    by_stage(parts.augmentations(settings), front_end)
    devices = settings.augmentations.get("impulse_responses", {}).get("devices")
    if devices is not None and not table.device.isin(devices).any():
        raise InputError("augmentations.impulse_responses.devices names no device of the data; leave it out for all")
    if settings.export.input == "waveform":
        checked_log_mel(front_end)
    if isinstance(front_end, OpenL3):
        measure_embedding(front_end, settings.rules()).enforce("OpenL3 alone")
