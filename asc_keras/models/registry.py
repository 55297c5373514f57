"""Models by name: `builder(input_shape, num_classes, **options) -> keras.Model`."""

import keras

from asc_keras.common.registry import Registry

MODELS: Registry[keras.Model] = Registry("model", supplied=2)
