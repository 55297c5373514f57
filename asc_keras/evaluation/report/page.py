"""Filling the report's template."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.evaluation.pages import Sound, render_page
from asc_keras.evaluation.report import charts, findings
from asc_keras.evaluation.report.advice import suggestions
from asc_keras.evaluation.report.outcome import Outcome


@dataclass(frozen=True)
class TrainedModel:
    """What the report says about a run's model. Of several runs, it describes the first.

    Attributes:
        record: The fields of the run's `run.json`.
        budget: The `complexity.Budget` that it was held to.
        precision: That of the exported file.
        seconds: The length of its input.
        settings: The run's settings as YAML.
        history: A row for each epoch. None for several runs, which have their own reports.
    """

    record: Mapping[str, Any]
    budget: Any
    precision: str
    seconds: float | None
    settings: str
    history: pd.DataFrame | None


@dataclass(frozen=True)
class Mistake:
    """A test clip that got the wrong label.

    Attributes:
        clip: Its row of the predictions.
        picture: The URL of its spectrogram, if that can be had.
        sound: What plays it, if anything does.
    """

    clip: Mapping[Hashable, Any]
    picture: str | None
    sound: Sound | None

    @property
    def source(self) -> str:
        """The name of its file, with its times if it is a stretch, and its device if that is known."""
        parts = [PurePath(self.clip["filename"]).name]
        start, end = self.clip["start"], self.clip["end"]
        if not math.isnan(end):
            parts.append(f"{np.nan_to_num(start):,.1f} to {end:,.1f} s")
        elif not math.isnan(start):
            parts.append(f"from {start:,.1f} s")
        if self.clip["device"]:
            parts.append(f"device {self.clip['device']}")
        return ", ".join(parts)


def report_page(
    title: str,
    outcome: Outcome,
    model: TrainedModel,
    predictions: pd.DataFrame | None,
    *,
    mistakes: Sequence[Mistake] = (),
    runs: Mapping[str, Mapping[str, Any]] | None = None,
    with_sound: bool = False,
) -> str:
    """Return the report as HTML.

    Args:
        title: The name of the run.
        outcome: Its scores, and how it used its data.
        model: Its model's size and training.
        predictions: The `label`, `predicted` and `confidence` of each answer in the test. None without test clips.
        mistakes: Those to show.
        runs: For a summary, the `accuracy` and `log_loss` of each of its runs, by the name of its folder.
        with_sound: Whether the sounds of the mistakes are copies, not links.
    """
    training_charts = []
    if model.history is not None and len(model.history):
        training_charts = charts.training_charts(model.history, model.record["epoch"])
    about_the_test = {}
    if outcome.scores is not None and predictions is not None:
        about_the_test = _about_the_test(outcome.scores, predictions)
    return render_page(
        __package__,
        "report.html",
        title=title,
        findings=findings.findings(outcome),
        suggestions=suggestions(outcome),
        outcome=outcome,
        scores=outcome.scores,
        span=findings.span,
        enough_groups=findings.ENOUGH_GROUPS,
        model=model,
        mistakes=mistakes,
        with_sound=with_sound,
        runs=runs,
        training_charts=training_charts,
        **about_the_test,
    )


def _about_the_test(scores: Mapping[str, Any], predictions: pd.DataFrame) -> dict[str, Any]:
    is_right = (predictions.label == predictions.predicted).to_numpy()
    bins = charts.reliability(predictions.confidence.to_numpy(), is_right)
    return {
        "confusions": findings.confusions(scores),
        "streamed_score": findings.streamed_score(scores),
        "wrong": int((~is_right).sum()),
        "confidence_charts": charts.confidence_charts(bins, pd.DataFrame(scores["coverage"])),
        "calibration_error": np.average((bins.confidence - bins.right).abs(), weights=bins.clips),
        "log_loss_of_guessing": math.log(len(scores["labels"])),
    }
