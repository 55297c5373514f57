"""Labelled recordings as a table of clips, and splits of it that do not leak.

A clip is a recording, or a stretch of one. A table of clips is a `pandas.DataFrame` with these columns:

- `filename`: the absolute path of the recording.
- `start`, `end`: the stretch in seconds, or NaN for the whole file.
- `label`, `device`, `group`, `fold`, `split`: text, or "" where it is not known.
- `published`: the name of a public data set, on rows whose fold or side is its publisher's.
"""

from asc_keras.datasets.checks import check_trainable
from asc_keras.datasets.downloading import download
from asc_keras.datasets.loading import SYNTHETIC, load, unlabelled, with_training_list
from asc_keras.datasets.published import PUBLISHED
from asc_keras.datasets.splits import (
    check_can_split,
    choose_test_clips,
    folds,
    given_split,
    has_split,
    split,
)
from asc_keras.datasets.surveying import Survey, sound_lies_outside, survey

__all__ = [
    "PUBLISHED",
    "SYNTHETIC",
    "Survey",
    "check_can_split",
    "check_trainable",
    "choose_test_clips",
    "download",
    "folds",
    "given_split",
    "has_split",
    "load",
    "sound_lies_outside",
    "split",
    "survey",
    "unlabelled",
    "with_training_list",
]
