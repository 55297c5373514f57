"""The answers of the runs and tables in `distillation.teachers`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.artifacts import SavedModel
from asc_keras.artifacts.scoring import predict_clips
from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.messages import logger
from asc_keras.evaluation import as_logits, read_logits
from asc_keras.runs import Run
from asc_keras.store import ClipSet


def teacher_logits(teachers: Sequence[Run | Path], clips: pd.DataFrame, labels: Sequence[str]) -> np.ndarray:
    """Return the teachers' mean logits `(clips, classes)`. Each hears whole clips, through its own front end."""
    logits = []
    for teacher in teachers:
        if isinstance(teacher, Run):
            answers = _ask_run(teacher, clips)
        else:
            logger.warning(f"{teacher}: saved logits do not tell what their model learnt from, so that is not checked")
            answers = read_logits(teacher, clips)
        if missing := [label for label in labels if label not in answers]:
            raise InputError(f"{Path(teacher)}: has no class {abbreviate(missing)}; give a teacher of the same classes")
        logits.append(answers[list(labels)].to_numpy())
    return np.mean(logits, axis=0)


def _ask_run(run: Run, clips: pd.DataFrame) -> pd.DataFrame:
    logger.info(f"asking the teacher {run.path}")
    classifier = SavedModel.open(run.keras_model).classifier()
    card = classifier.card
    probabilities = predict_clips(classifier, ClipSet(clips, card.front_end, card.seconds))
    return pd.DataFrame(as_logits(probabilities), columns=list(card.labels))
