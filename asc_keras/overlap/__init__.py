"""Whether two clips are the same recording: by their group, their file, their content or their sound.

`ties` holds the definition. Sound goes from `fingerprints` through `candidates` to `matching`.
"""

from asc_keras.overlap.describing import describe_overlaps
from asc_keras.overlap.known_clips import KnownClips, clip_names
from asc_keras.overlap.ties import is_tied, leakage_groups, overlaps

__all__ = ["KnownClips", "clip_names", "describe_overlaps", "is_tied", "leakage_groups", "overlaps"]
