from .describing import describe_overlaps
from .known_clips import KnownClips, clip_names
from .ties import copy_groups, is_among, is_tied, leakage_groups, overlaps

__all__ = [
    "KnownClips",
    "clip_names",
    "copy_groups",
    "describe_overlaps",
    "is_among",
    "is_tied",
    "leakage_groups",
    "overlaps",
]
