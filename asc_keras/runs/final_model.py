"""The tie between a scored run and the model in its folder `final`, which is trained on all the data."""

from contextlib import suppress

from asc_keras.common.errors import InputError
from asc_keras.common.files import read_text, write_text
from asc_keras.runs.run import Run

_NOTE = "scored_run.txt"


def note_scored_run(scored: Run) -> None:
    """Write down in `scored.final` which run it repeats. Any run can be put into a folder of that name."""
    write_text(scored.final.path / _NOTE, f"{scored.runs()[0].id}\n")


def scored_run_of(final: Run) -> Run | None:
    """Return the run or summary to which this run was added, or None if it was not, or was moved away since."""
    above = Run(final.path.parent)
    with suppress(InputError):
        noted_id = read_text(final.path / _NOTE).strip()
        if above.scores is not None and noted_id in [run.id for run in above.runs()]:
            return above
    return None


def final_run_of(scored: Run) -> Run | None:
    """Return the finished run that was added to this run or summary, if there is one."""
    final = scored.final
    return final if final.report.exists() and scored_run_of(final) == scored else None
