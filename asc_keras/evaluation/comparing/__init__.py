"""Comparing systems: a paired test on their answers, and tables of the results."""

from asc_keras.evaluation.comparing.formats import FORMATS, Format, comparison_page, format_comparison
from asc_keras.evaluation.comparing.paired import PairedTest, accuracy_shares, holm_adjusted, paired_test
from asc_keras.evaluation.comparing.tables import comparison_notes

__all__ = [
    "FORMATS",
    "Format",
    "PairedTest",
    "accuracy_shares",
    "comparison_notes",
    "comparison_page",
    "format_comparison",
    "holm_adjusted",
    "paired_test",
]
