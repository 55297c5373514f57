from .cache import CacheEntry, cache_entries, clear_cache
from .clip_set import ClipSet
from .extraction import Stretch
from .feature_store import FeatureStore
from .stored_clip import StoredClip

__all__ = [
    "CacheEntry",
    "ClipSet",
    "FeatureStore",
    "StoredClip",
    "Stretch",
    "cache_entries",
    "clear_cache",
]
