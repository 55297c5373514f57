"""Whether a folder may take a run, and going on with one that it holds. Nothing else is ever overwritten."""

import json
from collections.abc import Collection
from typing import Any

import pandas as pd

import asc_keras
from asc_keras.common.errors import InputError, argument
from asc_keras.common.tables import write_table
from asc_keras.config import Experiment
from asc_keras.config.differences import FILLED_IN, differences
from asc_keras.runs.digests import clip_keys, data_digest, digest
from asc_keras.runs.record import Identity, RunRecord
from asc_keras.runs.run import Run

SWEEP_FILE = "sweep.json"

_CLOCK_SLACK_SECONDS = 2


def holds_another_run(run: Run, difference: str) -> InputError:
    """Return the error for a folder whose run differs from the one that was asked for."""
    remedy = f"choose another {argument('out')}, or delete that folder"
    return InputError(f"{run.path}: holds a run with {difference}; {remedy}")


def check_folder(run: Run) -> None:
    """Refuse a path that is neither free nor a single run's folder."""
    if run.path.exists() and not run.path.is_dir():
        raise InputError(f"{run.path}: is a file; give a folder as {argument('out')}")
    check_is_no_sweep(run)
    files = run.existing_files()
    if files and not run.is_begun:
        raise InputError(f"{run.path}: is no run but holds {files[0].name}; choose another {argument('out')}")


def check_is_no_sweep(run: Run) -> None:
    """Refuse the folder of a sweep, finished or not."""
    if (run.path / SWEEP_FILE).exists():
        remedy = f"give its {argument('sweep')} again, or choose another {argument('out')}"
        raise InputError(f"{run.path}: holds a sweep; {remedy}")


def check_same_settings(run: Run, changes: dict[str, tuple[Any, Any]], ignored: Collection[str] = ()) -> None:
    """Refuse the first of the `differences` between a run's settings and new ones. One left open matches any."""
    for key, (earlier, now) in changes.items():
        is_left_open = key in FILLED_IN and now is None
        if not is_left_open and key not in ignored:
            raise holds_another_run(run, f"{key} = {json.dumps(earlier)}, not {json.dumps(now)}")


def saved_split(run: Run, saved: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """Return the listed clips in the order, and on the sides, that the run gave them. They may have moved since.

    Args:
        saved: The rows of the run's `split.csv`.

    Raises:
        InputError: If they are not the run's clips, or the data now puts other clips in the test set.
    """
    if (saved.device == "").all() and run.record.format == 1:
        listed = listed.assign(device="")  # One file of another name made version 0.1.0 overlook every device.
    positions = _numbered_keys(listed).get_indexer(_numbered_keys(saved))
    if len(listed) != len(saved) or (positions < 0).any():
        raise holds_another_run(run, "other data")
    clips = listed.iloc[positions]
    given_sides = clips.split.to_numpy()
    saved_sides = saved.split.to_numpy()
    is_on_both = (given_sides != "") & (saved_sides != "")
    if (is_on_both & ((given_sides == "test") != (saved_sides == "test"))).any():
        raise holds_another_run(run, "another split of the data")
    if run.record.settings is None:
        _check_format_1_is_unedited(run, saved, clips)
    return _with_division_of(saved, clips)


def begin(run: Run, settings: Experiment, clips: pd.DataFrame, plugin_code: str) -> None:
    """Write down what the run is, unless the folder holds work on other data or code. The caller holds the lock."""
    identity = Identity.model_validate({"data": data_digest(clips), "plugin_code": digest(plugin_code)})
    if not run.holds_work:
        run.write_record(RunRecord(version=asc_keras.__version__, identity=identity))
    elif run.record.identity.data != identity.data:
        raise holds_another_run(run, "other data")
    elif run.record.identity.plugin_code != identity.plugin_code:
        raise holds_another_run(run, "other plugin code")
    if run.tflite_model.exists():  # A new budget is recorded only with the file that meets it.
        settings = settings.model_copy(update={"budget": run.settings.budget})
    run.write_settings(settings)
    write_table(run.split, clips)


def _with_division_of(saved: pd.DataFrame, clips: pd.DataFrame) -> pd.DataFrame:
    """Return the clips with all that splitting wrote into the saved rows, which are in the same order."""
    if "published" in saved:
        published = saved.published.to_numpy()
    else:  # Format 1 does not say. Sides that the run drew are not the publisher's.
        published = clips.published.mask(clips.split == "", "").to_numpy()
    clips = clips.assign(split=saved.split.to_numpy(), fold=saved.fold.to_numpy(), published=published)
    if "leakage_group" in saved:
        clips = clips.assign(leakage_group=saved.leakage_group.astype(int).to_numpy())
    return clips


def _numbered_keys(clips: pd.DataFrame) -> pd.Index:
    """Return a key for each clip that does not depend on its path. Identical copies are numbered."""
    keys = clip_keys(clips) + "\n" + clips.label + "\n" + clips.device
    return pd.Index(keys + "\n" + keys.groupby(keys).cumcount().astype(str))


def _check_format_1_is_unedited(run: Run, saved: pd.DataFrame, clips: pd.DataFrame) -> None:
    """Format 1 has its settings in `experiment.yaml` alone, so an edit shows only against the run's other files."""
    # Another processor can give other features too, so those count only if the file was also saved later.
    is_saved_later = run.experiment.stat().st_mtime > run.split.stat().st_mtime + _CLOCK_SLACK_SECONDS
    has_other_features = is_saved_later and not saved.features_hash.isin(clips.features_hash).any()
    if has_other_features or _contradicts_history(run) or _contradicts_exported_file(run):
        remedy = f"undo the edit, or choose another {argument('out')}"
        raise InputError(f"{run.experiment}: was edited after the run began; {remedy}")


def _contradicts_history(run: Run) -> bool:
    """Return whether the run has ended after another number of epochs than its settings state."""
    if not run.keras_model.exists() or not run.history.exists():
        return False
    return len(run.read_history()) != run.settings.training.epochs


def _contradicts_exported_file(run: Run) -> bool:
    """Return whether the exported file has other features or another length than the settings state."""
    from asc_keras import tflite  # These are slow to import, and `compare` never needs them.
    from asc_keras.runtime.card import ENTRY, ModelCard

    if not run.tflite_model.exists():
        return False
    card = ModelCard.from_bytes(tflite.metadata(tflite.read(run.tflite_model), ENTRY))
    exported = Experiment.model_validate({"features": card.front_end.spec(), "clip_seconds": card.seconds})
    for key, values in differences(run.settings, exported).items():
        is_in_file = key.startswith("features.") or key == "clip_seconds"
        if is_in_file and None not in values:
            return True
    return False
