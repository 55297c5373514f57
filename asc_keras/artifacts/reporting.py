"""The report of a run, or of its folds or seeds together, from the files in their folders."""

import os
from collections.abc import Mapping
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import Any

import pandas as pd

from asc_keras.common.errors import InputError
from asc_keras.common.files import write_text
from asc_keras.common.messages import logger
from asc_keras.config import Experiment, yaml_text
from asc_keras.evaluation.pages import contained_sounds, linked_sounds, spectrogram_url
from asc_keras.evaluation.report import DataUse, Mistake, Outcome, TrainedModel, report_page
from asc_keras.features import front_end_from
from asc_keras.runs import Run
from asc_keras.runs.final_model import scored_run_of
from asc_keras.runs.summary import overall_scores, read_sweep_summary
from asc_keras.store.extraction import Stretch
from asc_keras.store.feature_store import FeatureStore

_MISTAKES_SHOWN = 24
_FOLDER_OF_COPIES = "report-sounds"


def write_report(folder: Run) -> None:
    """Write `report.html` for a finished run, or for the summary of folds or seeds."""
    page = report_of(folder)
    if folder.report.exists() and folder.report.read_bytes() == page.encode():
        return
    folder.report_with_sound.unlink(missing_ok=True)  # It has the former scores.
    write_text(folder.report, page)


def write_reports_with_sound(folder: Run) -> None:
    """Write `report-with-sound.html` for a finished run or summary, or for each finished combination of a sweep."""
    sweep = read_sweep_summary(folder)
    folders = [folder] if sweep is None else [Run(folder.path / name) for name in sweep["combinations"]]
    for finished in folders:
        if finished.report.exists():  # Of several hosts, only the chief has the results.
            write_text(finished.report_with_sound, report_of(finished, with_sound=True))


def report_of(folder: Run, *, draft: Run | None = None, with_sound: bool = False) -> str:
    """Return the report of a run or summary as HTML.

    Args:
        folder: Where the run lies, and where the page will.
        draft: Holds a single run's record, settings and scores, if they are yet to be moved into its folder.
        with_sound: Put the sound of the mistakes into the page, in place of links to it.
    """
    outcome = outcome_of(folder, draft=draft)
    runs = folder.runs()
    is_summary = runs != [folder]
    first = draft or runs[0]
    settings = first.settings
    predictions = pd.concat([_predictions(run, draft or run) for run in runs]) if outcome.scores else None
    model = TrainedModel(
        record=dict(first.record),
        budget=settings.rules(),
        precision=settings.export.precision,
        seconds=settings.clip_seconds,
        settings=yaml_text.dump(_without_folders(settings.model_dump(mode="json"))),
        history=None if is_summary else folder.read_history(),
    )
    return report_page(
        PurePath(os.path.abspath(folder.path)).name,  # noqa: PTH100, since Path.absolute keeps a last `..`.
        outcome,
        model,
        predictions,
        mistakes=[] if predictions is None else _mistakes(predictions, settings, folder, with_sound=with_sound),
        runs=(folder.scores or {})["runs"] if is_summary else {},
        with_sound=with_sound,
    )


def outcome_of(folder: Run, *, draft: Run | None = None) -> Outcome:
    """Return the scores of a run or summary, and how it used its data. `draft` is as for `report_of`."""
    runs = folder.runs()
    seeds = [run.settings.seed for run in runs]
    splits = [run.clips() for run, seed in zip(runs, seeds, strict=True) if seed == seeds[0]]
    scored = scored_run_of(folder)
    return Outcome(
        scores=_overall_if_any((draft or folder).scores),
        data=DataUse.of(splits),
        seeds=len(set(seeds)),
        estimate=None if scored is None else _overall_if_any(scored.scores),
    )


def _without_folders(value: Any) -> Any:
    """Return settings with each absolute path cut to its last name. The rest would say who and where its user is."""
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    if isinstance(value, str):
        for path in (PurePosixPath(value), PureWindowsPath(value)):
            if path.is_absolute():
                return f".../{path.name}"
    return value


def _overall_if_any(scores: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    return None if scores is None else overall_scores(scores)


def _predictions(run: Run, results: Run) -> pd.DataFrame:
    """Return the run's test clips, where they lie now, with what was `predicted` and with which `confidence`."""
    tested = run.clips("test")
    answers = results.read_predictions(tested)
    return tested.reindex(columns=["filename", "start", "end", "label", "device"]).assign(
        predicted=answers.predicted.to_numpy(), confidence=answers.filter(regex=r"^p\(").max(axis=1).to_numpy()
    )


def _mistakes(predictions: pd.DataFrame, settings: Experiment, folder: Run, *, with_sound: bool) -> list[Mistake]:
    """Return the most confident mistakes. A clip that several seeds got wrong comes once."""
    wrong = predictions[predictions.label != predictions.predicted]
    wrong = wrong.sort_values("confidence", ascending=False, kind="stable")
    wrong = wrong.drop_duplicates(["filename", "start", "end"]).head(_MISTAKES_SHOWN)
    if wrong.empty:
        return []
    if with_sound:
        sounds = contained_sounds(wrong)
    else:
        sounds = linked_sounds(wrong, folder.path, folder.path / _FOLDER_OF_COPIES)
    clips = wrong.to_dict("records")
    return [Mistake(*parts) for parts in zip(clips, _pictures(wrong, settings), sounds, strict=True)]


def _pictures(clips: pd.DataFrame, settings: Experiment) -> list[str | None]:
    """Return a picture of each clip's features, or none if they can no longer be had."""
    try:
        store = FeatureStore(front_end_from(settings.features.model_dump()).ready())
        features = store.clips(list(map(Stretch, clips.filename, clips.start, clips.end)))
    except InputError as error:
        logger.warning(f"the report has no pictures of the mistakes, because of {str(error).splitlines()[0]}")
        return [None] * len(clips)
    return [spectrogram_url(frames) for frames in features]
