"""One self-contained page about a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from asc_keras.evaluation import plots

_MISTAKES_SHOWN = 12


@dataclass(frozen=True)
class Tested:
    """A run's test: its scores, its table of predictions, and a function from a row to that clip's features."""

    scores: Mapping[str, Any]
    predictions: pd.DataFrame
    features: Callable[[int], np.ndarray]


def report_page(
    title: str, facts: Mapping[str, Any], size: Any, history: pd.DataFrame, settings: str, tested: Tested | None
) -> str:
    """HTML. `facts` are those of `run.json`, and `size` is the model's `complexity.Complexity`."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("asc_keras.evaluation", ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {"percent": "{:.1%}".format, "grouped": "{:,}".format}
    return pages.get_template("report.html").render(
        title=title,
        facts=facts,
        size=size,
        settings=settings,
        curves=plots.as_data_url(plots.training_curves(history, facts["epoch"])),
        epochs=len(history),
        **(_test_sections(tested) if tested else {"scores": None}),
    )


def _test_sections(tested: Tested) -> dict[str, Any]:
    clips = tested.predictions
    confidence = clips.filter(regex=r"^p\(").max(axis=1).to_numpy()
    right = (clips.label == clips.predicted).to_numpy()
    bins = plots.reliability(confidence, right)
    mistakes = [
        {
            "file": PurePath(clips.filename.iloc[row]).name,
            **clips.iloc[row][["label", "predicted", "device"]],
            "confidence": confidence[row],
            "picture": plots.spectrogram_url(tested.features(row)),
        }
        for row in [row for row in np.argsort(-confidence) if not right[row]][:_MISTAKES_SHOWN]
    ]
    return {
        "scores": tested.scores,
        "calibration": plots.as_data_url(plots.calibration(bins, pd.DataFrame(tested.scores["coverage"]))),
        "calibration_error": np.average((bins.confidence - bins.right).abs(), weights=bins.clips),
        "mistakes": mistakes,
        "wrong": int((~right).sum()),
    }
