"""A trained model to a verified `.tflite` file, or to a `.keras` file that describes itself."""

from asc_keras.export.keras_file import forward_function, load_keras, read_card, save_keras
from asc_keras.export.tflite_file import Export, to_tflite

__all__ = ["Export", "forward_function", "load_keras", "read_card", "save_keras", "to_tflite"]
