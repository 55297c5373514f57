"""One self-contained page about a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from asc_keras.evaluation import plots
from asc_keras.features.windows import Frames

_MISTAKES_SHOWN = 12
_MOST_FRAMES_SHOWN = 600


@dataclass(frozen=True)
class Tested:
    """A run's test: its scores, its table of predictions, and the features of each row's clip."""

    scores: Mapping[str, Any]
    predictions: pd.DataFrame
    features: Sequence[Frames]


def report_page(
    title: str, record: Mapping[str, Any], size: Any, history: pd.DataFrame, settings: str, tested: Tested | None
) -> str:
    """Return the page as HTML.

    Args:
        record: The fields of the run's `run.json`.
        size: The model's `complexity.Complexity`.
        history: A row for each epoch.
        settings: The run's settings as YAML.
        tested: None for a run without test clips.
    """
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("asc_keras.evaluation", ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {"percent": "{:.1%}".format, "grouped": "{:,}".format}
    return pages.get_template("report.html").render(
        title=title,
        record=record,
        size=size,
        settings=settings,
        curves=plots.as_data_url(plots.training_curves(history, record["epoch"])) if len(history) else None,
        epochs=len(history),
        **(_test_sections(tested) if tested else {"scores": None}),
    )


def _test_sections(tested: Tested) -> dict[str, Any]:
    clips = tested.predictions
    confidence = clips.filter(regex=r"^p\(").max(axis=1).to_numpy()
    is_right = (clips.label == clips.predicted).to_numpy()
    bins = plots.reliability(confidence, is_right)
    wrong_rows = [row for row in np.argsort(-confidence) if not is_right[row]]
    mistakes = [
        {
            "file": PurePath(clips.filename.iloc[row]).name,
            **clips.iloc[row][["label", "predicted", "device"]],
            "confidence": confidence[row],
            "picture": plots.spectrogram_url(_frames_to_show(tested.features[row])),
        }
        for row in wrong_rows[:_MISTAKES_SHOWN]
    ]
    return {
        "scores": tested.scores,
        "calibration": plots.as_data_url(plots.calibration(bins, pd.DataFrame(tested.scores["coverage"]))),
        "calibration_error": np.average((bins.confidence - bins.right).abs(), weights=bins.clips),
        "mistakes": mistakes,
        "wrong": len(wrong_rows),
    }


def _frames_to_show(frames: Frames) -> np.ndarray:
    """Return all of a short clip, and evenly spread frames of a long one."""
    if len(frames) <= _MOST_FRAMES_SHOWN:
        return frames[:]
    starts = np.linspace(0, len(frames) - 1, _MOST_FRAMES_SHOWN, dtype=int)
    return np.concatenate([frames[start : start + 1] for start in starts])
