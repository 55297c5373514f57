"""A run folder, and what can be read from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
from pydantic import ValidationError

from asc_keras.common.errors import InputError, argument, error_context
from asc_keras.common.files import PathLike, remove_unfinished, write_text
from asc_keras.common.hashes import content_hash
from asc_keras.common.settings import validate_settings
from asc_keras.config import Experiment, load_experiment, yaml_text
from asc_keras.runs import stored_files
from asc_keras.runs.digests import data_digest
from asc_keras.runs.record import FORMAT, RunRecord
from asc_keras.runs.stored_files import REMAKE, RESTORE

ID_LENGTH = 12
SUMMARY_FORMAT = 1
_SCORE_KEYS = ("accuracy", "log_loss", "macro_log_loss")
_SPLIT_COLUMNS = ("filename", "label", "device", "group", "fold", "split", "audio_hash", "features_hash")
_SCORE_AGAIN = "delete metrics.json beside it, and start the same run again to write both anew"
_PREDICTION_COLUMNS = ("filename", "label", "device", "predicted")
_HISTORY_COLUMNS = ("epoch", "learning_rate", "loss", "accuracy")


class Run:
    """The folder of one run, or of several under one summary. It can be passed wherever a path is taken.

    Args:
        path: The folder. Nothing is read until it is asked for.

    Attributes:
        keras_model, tflite_model, report, metrics, predictions, history, split, experiment: The paths of its files,
            which docs/commands.md describes.

    Example:
        >>> run = Run("runs/a")
        >>> run.settings.clip_seconds, run.record.epoch, run.scores["labels"]
        (1.0, 6, ['=low', 'NA', 'mid, café'])
        >>> len(run.clips("test"))
        9
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.record_file = self.path / "run.json"
        self.experiment = self.path / "experiment.yaml"
        self.split = self.path / "split.csv"
        self.inherited = self.path / "inherited.csv"
        self.learnt = self.path / "learnt.npz"
        self.checkpoint = self.path / "checkpoint.npz"
        self.history = self.path / "history.csv"
        self.keras_model = self.path / "model.keras"
        self.tflite_model = self.path / "model.tflite"
        self.predictions = self.path / "predictions.csv"
        self.window_counts = self.path / "windows.csv"
        self.metrics = self.path / "metrics.json"
        self.summary = self.path / "summary.json"
        self.report = self.path / "report.html"
        self.report_with_sound = self.path / "report-with-sound.html"
        self._files = [file for file in vars(self).values() if file != self.path]

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and self.path == other.path

    def __hash__(self) -> int:
        return hash(self.path)

    @property
    def is_begun(self) -> bool:
        """Whether the folder holds a single run, finished or not."""
        return stored_files.read_versioned_json(self.record_file, FORMAT, RESTORE) is not None

    @property
    def holds_work(self) -> bool:
        """Whether the folder holds a run with at least one epoch of training, which must not be lost."""
        results = (self.checkpoint, self.keras_model, self.tflite_model, self.metrics)
        return self.is_begun and any(path.exists() for path in results)

    @property
    def record(self) -> RunRecord:
        """The content of `run.json`."""
        values = stored_files.read_versioned_json(self.record_file, FORMAT, RESTORE)
        if values is None:
            raise InputError(f"{self.path}: is not the folder of a single run; give one that holds run.json")
        try:
            return RunRecord.model_validate(values)
        except ValidationError:
            raise stored_files.damaged(self.record_file, RESTORE) from None

    @property
    def settings(self) -> Experiment:
        """The settings that the run was trained with, every option written out."""
        recorded = self.record.settings
        if recorded is None:
            return load_experiment(self.experiment)
        with error_context(self.record_file):
            return validate_settings(Experiment, recorded)

    @property
    def id(self) -> str:
        """The text by which a model file names this run."""
        return self.record.id or content_hash(self.keras_model)[:ID_LENGTH]

    @property
    def scores(self) -> dict[str, Any] | None:
        """The exported file's scores on the test clips, or the summary of several runs. None without test clips."""
        if self.metrics.exists():
            return stored_files.read_json(self.metrics, (*_SCORE_KEYS, "classes", "confusion"), REMAKE)
        return self.read_summary()

    @property
    def final(self) -> "Run":
        """The folder in which `final=True` adds a model that is trained on all the data. It need not exist."""
        return Run(self.path / "final")

    def read_summary(self) -> dict[str, Any] | None:
        """Return the content of `summary.json`, or None if the folder sums up no runs."""
        summary = stored_files.read_versioned_json(self.summary, SUMMARY_FORMAT, REMAKE)
        if summary is not None and not {*_SCORE_KEYS, "runs"} <= set(summary):
            raise stored_files.damaged(self.summary, REMAKE)
        return summary

    def runs(self) -> list["Run"]:
        """Return the runs that this folder sums up, or else this run alone."""
        summary = self.read_summary()
        return [self] if summary is None else [Run(self.path / name) for name in summary["runs"]]

    def clips(self, *sides: str) -> pd.DataFrame:
        """Return rows of `split.csv`.

        Args:
            sides: Any of `"train"`, `"validation"` and `"test"`. Without any, the clips that were left out come too.

        Returns:
            The table of clips, with each one's `split`, `audio_hash` and `features_hash`.

        Raises:
            InputError: If the file no longer lists the clips that the run was begun with.
        """
        clips = stored_files.read_table(self.split, _SPLIT_COLUMNS, RESTORE, numbers=("start", "end", "leakage_group"))
        if data_digest(clips) != self.record.identity.data:
            raise stored_files.damaged(self.split, RESTORE)
        return clips[clips.split.isin(sides)] if sides else clips

    def read_history(self) -> pd.DataFrame:
        """Return the rows of `history.csv`, one for each epoch, as numbers. A run without epochs has none."""
        history = stored_files.read_table(self.history, _HISTORY_COLUMNS, REMAKE, may_be_empty=True)
        try:
            return history.replace("", "nan").astype(float)
        except ValueError:
            raise stored_files.damaged(self.history, REMAKE) from None

    def read_predictions(self, tested: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `predictions.csv`, after checking that they are those of `tested`, the test clips."""
        damaged = stored_files.damaged(self.predictions, _SCORE_AGAIN)
        if not self.predictions.exists():
            raise damaged
        table = stored_files.read_table(self.predictions, _PREDICTION_COLUMNS, _SCORE_AGAIN, numbers=("start", "end"))
        # The names differ if the data has moved since. The same names in another order were sorted by a spreadsheet.
        names, tested_names = table.filename.tolist(), tested.filename.tolist()
        is_reordered = names != tested_names and sorted(names) == sorted(tested_names)
        probabilities = [column for column in table.columns if column.startswith("p(")]
        if is_reordered or not probabilities or table.label.tolist() != tested.label.tolist():
            raise damaged
        try:
            return table.astype(dict.fromkeys(probabilities, float))
        except ValueError:
            raise damaged from None

    def read_window_counts(self, tested: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `windows.csv`, after checking that they are those of `tested`, the test clips."""
        numbers = ("windows", "right")
        table = stored_files.read_table(self.window_counts, ("label", *numbers), _SCORE_AGAIN, numbers=numbers)
        if table.label.tolist() != tested.label.tolist() or not table.right.between(0, table.windows).all():
            raise stored_files.damaged(self.window_counts, _SCORE_AGAIN)
        return table

    def check_finished(self) -> None:
        """Raise an `InputError` unless the run, or each run of the summary, has ended."""
        if not all(run.report.exists() for run in self.runs()):
            raise InputError(f"{self.path}: is not a finished run; give a run folder, or start that run again")

    def existing_files(self) -> list[Path]:
        """Return the files in the folder that have the name of one of a run's."""
        return [file for file in self._files if file.exists()]

    def write_record(self, record: RunRecord) -> None:
        """Replace `run.json`. Only the process that holds the lock may do so."""
        stored_files.write_json(self.record_file, record.model_dump(mode="json", by_alias=True, exclude_none=True))

    def update_record(self, **changes: Any) -> None:
        """Change some fields of the record."""
        unknown = set(changes) - set(RunRecord.model_fields)
        if unknown:
            raise TypeError(f"a RunRecord has no field {unknown.pop()}")
        self.write_record(RunRecord.model_validate(dict(self.record) | changes))

    def write_settings(self, settings: Experiment) -> None:
        """Write the settings to the record, and for people to `experiment.yaml`."""
        values = settings.model_dump(mode="json")
        self.update_record(settings=values)
        write_text(self.experiment, yaml_text.dump(values))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out of the folder, and remove what a killed one was writing."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock", timeout=0).acquire()
        except filelock.Timeout:
            remedy = f"wait for it, or choose another {argument('out')}"
            raise InputError(f"{self.path}: is in use by another run; {remedy}") from None
        with lock:
            remove_unfinished(self.path)
            yield
