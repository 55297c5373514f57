"""A run's `report.html`."""

import numpy as np
import pandas as pd

from asc_keras.common.files import read_text, write_text
from asc_keras.complexity import Complexity
from asc_keras.evaluation.report import Tested, report_page
from asc_keras.experiment.data import Clips
from asc_keras.experiment.run_folder import RunFolder

_MOST_FRAMES_SHOWN = 600


def write_report(folder: RunFolder, size: Complexity, test: Clips) -> None:
    def features(row: int) -> np.ndarray:
        clip = test.stored[row]
        if len(clip) <= _MOST_FRAMES_SHOWN:
            return clip[:]
        return np.concatenate(
            [clip[at : at + 1] for at in np.linspace(0, len(clip) - 1, _MOST_FRAMES_SHOWN, dtype=int)]
        )

    tested = Tested(folder.scores, folder.predicted(), features) if folder.scores else None
    history, settings = pd.read_csv(folder.history), read_text(folder.experiment)
    write_text(folder.report, report_page(folder.path.absolute().name, folder.facts(), size, history, settings, tested))
