"""`evaluate`: scoring a finished model on labelled clips that it has not learnt from."""

from typing import Any

import pandas as pd

from asc_keras import datasets
from asc_keras.artifacts.saved_model import SavedModel
from asc_keras.artifacts.scoring import answer_clips, review_scores, score_answers
from asc_keras.common.errors import InputError, abbreviate, argument, error_context
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.overlap import KnownClips, is_tied, leakage_groups
from asc_keras.runs import Run
from asc_keras.runs.digests import clip_keys
from asc_keras.runs.learnt import learnt_clips
from asc_keras.store import ClipSet


def evaluate(
    model: PathLike, data: PathLike | None = None, *, fold: int | None = None, include_training: bool = False
) -> dict[str, Any]:
    """Score a model on the data's test clips, or on all of them where it has no split.

    The clips that the model's run learnt from are left out, with their copies, overlapping cuts and groups.

    Args:
        model: A run folder, or a `.keras` or `.tflite` file that this library wrote.
        data: Anything that `datasets.load` reads. By default, the test clips of the model's run.
        fold: The fold to score.
        include_training: Leave nothing out and, without `fold`, score every side of the data's split.

    Returns:
        A dictionary with `accuracy` (the mean over classes, from 0 to 1), `interval`, `log_loss`, `confusion` and
        the other keys that docs/scores.md lists.

    Example:
        >>> scores = evaluate("runs/a", "recordings/")
        >>> scores["clips"], scores["accuracy"]
        (9, 1.0)
    """
    saved = SavedModel.open(model)
    classifier = saved.classifier()
    card = classifier.card
    # The file says which run is its own, since it may have been copied into another's folder.
    run = SavedModel.open(saved.tflite_file or saved).run
    if data is not None:
        listed = datasets.load(data, suffix=card.front_end.precomputed_suffix, unlabelled_class=card.background)
    elif run is not None:
        data = run.split
        listed = run.clips("train", "validation", "test")
    else:
        raise InputError(f"{saved.path}: its run cannot be found; pass {argument('data')} with the clips to score")

    with error_context(data):
        chosen = listed if include_training and fold is None else datasets.choose_test_clips(listed, fold)
        unknown = sorted(set(chosen.label) - set(card.labels))
        if unknown:
            raise InputError(f"the model has no class {abbreviate(unknown)}; it knows {abbreviate(card.labels, 12)}")
    clips = _without_silence(ClipSet(chosen, card.front_end, card.seconds))

    if run is None and not include_training:
        remedy = f"pass its run's split.csv as {argument('data')} to skip them"
        logger.warning(f"the run of {saved.path} cannot be found, so its training clips are not known; {remedy}")
    elif run is not None and not include_training:
        clips = _not_learnt_by(run, clips, listed)
    if not len(clips):
        remedy = f"give others, or pass {argument('include_training')}"
        raise InputError(f"{data}: {saved.path} was trained on all of these clips; {remedy}")

    absent = sorted(set(card.labels) - set(clips.table.label))
    if absent:
        logger.warning(f"there are no clips of {abbreviate(absent)}, so the scores are over the other classes")
    scores = score_answers(classifier, clips, answer_clips(classifier, clips))
    if run is not None and data == run.split:  # That file lacks the rows that a review dropped.
        return scores | review_scores(run.settings.data, clips, run.settings.split.fold)
    return scores | review_scores(data, clips, fold)


def _without_silence(clips: ClipSet) -> ClipSet:
    """Return the clips that hold any sound, since a model gives silence no label."""
    silent = clips.table.filename[clips.is_silent]
    if len(silent) == len(clips):
        raise InputError(f"{abbreviate(silent)}: all of these are silent; give recordings that hold sound")
    if len(silent):
        logger.warning(f"leaving out {len(silent):,} silent clips: {abbreviate(silent)}")
    return clips.where(~clips.is_silent)


def _not_learnt_by(run: Run, clips: ClipSet, listed: pd.DataFrame) -> ClipSet:
    """Return the clips that the run did not learn from, each with its `leakage_group`."""
    learnt = learnt_clips(run)
    groups_in_run = _groups_among_test_clips(run, clips.table)
    match_sound = run.settings.split.match_sound
    if groups_in_run is not None:  # The run has judged their sound, and doing so again takes minutes on a large set.
        match_sound = False
        learnt = KnownClips(learnt.table)

    # A clip outside the test side may be the only one of its group that the run knows.
    group_names = set(clips.table.group) - {""}
    siblings = listed[listed.group.isin(group_names) & ~listed.index.isin(clips.table.index)]
    known = KnownClips.of(clips.table, match_sound=match_sound)
    with_siblings = KnownClips.concat([known, KnownClips.of(siblings, match_sound=match_sound)])
    is_learnt = is_tied(with_siblings, learnt)[: len(clips)]
    if is_learnt.any():
        names = abbreviate(clips.table.filename[is_learnt], 3)
        logger.warning(f"leaving out {is_learnt.sum():,} clips whose sound or group the model was trained on: {names}")
    groups = leakage_groups(known) if groups_in_run is None else groups_in_run
    return clips.with_table(clips.table.assign(leakage_group=groups)[~is_learnt])


def _groups_among_test_clips(run: Run, clips: pd.DataFrame) -> pd.Series | None:
    """Return the leakage group that the run gave each clip, or None unless all are test clips that it checked."""
    if run.record.format == 1:  # It drew its split without listening.
        return None
    tested = run.clips("test")
    group_of_key = dict(zip(clip_keys(tested), tested.leakage_group, strict=True))
    groups = clip_keys(clips).map(group_of_key)
    return None if groups.isna().any() else groups.astype(int)
