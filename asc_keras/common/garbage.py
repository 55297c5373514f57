"""The garbage collector of a process that is the library's own."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def collect_garbage_rarely() -> None:
    """Collect less often from now on. At Python's usual pace, going through TensorFlow's objects would take seconds."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
