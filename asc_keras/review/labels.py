"""Reviewing labelled data: which labels are probably wrong, and which clips are faulty."""

import numpy as np
import pandas as pd

from asc_keras import overlap
from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.datasets.editable import EditableList
from asc_keras.datasets.table import has_decision
from asc_keras.review.clipping import are_clipped
from asc_keras.review.embeddings import choose_front_end, embeddings, unlooped_clips, yamnet_front_end
from asc_keras.review.findings import PROBLEM_TITLES, Finding, Review
from asc_keras.review.page import Page
from asc_keras.review.ranking import second_opinions
from asc_keras.store import ClipSet


def review_labels(data: PathLike, out: PathLike = "review", *, top: int = 5000) -> Review:
    """Rank labelled clips by how likely their label is wrong, and write a page on which to correct them.

    Each clip is judged by a quick model that learnt from other recordings only. Copies with different labels, silent
    clips and clipped ones are found too. The page saves a corrected list. The recordings are never changed.

    Args:
        data: Anything that `datasets.load` takes, also a list that an earlier review saved.
        out: The folder for the page. Other files in it, such as a saved list, stay as they are.
        top: The page shows this many of the most doubtful clips, and up to as many more that are faulty.

    Returns:
        The page, and a finding for every clip, the most doubtful first.

    Raises:
        InputError: If the data cannot be read, or has fewer than two classes.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("recordings/NA/0.wav").rename("recordings/=low/misplaced.wav")
        >>> first = review_labels("recordings", "review").findings[0]
        >>> Path(first.file).name, first.label, first.suggested
        ('misplaced.wav', '=low', 'NA')
    """
    page = Page(data, out, top)
    editable = EditableList.read(data)
    clips = unlooped_clips(editable.clips, choose_front_end(editable.clips))
    if clips.is_silent.all():
        raise InputError(f"{data}: all of its recordings are silent; give recordings that hold sound")
    table = _in_order_of_doubt(_examine(clips))
    findings = _findings(table)

    is_shown = _is_on_the_page(table, top)
    summary = _summary(table, heard_by_yamnet=clips.front_end == yamnet_front_end())
    if not is_shown.all():
        summary.append(f"The page shows {is_shown.sum():,} of the clips, and the list that it saves has them all.")
    shown = [findings[position] for position in np.flatnonzero(is_shown)]
    labels = sorted(set(table.label))
    page.write(editable, clips.with_table(table[is_shown]), shown, labels=labels, summary=summary)
    return Review(page.path, findings, summary)


def _examine(clips: ClipSet) -> pd.DataFrame:
    """Return the clips' table with the model's opinion, and with a column of bools for each kind of problem."""
    audible = clips.where(~clips.is_silent)
    known = overlap.KnownClips.of(audible.table)
    groups = overlap.leakage_groups(known, across_published_folds=True)
    copies = overlap.copy_groups(known)
    labels, classes = np.unique(audible.table.label.to_numpy(), return_inverse=True)
    opinions = second_opinions(embeddings(audible), classes, groups, copies)

    found = pd.DataFrame(
        {"suggested": labels[opinions.suggested], "confidence": opinions.confidence, "doubt": opinions.doubt},
        audible.table.index,
    )
    problems = pd.DataFrame(
        {
            "doubtful": opinions.is_judged & (opinions.suggested != classes),
            "copy": audible.table.label.groupby(copies).transform("nunique") > 1,
            "alone": ~opinions.is_judged,
            "clipped": are_clipped(audible.table),
        },
        audible.table.index,
    )
    copy_groups = pd.Series(copies, audible.table.index, name="copy_group")[problems["copy"]]
    problems = problems.reindex(clips.table.index, fill_value=False).assign(silent=clips.is_silent)
    return clips.table.join(found[opinions.is_judged]).join(copy_groups).join(problems)


def _in_order_of_doubt(table: pd.DataFrame) -> pd.DataFrame:
    """Put doubtful labels first, then the other labels that need a look, and last what was reviewed before."""
    keys = pd.DataFrame(
        {
            "is_new": ~has_decision(table, "accepted", "changed", "added"),
            "is_doubtful": table.doubtful,
            "needs_a_look": ~table.doubtful & table[["copy", "silent", "alone"]].any(axis=1),
            "doubt": table.doubt,
        }
    )
    return table.loc[keys.sort_values(list(keys.columns), ascending=False).index]


def _is_on_the_page(table: pd.DataFrame, top: int) -> np.ndarray:
    """Choose the first `top` rows, and the first `top` faulty ones after them."""
    is_faulty = table[["copy", "silent", "alone", "clipped"]].any(axis=1).to_numpy()
    later_faulty_rows = top + np.flatnonzero(is_faulty[top:])
    is_shown = np.zeros(len(table), bool)
    is_shown[:top] = True
    is_shown[later_faulty_rows[:top]] = True
    return is_shown


def _findings(table: pd.DataFrame) -> list[Finding]:
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return [
        Finding(
            file=row["filename"],
            start=row["start"],
            end=row["end"],
            label=row["label"],
            suggested=row["suggested"],
            confidence=row["confidence"],
            problems=tuple(problem for problem in PROBLEM_TITLES if row.get(problem)),
            copy_group=None if row["copy_group"] is None else int(row["copy_group"]),
        )
        for row in rows
    ]


def _summary(table: pd.DataFrame, *, heard_by_yamnet: bool) -> list[str]:
    judged = table[table.suggested.notna()]
    if judged.empty:
        return ["No label could be checked, since no class has two different sounds."]
    model = "A quick model on YAMNet" if heard_by_yamnet else "A quick model of the clips' spectra"
    sentences = [f"{model} doubts {judged.doubtful.sum():,} of {len(judged):,} labels."]
    if judged.doubtful.mean() > 1 / 3:
        sentences.append("It often confuses these classes, so expect most of those labels to be right.")
    elif judged.doubtful.any():
        sentences.append("It makes mistakes of its own, so listen before you change one.")
    return sentences
