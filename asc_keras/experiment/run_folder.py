"""What a run leaves on disk."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

import asc_keras
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike, read_text, remove_unfinished, write_text
from asc_keras.common.tables import unquoted, write_table
from asc_keras.experiment import yaml_text
from asc_keras.experiment.identity import LEARNT, data_digest, differences, digest
from asc_keras.experiment.loading import load_experiment
from asc_keras.experiment.schema import Experiment

FORMAT = 1

_CLIP_IDENTITY = ["filename", "audio_hash", "features_hash", "label", "group"]


class RunFolder:
    """The files of one run. Each attribute is a path."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.record = self.path / "run.json"
        self.experiment = self.path / "experiment.yaml"
        self.split = self.path / "split.csv"
        self.inherited = self.path / "inherited.csv"
        self.checkpoint = self.path / "checkpoint.npz"
        self.history = self.path / "history.csv"
        self.keras_model = self.path / "model.keras"
        self.tflite_model = self.path / "model.tflite"
        self.predictions = self.path / "predictions.csv"
        self.metrics = self.path / "metrics.json"
        self.summary = self.path / "summary.json"
        self.report = self.path / "report.html"

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"RunFolder({str(self.path)!r})"

    @property
    def scores(self) -> dict[str, Any] | None:
        """The exported file's scores on the test clips, if there were any; for all folds, their summary."""
        return next((_read_json(path) for path in (self.metrics, self.summary) if path.exists()), None)

    def facts(self) -> dict[str, Any]:
        """The content of `run.json`; empty for a folder that is no run."""
        return _versioned(self.record)

    def runs(self) -> list["RunFolder"]:
        """The runs that this folder sums up, or else itself."""
        return [RunFolder(self.path / name) for name in _versioned(self.summary).get("runs", ["."])]

    def check_finished(self) -> None:
        if not all(each.report.exists() for each in self.runs()):
            raise InputError(f"{self.path}: is no finished run; give a run folder, or its `run` command again")

    def check_usable_for_summary(self, names: Collection[str]) -> None:
        if self.record.exists() or (self.summary.exists() and not _versioned(self.summary)):
            raise InputError(f"{self.path}: holds a single run, or another summary.json; choose another --out")
        if not set(_versioned(self.summary).get("runs", [])) <= set(names):
            raise self._taken("other folds or seeds")

    def add_facts(self, **facts: Any) -> None:
        write_json(self.record, {**self.facts(), **facts})

    def clips(self, *sides: str) -> pd.DataFrame:
        """The rows of `split.csv` on these sides."""
        clips = _read_texts(self.split)
        return clips[clips.split.isin(sides)]

    def seen(self) -> pd.DataFrame:
        """What identifies each clip that the model learnt from, also through its teachers or its starting weights."""
        inherited = [_read_texts(self.inherited)] if self.inherited.exists() else []
        return pd.concat([self.clips("train", "validation")[_CLIP_IDENTITY], *inherited])

    def has_seen(self, clips: pd.DataFrame) -> pd.Series:
        """For each clip, whether it, a copy of it or its group is among `seen`."""
        seen = self.seen()
        in_group = (clips.group != "") & (clips.label + "/" + clips.group).isin(seen.label + "/" + seen.group)
        is_copy = clips.audio_hash.isin(seen.audio_hash) | clips.features_hash.isin(seen.features_hash)
        # Only its name ties a file of embeddings to its recording.
        in_other_form = _names(clips, swapped=True).isin(_names(seen))
        return is_copy | in_group | in_other_form

    def inherit(self, seen: list[pd.DataFrame], *, pretrained: list[str], source_hashes: list[str]) -> None:
        if self.checkpoint.exists() and self.facts().get("source_hashes", []) != source_hashes:
            raise self._taken("another teacher or other starting weights")
        if seen:
            write_table(self.inherited, pd.concat(seen).drop_duplicates())
        else:
            self.inherited.unlink(missing_ok=True)
        self.add_facts(pretrained=pretrained, source_hashes=source_hashes)

    def predicted(self) -> pd.DataFrame:
        """The rows of `predictions.csv`."""
        table = _read_texts(self.predictions)
        return table.astype({name: float for name in table.columns if name.startswith("p(")})

    def check_usable(self, experiment: Experiment, completed: Callable[[Experiment], Experiment]) -> None:
        """Refuse, before any work, a folder that holds something else. A setting left open matches any.

        Args:
            completed: Fills in the options that a part has gained since the run was made.
        """
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: is a file; give a folder as --out")
        if "format" not in self.facts():
            if taken := [path.name for path in vars(self).values() if path != self.path and path.exists()]:
                raise InputError(f"{self.path}: is no run but holds {taken[0]}; choose another --out")
        elif self._holds_work():
            stored = load_experiment(self.experiment)
            with suppress(InputError):  # It names a plugin's part, and so differs anyway.
                stored = completed(stored)
            for key, (earlier, now) in differences(stored, experiment).items():
                # Precomputed features come from their files, whatever the weights.
                is_moot = (key, experiment.features.name) == ("features.weights_hash", "openl3_npz")
                if not (is_moot or (key in LEARNT and now is None)):
                    raise self._taken(f"{key} = {json.dumps(earlier)}, not {json.dumps(now)}")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other processes out, and sweep up what a killed one was writing."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock", timeout=0).acquire()
        except filelock.Timeout:
            raise InputError(f"{self.path}: is in use by another run; wait for it, or choose another --out") from None
        with lock:
            remove_unfinished(self.path)
            yield

    def begin(self, experiment: Experiment, clips: pd.DataFrame, own_code: str) -> None:
        """Write down what the run is, unless the folder holds work on other data or code."""
        identity = {
            "data": data_digest(clips),
            "plugin code": digest(own_code),
        }
        if self._holds_work():
            for name, value in identity.items():
                if self.facts()["identity"][name] != value:
                    raise self._taken(f"other {name}")
            if load_experiment(self.experiment).budget != experiment.budget:  # The file and the report depend on it.
                self.tflite_model.unlink(missing_ok=True)
        else:
            write_json(self.record, {"format": FORMAT, "version": asc_keras.__version__, "identity": identity})
        write_text(self.experiment, yaml_text.dump(experiment.model_dump(mode="json")))
        write_table(self.split, clips)

    def _holds_work(self) -> bool:
        return any(path.exists() for path in (self.checkpoint, self.keras_model, self.tflite_model, self.metrics))

    def _taken(self, what: str) -> InputError:
        return InputError(f"{self.path}: holds a run with {what}; choose another --out, or delete that folder")


def write_json(path: Path, values: Any) -> None:
    write_text(path, json.dumps(values, indent=2, ensure_ascii=False) + "\n")


def _versioned(path: Path) -> dict[str, Any]:
    """The content of a file of ours; empty if there is none, or it is someone else's."""
    values = _read_json(path) if path.is_file() else None
    if not (isinstance(values, dict) and isinstance(values.get("format"), int)):
        return {}
    if values["format"] > FORMAT:
        raise InputError(f"{path}: has format {values['format']}; upgrade asc-keras to open it")
    return values


def _read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError:
        raise InputError(f"{path}: is damaged; restore it, or choose another --out") from None


def _names(clips: pd.DataFrame, *, swapped: bool = False) -> pd.Series:
    """The label, the file's stem, and whether it holds embeddings."""
    are_embeddings = clips.filename.str.lower().str.endswith(".npz") ^ swapped
    return clips.label + "/" + clips.filename.map(lambda name: Path(name).stem) + "/" + are_embeddings.astype(str)


def _read_texts(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False).map(unquoted)
