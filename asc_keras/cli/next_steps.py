"""The end of a run: whether the model is good, where it lies, and the commands that usually come next."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asc_keras.cli.shell import command_line
from asc_keras.common.errors import InputError

if TYPE_CHECKING:  # The library is imported within the functions, so that --help stays quick.
    from asc_keras.evaluation.report import Outcome
    from asc_keras.runs import Run

_Step = tuple[str, list[str | Path]]


def closing_lines(finished: "Run", *, plugins: Sequence[str] = ()) -> list[str]:
    """Return the last lines of `run`, for a finished run or for the summary of its folds or seeds."""
    from asc_keras.artifacts.reporting import outcome_of
    from asc_keras.evaluation.report.findings import share_learnt_from, verdict

    outcome = outcome_of(finished)
    lines = verdict(outcome)
    if outcome.scores is not None:
        lines = ["", *lines, share_learnt_from(outcome)]
    lines += ["", *_where_things_are(finished), ""]

    plugin_arguments = [word for plugin in plugins for word in ("--plugin", Path(plugin))]
    for purpose, arguments in _steps(finished, outcome):
        lines += [purpose, f"  {command_line([*arguments, *plugin_arguments])}"]
    return lines


def closing_data(finished: "Run") -> dict[str, Any]:
    """Return for `--json` the run's `report`, and its `scored_run` or `final_run` if it is one of such a pair."""
    from asc_keras.runs.final_model import final_run_of, scored_run_of

    related = {"scored_run": scored_run_of(finished), "final_run": final_run_of(finished)}
    return {"report": str(finished.report), **{key: str(run.path) for key, run in related.items() if run}}


def _where_things_are(finished: "Run") -> list[str]:
    from asc_keras.runs.final_model import final_run_of, scored_run_of

    if finished.tflite_model.exists():
        lines = [f"The model is {finished.tflite_model}, and its report {finished.report}"]
    else:
        lines = [f"The report on all the runs is {finished.report}"]
    if finished.report_with_sound.exists():
        lines.append(f"The report that holds sound is {finished.report_with_sound}")
    if scored := scored_run_of(finished):
        lines.append(f"The scored run is unchanged in {scored.path}")
    if final := final_run_of(finished):
        lines.append(f"These scores are not those of {final.tflite_model}, which learnt from all the data.")
    return lines


def _steps(finished: "Run", outcome: "Outcome") -> list[_Step]:
    from asc_keras.runs.final_model import final_run_of

    final = final_run_of(finished)
    run = final or finished.runs()[0]
    steps = [_predict_step(run), _export_step(run)]
    if outcome.scores is not None and final is None and not run.settings.split.train_list:
        purpose = f"To train on all the data, into {finished.final.path}:"
        steps.append((purpose, ["run", "--final", "--out", finished.path]))
    return steps


def _predict_step(run: "Run") -> _Step:
    """Name a real recording, so that the command works as it stands."""
    from asc_keras.datasets.table import has_stretches

    clips = run.clips("train", "test")
    example = clips.sort_values("split", kind="stable").filename.iloc[0]  # A test clip, if there is any.
    arguments: list[str | Path] = ["predict", run.path, Path(example)]
    if has_stretches(clips):  # One label would say little about recordings that were labelled in stretches.
        return "To see what is heard when (--format raven or audacity gives a label file):", [*arguments, "--segments"]
    return "To label a recording (or give a folder of your own):", arguments


def _export_step(run: "Run") -> _Step:
    from asc_keras.features import front_end_from

    try:
        front_end_from(run.settings.features.model_dump()).check_fits_in_file()
    except InputError:
        arguments: list[str | Path] = ["export", run.path, "--precision", "float32"]
        return "To export it again, here in float32:", [*arguments, "--out", run.path / "float32.tflite"]
    arguments = ["export", run.path, "--input", "waveform", "--out", run.path / "waveform.tflite"]
    return "To export a file that takes sound, for an app:", arguments
