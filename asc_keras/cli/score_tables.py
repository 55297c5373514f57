"""Scores as the lines of text that several commands show."""

from collections.abc import Mapping
from typing import Any

from asc_keras.common.text import table

_MOST_CLASSES_IN_CONFUSION = 20
_SHOWN_THRESHOLDS = (0, 0.3, 0.5, 0.7, 0.9)


def scores_text(scores: Mapping[str, Any]) -> list[str]:
    """Return one model's confusion matrix, its coverage, and its scores by class and by device."""
    rows = [["", "clips", "accuracy", "95% interval", "log loss"]]
    rows += [_score_row(name, group) for name, group in scores["classes"].items()]
    rows += [_score_row(f"device {name}", group) for name, group in scores["devices"].items()]
    rows += [_score_row(f"{name} devices", group) for name, group in scores["device_groups"].items()]
    rows.append(_score_row("all (macro accuracy)", scores))
    lines = [*_confusion_text(scores), *_coverage_text(scores), "", *table(rows)]
    if round(scores["plain_accuracy"], 3) != round(scores["accuracy"], 3):
        lines.append(f"Over clips, not classes, the accuracy is {scores['plain_accuracy']:.1%}.")
    if "float_accuracy" in scores:
        lines.append(f"The float model's accuracy is {scores['float_accuracy']:.1%}.")
    lines += _caveats_text(scores)
    if scores.get("pretrained"):
        lines.append(f"The model draws on pretrained {' and '.join(scores['pretrained'])} weights.")
    return lines


def _score_row(name: str, scores: Mapping[str, Any]) -> list[str]:
    low, high = scores["interval"]
    interval = f"{low:.0%} to {high:.0%}"
    return [name, f"{scores['clips']:,}", f"{scores['accuracy']:.1%}", interval, f"{scores['log_loss']:.3f}"]


def _caveats_text(scores: Mapping[str, Any]) -> list[str]:
    from asc_keras.evaluation.report.findings import caveats, streamed_score  # Here, so that --help stays quick.

    return [*streamed_score(scores), *caveats(scores)]


def _confusion_text(scores: Mapping[str, Any]) -> list[str]:
    labels = scores["labels"]
    if len(labels) > _MOST_CLASSES_IN_CONFUSION:
        return []
    numbers = [str(number) for number in range(1, len(labels) + 1)]
    rows = [["true \\ predicted", *numbers]]
    for number, label, counts in zip(numbers, labels, scores["confusion"], strict=True):
        cells = [str(count) if count else "." for count in counts]
        rows.append([f"{number:>2} {label}", *cells])
    return [*table(rows), ""]


def _coverage_text(scores: Mapping[str, Any]) -> list[str]:
    suggested = scores.get("suggested_threshold")
    points = [point for point in scores["coverage"] if point["threshold"] in (*_SHOWN_THRESHOLDS, suggested)]
    rows = [
        ["min confidence", *(f"{point['threshold']:.2f}" for point in points)],
        ["answered", *(f"{point['coverage']:.0%}" for point in points)],
        ["of those, right", *(f"{point['accuracy']:.1%}" for point in points)],
    ]
    lines = table(rows)
    if suggested is not None:
        lines.append(f"The validation clips suggest: predict --min-confidence {suggested:g}")
    elif "suggested_threshold" in scores:
        lines.append("No threshold makes 95% of the answers on the validation clips right.")
    return lines
