from .describing import describe_overlaps
from .known_clips import KnownClips, clip_names
from .ties import is_tied, leakage_groups, overlaps

__all__ = ["KnownClips", "clip_names", "describe_overlaps", "is_tied", "leakage_groups", "overlaps"]
