"""Architectures. Each builder needs no argument and returns a `keras.Model` that gives probabilities."""

from asc_keras.models.registry import MODELS
from asc_keras.models.trident import trident_resnet_a, trident_resnet_b

__all__ = ["MODELS", "trident_resnet_a", "trident_resnet_b"]
