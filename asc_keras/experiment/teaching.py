"""What the teachers make of the training clips."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.messages import logger
from asc_keras.evaluation.outputs import as_logits, read_logits
from asc_keras.experiment.data import Clips
from asc_keras.experiment.lineage import is_table, runs_at
from asc_keras.experiment.opening import load_classifier
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.experiment.schema import Experiment


def teacher_logits(settings: Experiment, training: pd.DataFrame, labels: Sequence[str]) -> np.ndarray:
    """`(clips, classes)`: the mean over the teachers, each of which hears a whole clip through its own front end."""
    logits = []
    for teacher in settings.distillation.teachers:
        if is_table(teacher):
            logger.info(f"{teacher}: saved logits do not tell what their model was trained on, so that is not checked")
            answers = [read_logits(Path(teacher), training)]
        else:
            answers = [_of_run(run, training) for run in runs_at(teacher, settings.split.fold)]
        for each in answers:
            if missing := [label for label in labels if label not in each]:
                raise InputError(f"{teacher}: has no class {abbreviate(missing)}; give a teacher of the same classes")
            logits.append(each[list(labels)].to_numpy())
    return np.mean(logits, axis=0)


def _of_run(run: RunFolder, training: pd.DataFrame) -> pd.DataFrame:
    logger.info(f"asking the teacher {run.path}")
    classifier = load_classifier(run.keras_model)
    card = classifier.card
    clips = Clips.extract(training, card.front_end).of_at_least(card.seconds)
    return pd.DataFrame(as_logits(clips.probabilities(classifier)), columns=list(card.labels))
