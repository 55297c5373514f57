"""Choosing the stretches of unlabelled recordings that are most worth labelling."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asc_keras import audio, datasets
from asc_keras.artifacts import SavedModel
from asc_keras.common.errors import InputError, abbreviate, argument
from asc_keras.common.files import PathLike
from asc_keras.common.messages import logger
from asc_keras.common.progress import progress_bar
from asc_keras.datasets.checks import check_file_names
from asc_keras.datasets.editable import EditableList
from asc_keras.datasets.groups import belongs_to_held_out, with_groups
from asc_keras.datasets.loading import data_path
from asc_keras.datasets.names import with_known_names
from asc_keras.datasets.reviewed import dropped_rows
from asc_keras.datasets.table import clip_table, counted
from asc_keras.overlap import KnownClips
from asc_keras.review.embeddings import full_band_front_end, unlooped_clips
from asc_keras.review.findings import Finding, Review
from asc_keras.review.page import Page
from asc_keras.runs import Run
from asc_keras.runtime import Classifier

_LEAST_NEED_IF_UNFAMILIAR = 0.5


def review_unlabelled(data: PathLike, model: PathLike, out: PathLike = "review", *, top: int = 200) -> Review:
    """Find the stretches of unlabelled recordings that are most worth labelling, and write a page to label them on.

    Those are the stretches that the model is least sure of or finds unfamiliar, spread over recordings and classes.
    If the model's run can be found, the page's list has that run's clips too, and the new ones join its training
    clips. Time that the run has labels for is not offered, nor are recordings that belong to its test clips.

    Args:
        data: A folder of recordings of any length, one recording, or a list with the column `filename`.
        model: A run folder, a `.tflite` file or a `.keras` file.
        out: The folder for the page. Other files in it, such as a saved list, stay as they are.
        top: How many stretches to offer. Each is as long as the model's input.

    Returns:
        The page, and a finding for each offered stretch, the most useful first.

    Raises:
        InputError: If the model or the data cannot be read, or there is nothing to label.

    Example:
        >>> import soundfile
        >>> soundfile.write("walk.wav", np.random.default_rng(0).uniform(-0.1, 0.1, 48000), 16000)
        >>> findings = review_unlabelled("walk.wav", "runs/a", "review").findings
        >>> sorted(finding.start for finding in findings)
        [0.0, 1.0, 2.0]
    """
    page = Page(data, out, top)
    saved_model = SavedModel.open(model)
    classifier = saved_model.classifier()
    if not classifier.card.front_end.takes_audio:
        raise InputError(f"{model}: takes arrays, which cannot be played; give a model that was trained on recordings")
    recordings = _recordings_in(data_path(data), classifier)
    labelled = _clips_of(saved_model.run)
    if labelled.empty:
        logger.warning(f"{model}: its run cannot be found, so the saved list will have only the new stretches")
    recordings = _without_held_out(recordings, labelled, saved_model.run)

    stretches = pd.DataFrame(_heard_stretches(recordings, labelled, classifier))
    if stretches.empty:
        raise InputError(
            f"{data}: has no sound that is new to the model; give other recordings, "
            f"or leave out {argument('model')} to check their labels"
        )
    offered = _most_useful(stretches, top)
    side = "train" if (labelled.split != "").any() else ""
    new_rows = clip_table({name: offered[name] for name in ("filename", "start", "end", "device", "group")})
    new_rows["split"] = side
    editable = EditableList.of_table(pd.concat([labelled, new_rows]))
    front_end = full_band_front_end(classifier.card.front_end.sample_rate_hz)
    clips = unlooped_clips(editable.rows.iloc[len(labelled) :], front_end)

    findings = [_finding(row) for row in offered.to_dict("records")]
    summary = [f"Here are {len(offered):,} of {len(stretches):,} stretches, with those that puzzle the model first."]
    if len(labelled):
        summary.append(f"The saved list has the run's own {len(labelled):,} clips, and those that you label here.")
    page.write(editable, clips, findings, labels=classifier.labels, summary=summary)
    return Review(page.path, findings, summary)


def _recordings_in(path: Path, classifier: Classifier) -> pd.DataFrame:
    """Return a table of whole files with their groups, devices and hashes."""
    is_list = path.is_file() and path.suffix.lower() not in audio.SUFFIXES and not audio.is_recording(path)
    files = datasets.unlabelled(path) if is_list else classifier.recordings_in(path.absolute())
    if files[0].is_dir():
        raise InputError(f"{path}: holds no recordings; check the path")
    filenames = [str(file) for file in files]
    check_file_names(filenames)
    table = with_groups(with_known_names(clip_table({"filename": filenames})))
    return KnownClips.of(table.assign(fold="", published=""), match_sound=False).table


def _clips_of(run: Run | None) -> pd.DataFrame:
    """Return the clips that a run used, and those that an earlier review dropped from its data."""
    if run is None:
        return clip_table({}, index=[]).assign(audio_hash="")
    used = run.clips("train", "validation", "test")
    clips = clip_table({name: used[name] for name in used.columns}).assign(audio_hash=used.audio_hash)
    dropped = dropped_rows(run.settings.data, fold=run.settings.split.fold)
    if len(dropped):
        clips = pd.concat([clips, KnownClips.of(dropped, match_sound=False).table], ignore_index=True)
    if not (used.split == "test").any():  # A final run has none, so the next run draws its own.
        clips = clips.assign(split="", fold="", published="")
    return clips


def _without_held_out(recordings: pd.DataFrame, labelled: pd.DataFrame, run: Run | None) -> pd.DataFrame:
    if run is None or not labelled.split.isin(["test", "validation"]).any():
        return recordings
    is_held_out = belongs_to_held_out(recordings, run.clips(), match_sound=run.settings.split.match_sound)
    if is_held_out.any():
        names = recordings.filename[is_held_out]
        reason = "of the run's test or validation clips, or of their groups"
        logger.warning(f"left out {counted(names, 'recording')} {reason}: {abbreviate(names)}")
    return recordings[~is_held_out]


def _heard_stretches(recordings: pd.DataFrame, labelled: pd.DataFrame, classifier: Classifier) -> list[dict[str, Any]]:
    """Return what the model makes of each stretch that has sound and no label."""
    spans = labelled[["start", "end"]].fillna({"start": 0, "end": np.inf}).to_numpy()
    rows_by_hash = labelled.groupby("audio_hash").indices
    stretches, failures, exhausted = [], [], []
    for recording in progress_bar("listening", recordings.to_dict("records"), unit="file"):
        labelled_spans = spans[rows_by_hash.get(recording["audio_hash"], [])]
        try:
            found = list(_stretches_of(recording, labelled_spans, classifier))
        except InputError as error:
            failures.append(error)
            continue
        stretches += found
        if not found:
            exhausted.append(recording["filename"])
    if failures:
        logger.warning(f"left out {counted(failures, 'file')} that cannot be read: {abbreviate(failures)}")
    if exhausted:
        logger.info(f"nothing but silence or labelled time in {counted(exhausted, 'file')}: {abbreviate(exhausted)}")
    return stretches


def _stretches_of(recording: dict, labelled_spans: np.ndarray, classifier: Classifier) -> Iterator[dict[str, Any]]:
    starts, ends = labelled_spans.T
    if np.isinf(ends).any():
        return
    threshold = classifier.card.familiarity_threshold
    for window in classifier.timeline(recording["filename"]):
        if window.reason == "silent" or ((starts < window.end) & (ends > window.start)).any():
            continue
        second, first = sorted(window.probabilities.values())[-2:]
        yield {
            **{column: recording[column] for column in ("filename", "device", "group", "audio_hash")},
            "start": window.start,
            "end": window.end,
            "suggested": window.label,
            "confidence": first,
            "lead": first - second,
            "is_unfamiliar": threshold is not None
            and window.familiarity is not None
            and window.familiarity < threshold,
        }


def _most_useful(stretches: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return the stretches with the closest calls. Each counts for less the more there are like it before it."""
    stretches = stretches.drop_duplicates(["audio_hash", "start"])
    need = 1 - stretches.lead
    need = need.mask(stretches.is_unfamiliar, need.clip(lower=_LEAST_NEED_IF_UNFAMILIAR))
    kind = stretches.suggested.mask(stretches.is_unfamiliar, "")
    for alike in ([stretches.group, kind], [kind]):
        place = need.groupby(alike).rank(method="first", ascending=False)
        need /= np.sqrt(place)
    return stretches.loc[need.sort_values(ascending=False, kind="stable").index[:count]]


def _finding(stretch: dict) -> Finding:
    return Finding(
        file=stretch["filename"],
        start=stretch["start"],
        end=stretch["end"],
        label=None,
        suggested=stretch["suggested"],
        confidence=stretch["confidence"],
        problems=("unfamiliar",) if stretch["is_unfamiliar"] else (),
    )
