"""Labelling audio with an exported `.tflite` file, without TensorFlow."""

from asc_keras.runtime.card import ModelCard
from asc_keras.runtime.classifier import Classifier
from asc_keras.runtime.network import Network
from asc_keras.runtime.prediction import Prediction
from asc_keras.runtime.segments import Segment, Smoother

__all__ = ["Classifier", "ModelCard", "Network", "Prediction", "Segment", "Smoother"]
