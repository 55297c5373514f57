"""Refusing settings that cannot work together, before any sound is read."""

import pandas as pd

from asc_keras.artifacts.model_size import measure_front_end
from asc_keras.common.errors import InputError
from asc_keras.config import Experiment
from asc_keras.features import FrontEnd
from asc_keras.pipeline.batch import by_stage
from asc_keras.recipe.assembly import build_augmentations
from asc_keras.recipe.from_yamnet import check_yamnet_settings


def check_settings(settings: Experiment, table: pd.DataFrame, front_end: FrontEnd) -> None:
    """Refuse a model, augmentations or an export that do not suit the front end, the table of clips or each other."""
    if settings.compression.quantization_aware and not settings.training.start_from:
        raise InputError("compression.quantization_aware needs a trained model; set training.start_from to its run")
    by_stage(build_augmentations(settings), front_end)
    devices = settings.augmentations.get("impulse_responses", {}).get("devices")
    if devices is not None and not table.device.isin(devices).any():
        raise InputError("augmentations.impulse_responses.devices names no device of the data; leave it out for all")
    if settings.export.input == "waveform":
        front_end.check_fits_in_file()
    if cost := measure_front_end(front_end, settings.rules()):
        cost.enforce(f"the front end {settings.features.name} alone")
    check_yamnet_settings(settings, front_end)
