"""The rows of `compare` as tables of plain cells, with the notes that explain them."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from asc_keras.common.errors import argument
from asc_keras.common.text import printable
from asc_keras.datasets import ReviewEffect

Systems = Sequence[Mapping[str, Any]]

_MOST_COLUMNS_OF_SETTINGS = 4


class Table(NamedTuple):
    """Rows of cells under a row of titles. The first `texts` columns hold words, and the others numbers."""

    rows: list[list[str]]
    texts: int


class _Column(NamedTuple):
    title: str
    key: str
    show: Callable[[Any], str]


def _show_p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


_SCORES = [
    _Column("validation loss", "validation_log_loss", "{:.3f}".format),
    _Column("log loss", "pooled_log_loss", "{:.3f}".format),
    _Column("accuracy", "pooled_accuracy", "{:.1%}".format),
    _Column("95% interval", "interval", "{0[0]:.1%} to {0[1]:.1%}".format),
    _Column("spread", "accuracy_spread", "{:.1%}".format),
    _Column("runs", "runs", str),
]
_SIZES = [
    _Column("bytes", "bytes", "{:,}".format),
    _Column("on disk", "file_bytes", "{:,}".format),
    _Column("MACs", "macs", "{:,}".format),
]
_TESTS = [
    _Column("difference", "difference", "{:+.1%}".format),
    _Column("p", "p_value", _show_p_value),
    _Column("adjusted p", "adjusted_p_value", _show_p_value),
]


def narrow_tables(systems: Systems) -> list[Table]:
    """Return the scores, the settings that differ and the paired tests, each in a table of its own."""
    tables = [_table(systems, [], _SCORES + _SIZES)]
    keys = setting_keys(systems)
    if len(keys) > _MOST_COLUMNS_OF_SETTINGS:
        tables.append(_row_for_each_setting(systems))
    elif keys:
        tables.append(_table([system for system in systems if not system["published"]], keys, []))
    tested = [system for system in systems if system["p_value"] is not None]
    if tested:
        tables.append(_table(tested, [], _TESTS))
    return tables


def wide_tables(systems: Systems) -> list[Table]:
    """Return one table of everything. Only many settings get a second one."""
    keys = setting_keys(systems)
    columns = _SCORES + _TESTS + _SIZES
    if len(keys) > _MOST_COLUMNS_OF_SETTINGS:
        return [_table(systems, [], columns), _row_for_each_setting(systems)]
    return [_table(systems, keys, columns)]


def comparison_notes(systems: Systems) -> list[str]:
    """Return the sentences that a reader of `compare`'s rows needs, such as what the paired test says."""
    notes = [_note_on_choice(system) for system in systems if system["chosen"]]
    notes += _notes_on_reviews([system for system in systems if not system["published"]])
    tested = [system for system in systems if system["p_value"] is not None]
    names_by_reference: dict[str, list[str]] = {}
    for system in tested:
        names_by_reference.setdefault(system["compared_with"], []).append(system["name"])
    for reference, names in names_by_reference.items():
        whose = "" if len(names_by_reference) == 1 else f"For {', '.join(names)}: "
        notes.append(f"{whose}The difference in accuracy is from {reference}, on the same groups of test clips.")
    if tested:
        notes.append("p is how often equally good models would differ that much.")
    if len(tested) > 1:
        notes.append(f"The adjusted p allows for making {len(tested)} such tests.")
    if any(system["compares"] == "files" for system in tested):
        remedy = f"to compare recipes, run each with {argument('seeds')} 3 or more"
        notes.append(f"With one seed, this compares files, not recipes; {remedy}.")
    if any(system["compares"] == "recipes" for system in tested):
        notes.append("Where both sides have several seeds, p also allows for the luck of training.")
    notes += [_note_on_uncounted(system) for system in systems if system.get("uncounted")]
    return notes + _notes_on_pretraining([system for system in systems if not system["published"]])


def setting_keys(systems: Systems) -> list[str]:
    """Return the keys of the settings in which the systems differ."""
    return list(dict.fromkeys(key for system in systems for key in system["settings"]))


def setting_text(system: Mapping[str, Any], key: str) -> str:
    """Return a setting's value as one would write it in YAML, or "" if the system has no such setting."""
    if key not in system["settings"]:
        return ""
    value = system["settings"][key]
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def choices_text(system: Mapping[str, Any]) -> str:
    """Return which combination each fold chose, or "" for a row that does not pool such choices."""
    choices = system["chosen_by_fold"] or {}
    return "; ".join(f"fold {fold} chose {name}" for fold, name in choices.items())


def review_text(system: Mapping[str, Any]) -> str:
    """Return what a review did to the system's test clips, or "" if it did nothing."""
    return ReviewEffect(**system["review"]).sentence() if system["review"] else ""


def _table(systems: Systems, keys: Sequence[str], columns: Sequence[_Column]) -> Table:
    """Return a row for each system, without the columns that none of them has a value for."""
    columns = [column for column in columns if any(system[column.key] is not None for system in systems)]
    rows = [["system", *map(printable, keys), *(column.title for column in columns)]]
    for system in systems:
        numbers = ["" if system[column.key] is None else column.show(system[column.key]) for column in columns]
        rows.append([printable(system["name"]), *(setting_text(system, key) for key in keys), *numbers])
    return Table(rows, texts=1 + len(keys))


def _row_for_each_setting(systems: Systems) -> Table:
    own = [system for system in systems if not system["published"]]
    rows = [["setting", *(printable(system["name"]) for system in own)]]
    rows += [[printable(key), *(setting_text(system, key) for system in own)] for key in setting_keys(own)]
    return Table(rows, texts=1 + len(own))


def _note_on_choice(system: Mapping[str, Any]) -> str:
    if not system["chosen_by_fold"]:
        return f"By its validation loss, the sweep chose {system['name']}."
    return (
        f"By their own validation loss, {choices_text(system)}. "
        f"The row {system['name']} pools those runs, and is the score to report."
    )


def _note_on_uncounted(system: Mapping[str, Any]) -> str:
    return f"No MACs are given for {system['name']}, since those of {', '.join(system['uncounted'])} cannot be counted."


def _notes_on_reviews(systems: Systems) -> list[str]:
    names_by_sentence: dict[str, list[str]] = {}
    for system in systems:
        if system["review"]:
            names_by_sentence.setdefault(review_text(system), []).append(system["name"])
    notes = []
    for sentence, names in names_by_sentence.items():
        whose = "" if len(names) == len(systems) else f"For {', '.join(names)}: "
        notes.append(whose + sentence)
    return notes


def _notes_on_pretraining(systems: Systems) -> list[str]:
    weights = {system["name"]: " and ".join(system["pretrained"]) for system in systems}
    if len(weights) > 1 and len(set(weights.values())) == 1:
        weights = {"Every model": next(iter(weights.values()))}
    return [f"{name} draws on pretrained {names} weights." for name, names in weights.items() if names]
