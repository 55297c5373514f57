import json
import shutil

import pandas as pd
import pytest

from asc_keras.common.tables import write_table


@pytest.fixture
def write_run(quick_run):
    """Copies the finished run, as if it had other settings and were wrong on its first test clips. Nothing trains."""

    def write(run, settings, *, wrong=0, validation_loss=None):
        shutil.copytree(quick_run, run.path, dirs_exist_ok=True)
        run.write_settings(settings)
        answers = pd.read_csv(run.predictions, keep_default_na=False).rename(columns=lambda name: name.lstrip("'"))
        labels = quick_run.scores["labels"]
        truth = quick_run.clips("test").label.tolist()
        said = [labels[labels.index(label) - 1] if row < wrong else label for row, label in enumerate(truth)]
        probabilities = {f"p({label})": [0.8 if answer == label else 0.1 for answer in said] for label in labels}
        write_table(run.predictions, answers.assign(label=truth, predicted=said, **probabilities))
        scores = quick_run.scores | {"accuracy": 1 - wrong / len(truth)}
        if validation_loss is not None:
            scores["validation"] = {"accuracy": 1.0, "log_loss": validation_loss, "macro_log_loss": validation_loss}
        run.metrics.write_text(json.dumps(scores))
        return run

    return write
