from .checks import check_trainable
from .downloading import download
from .loading import background_class, load, unlabelled, with_training_list
from .published import PUBLISHED, SYNTHETIC
from .reviewed import ReviewEffect, review_effect
from .splits import (
    check_can_split,
    choose_test_clips,
    folds,
    given_split,
    has_split,
    split,
)
from .surveying import Survey, sound_lies_outside, survey

__all__ = [
    "PUBLISHED",
    "SYNTHETIC",
    "ReviewEffect",
    "Survey",
    "background_class",
    "check_can_split",
    "check_trainable",
    "choose_test_clips",
    "download",
    "folds",
    "given_split",
    "has_split",
    "load",
    "review_effect",
    "sound_lies_outside",
    "split",
    "survey",
    "unlabelled",
    "with_training_list",
]
