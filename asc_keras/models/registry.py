"""The registry of models. Each is a function `builder(input_shape, num_classes, **options) -> keras.Model`."""

from typing import Annotated

import keras
from pydantic import Field, PositiveInt

from asc_keras.common.registry import Registry

MODELS: Registry[keras.Model] = Registry("model", supplied=2)

Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
