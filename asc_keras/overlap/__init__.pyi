from .describing import describe_overlaps
from .known_clips import KnownClips, clip_names
from .ties import copy_groups, groups_of, is_among, is_tied, leakage_groups, leakage_groups_of_table, overlaps

__all__ = [
    "KnownClips",
    "clip_names",
    "copy_groups",
    "describe_overlaps",
    "groups_of",
    "is_among",
    "is_tied",
    "leakage_groups",
    "leakage_groups_of_table",
    "overlaps",
]
