"""Precomputed features on disk, from any extractor."""

from asc_keras.common.hashes import content_hashes
from asc_keras.store.clip import StoredClip
from asc_keras.store.clip_set import ClipSet
from asc_keras.store.feature_store import Extractor, FeatureStore
from asc_keras.store.looping import clips_of_at_least
from asc_keras.store.upkeep import cache_entries, clear_cache

__all__ = [
    "ClipSet",
    "Extractor",
    "FeatureStore",
    "StoredClip",
    "cache_entries",
    "clear_cache",
    "clips_of_at_least",
    "content_hashes",
]
