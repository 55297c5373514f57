"""Precomputed features on disk, from any extractor."""

from asc_keras.store.clip import StoredClip
from asc_keras.store.feature_store import Extractor, FeatureStore
from asc_keras.store.hashes import content_hashes

__all__ = ["Extractor", "FeatureStore", "StoredClip", "content_hashes"]
