from .keras_file import forward_function, load_keras, read_card, save_keras
from .tflite_file import Export, to_tflite

__all__ = ["Export", "forward_function", "load_keras", "read_card", "save_keras", "to_tflite"]
