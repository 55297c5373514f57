"""Finding the run that a model file came from.

The file holds only the run's id, since a path would say something about its maker to everyone who is given it.
The folder that belongs to an id is noted in the cache.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

from asc_keras.common.errors import InputError
from asc_keras.common.files import cache_folder, read_text, write_text
from asc_keras.runs.run import Run


def remember_location(run: Run) -> None:
    """Note where the run lies. A cache that cannot be written costs only that convenience."""
    with suppress(OSError, InputError):
        write_text(_note_of(run.id), json.dumps(str(run.path.absolute())))


def find_run(run_id: str, model_file: Path) -> Run | None:
    """Return the run with this id: the one in whose folder the file lies, or else the one last seen anywhere."""
    folders = list(model_file.absolute().parents)
    if re.fullmatch(r"[0-9a-f]+", run_id):  # The id comes from a file, and is about to be part of a path.
        with suppress(InputError, ValueError, TypeError):
            folders.append(Path(json.loads(read_text(_note_of(run_id)))))
    for run in map(Run, folders):
        with suppress(InputError, OSError):  # Another program's run.json may lie above the file.
            if run.is_begun and run.id == run_id:
                return run
    return None


def _note_of(run_id: str) -> Path:
    return cache_folder() / "run-locations-v1" / f"{run_id}.json"
