from .describing import describe_overlaps
from .known_clips import KnownClips, clip_names
from .ties import are_of_one_published_set, copy_groups, is_tied, leakage_groups, overlaps

__all__ = [
    "KnownClips",
    "are_of_one_published_set",
    "clip_names",
    "copy_groups",
    "describe_overlaps",
    "is_tied",
    "leakage_groups",
    "overlaps",
]
