"""Labelling audio with an exported `.tflite` file, without TensorFlow."""

from asc_keras.runtime.card import ModelCard
from asc_keras.runtime.classifier import Classifier
from asc_keras.runtime.network import Network
from asc_keras.runtime.prediction import Prediction

__all__ = ["Classifier", "ModelCard", "Network", "Prediction"]
