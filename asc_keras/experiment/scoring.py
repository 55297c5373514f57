"""Scoring a finished model on labelled clips."""

from asc_keras import datasets
from asc_keras.common.errors import InputError, about, some
from asc_keras.common.files import PathLike
from asc_keras.common.progress import note
from asc_keras.evaluation import Scores
from asc_keras.experiment.data import Clips
from asc_keras.experiment.opening import load_classifier, run_of


def evaluate(model: PathLike, data: PathLike, *, fold: int | None = None) -> Scores:
    """Score a model on the data's test clips, or on all of them where it has no split.

    For a model in its run folder, clips that it was trained on are left out.
    """
    classifier = load_classifier(model)
    front_end = classifier.card.front_end
    table = datasets.load(data, suffix=front_end.precomputed_suffix)
    with about(data):
        table = datasets.given_split(table, fold)
        table = table[table.split.isin(["test", ""])]
        if table.empty:
            raise InputError("has no test clips; give data that the model has not seen")
        if unknown := sorted(set(table.label) - set(classifier.labels)):
            raise InputError(f"the model has no class {some(unknown)}; it knows {some(classifier.labels, 12)}")
    clips = Clips.extract(table, front_end)
    if (folder := run_of(model)) and (seen := clips.table.audio_hash.isin(folder.hashes("train", "validation"))).any():
        if seen.all():
            raise InputError(f"{data}: {model} was trained on all of these clips; give data that it has not seen")
        note(f"leaving out {seen.sum():,} clips that the model was trained on")
        clips = clips.where(~seen)
    return clips.score(classifier)[0]
