"""An experiment's clips: listed, extracted and split."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from asc_keras import datasets
from asc_keras.common.errors import InputError, abbreviate, error_context
from asc_keras.common.messages import logger
from asc_keras.common.parallel import map_on_all_cores, results_or_raise
from asc_keras.evaluation import Scores, score
from asc_keras.experiment.embeddings import with_network
from asc_keras.experiment.lineage import starting_run, with_sides_of
from asc_keras.experiment.schema import Experiment
from asc_keras.features import FRONT_ENDS, FrontEnd
from asc_keras.runtime import Classifier
from asc_keras.store import FeatureStore, StoredClip, clips_of_at_least

_LONGEST_DEFAULT_SECONDS = 10.0


@dataclass(frozen=True)
class Clips:
    """A table of clips with hashes of their files and features, and each row's stored features."""

    table: pd.DataFrame
    stored: list[StoredClip]
    front_end: FrontEnd

    @classmethod
    def extract(cls, table: pd.DataFrame, front_end: FrontEnd) -> Self:
        store = FeatureStore(front_end)
        stored = store.clips(table.filename.tolist())
        logger.info(f"features: {len(stored):,} clips, of which {store.extracted:,} newly extracted")
        hashes = {
            "audio_hash": [clip.audio_hash for clip in stored],
            "features_hash": [f"x{clip.checksum:x}" for clip in stored],
        }
        return cls(table.assign(**hashes), stored, front_end)

    def __len__(self) -> int:
        return len(self.table)

    def where(self, keep: pd.Series) -> Self:
        return replace(self, table=self.table[keep], stored=[self.stored[row] for row in np.flatnonzero(keep)])

    def side(self, name: str) -> Self:
        return self.where(self.table.split == name)

    def of_at_least(self, seconds: float) -> Self:
        files = self.table.filename.tolist()
        return replace(self, stored=clips_of_at_least(seconds, self.front_end, files, self.stored))

    def survey(self) -> datasets.Survey:
        return datasets.survey(self.table, [clip.seconds for clip in self.stored])

    def typical_seconds(self) -> float:
        return min(round(float(np.median([clip.seconds for clip in self.stored])), 2), _LONGEST_DEFAULT_SECONDS)

    def probabilities(self, classifier: Classifier) -> np.ndarray:
        def from_audio(row: int) -> np.ndarray:
            return np.array(list(classifier.predict(self.table.filename.iloc[row]).probabilities.values()))

        def from_store(row: int) -> np.ndarray:
            return classifier.probabilities(self.stored[row])

        answer = from_audio if classifier.card.input == "waveform" else from_store
        return np.array(results_or_raise(map_on_all_cores("scoring", answer, range(len(self)))))

    def score(self, classifier: Classifier) -> tuple[Scores, np.ndarray]:
        """The scores, and the probabilities that they come from."""
        table, probabilities = self.table, self.probabilities(classifier)
        return score(
            table.label, probabilities, classifier.labels, table.device, datasets.leakage_groups(table)
        ), probabilities


def front_end_of(experiment: Experiment) -> FrontEnd:
    options = FRONT_ENDS.complete(experiment.features.name, experiment.features.options, under="features")
    front_end = FRONT_ENDS.bind(experiment.features.name, options)()
    for doubt in front_end.warnings():
        logger.info(f"features: {doubt}")
    return with_network(front_end)


def all_clips(experiment: Experiment, front_end: FrontEnd) -> pd.DataFrame:
    if experiment.data is None:
        raise InputError("data is missing; pass --data with a TAU folder, class folders or a list file")
    return datasets.load(experiment.data, suffix=front_end.precomputed_suffix)


def listed_clips(experiment: Experiment, front_end: FrontEnd) -> pd.DataFrame:
    """The clips that the experiment uses, with the split that the data gives."""
    if experiment.split.final and experiment.split.fold is not None:
        raise InputError("--final trains on every fold; leave out --fold or --final")
    table = all_clips(experiment, front_end)
    if (device := experiment.split.device) is not None:
        if device not in (devices := sorted(set(table.device) - {""})):
            remedy = f"use one of {abbreviate(devices, 12)}" if devices else "give a list with a device column"
            raise InputError(f"split.device is {device}; {remedy}")
        table = table[table.device == device].reset_index(drop=True)
    if experiment.split.final:
        table = table.assign(split="train")
    with error_context(experiment.data):
        table = datasets.given_split(table, experiment.split.fold) if datasets.has_split(table) else table
    return datasets.with_training_list(table, experiment.split.train_list) if experiment.split.train_list else table


def split_clips(experiment: Experiment, clips: Clips) -> Clips:
    settings = experiment.split
    with error_context(experiment.data):
        table = datasets.split(
            clips.table,
            fold=settings.fold,
            folds=settings.folds,
            test_fraction=settings.test_fraction,
            validation_fraction=0 if settings.final else settings.validation_fraction,
            seed=settings.seed,
        )
    is_drawn = settings.fold is None and not datasets.has_split(clips.table)
    if earlier := starting_run(experiment):
        table = with_sides_of(earlier, table, is_drawn=is_drawn)
    return replace(clips, table=table)
