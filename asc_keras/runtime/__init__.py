"""A `.tflite` file and audio to probabilities, without TensorFlow."""

from asc_keras.runtime.card import ModelCard
from asc_keras.runtime.classifier import Classifier, Network, Prediction

__all__ = ["Classifier", "ModelCard", "Network", "Prediction"]
