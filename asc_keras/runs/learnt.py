"""What a run learnt from, in a form that survives moving or converting the data."""

from collections.abc import Sequence

import pandas as pd

from asc_keras.common.tables import write_table
from asc_keras.overlap import KnownClips
from asc_keras.runs.run import Run
from asc_keras.runs.stored_files import RESTORE, read_table

_INHERITED_COLUMNS = ("filename", "audio_hash", "features_hash", "label", "group")
_IDENTIFYING_COLUMNS = ["audio_hash", "start", "end", "features_hash", "label", "group", "fold", "published"]


def learnt_clips(run: Run) -> KnownClips:
    """Return the clips that trained or validated the run's model, also through its teachers and starting weights.

    A run of format 1 kept no fingerprints. They are made from those of its recordings that are still in place.
    """
    if run.learnt.exists():
        return KnownClips.load(run.learnt)
    tables = [run.clips("train", "validation")]
    if run.inherited.exists():
        tables.append(read_table(run.inherited, _INHERITED_COLUMNS, RESTORE, numbers=("start", "end")))
    return KnownClips.concat([KnownClips.of(table, match_sound=run.settings.split.match_sound) for table in tables])


def save_learnt_clips(run: Run, own: KnownClips, inherited: Sequence[KnownClips]) -> None:
    """Write down what the run learnt from, so that the record outlives the data and the runs that it came from."""
    if inherited:
        write_table(run.inherited, pd.concat([clips.table for clips in inherited]).drop_duplicates())
    else:
        run.inherited.unlink(missing_ok=True)
    known = KnownClips.concat([own, *inherited])
    # A teacher usually learnt from the student's own clips, and each is needed only once.
    is_repeated = known.table.duplicated(_IDENTIFYING_COLUMNS)
    known.where(~is_repeated).save(run.learnt)
