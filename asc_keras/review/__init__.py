"""Finding the clips that most need a person's ear, and a page on which to label them. It needs no TensorFlow."""

from asc_keras.review.findings import Finding, Review
from asc_keras.review.labels import review_labels
from asc_keras.review.unlabelled import review_unlabelled

__all__ = ["Finding", "Review", "review_labels", "review_unlabelled"]
