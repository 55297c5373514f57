"""Whether two clips are the same recording: by their group, their file, their content or their sound."""

from asc_keras.overlap.known_clips import KnownClips
from asc_keras.overlap.ties import is_tied, leakage_groups, overlaps

__all__ = ["KnownClips", "is_tied", "leakage_groups", "overlaps"]
