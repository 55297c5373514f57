"""Features on disk. A `ClipSet` is a table of clips with theirs."""

from asc_keras.store.cache import CacheEntry, cache_entries, clear_cache
from asc_keras.store.clip_set import ClipSet
from asc_keras.store.extraction import Stretch
from asc_keras.store.feature_store import FeatureStore
from asc_keras.store.stored_clip import StoredClip

__all__ = [
    "CacheEntry",
    "ClipSet",
    "FeatureStore",
    "StoredClip",
    "Stretch",
    "cache_entries",
    "clear_cache",
]
