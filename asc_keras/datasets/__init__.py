"""Labelled recordings as a table, and honest splits of it.

A table of clips is a `pandas.DataFrame` of text with the columns `filename` (absolute), `label`, `device`,
`group`, `fold` and `split`. What is not known is "".
"""

from asc_keras.datasets.published import PUBLISHED
from asc_keras.datasets.sources import SYNTHETIC, load, unlabelled, with_training_list
from asc_keras.datasets.splits import check_can_split, folds, given_split, has_split, leakage_groups, split
from asc_keras.datasets.surveying import Survey, survey
from asc_keras.datasets.unpacking import download

__all__ = [
    "PUBLISHED",
    "SYNTHETIC",
    "Survey",
    "check_can_split",
    "download",
    "folds",
    "given_split",
    "has_split",
    "leakage_groups",
    "load",
    "split",
    "survey",
    "unlabelled",
    "with_training_list",
]
