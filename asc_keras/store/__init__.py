"""Precomputed features on disk, from any extractor."""

from asc_keras.store.clip import StoredClip
from asc_keras.store.feature_store import Extractor, FeatureStore
from asc_keras.store.hashes import content_hashes
from asc_keras.store.looping import clips_of_at_least

__all__ = ["Extractor", "FeatureStore", "StoredClip", "clips_of_at_least", "content_hashes"]
