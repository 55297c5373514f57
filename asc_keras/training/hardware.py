"""Where training runs, and in what precision."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Literal, Self

import keras
import tensorflow as tf

from asc_keras.common.cpu import has_bfloat16
from asc_keras.common.errors import InputError
from asc_keras.common.memory import keeping_all_blocks

Arithmetic = Literal["float32", "mixed_bfloat16"]


@dataclass(frozen=True)
class Hardware:
    """A device and the arithmetic to use on it. Weights are float32 either way."""

    device: str
    precision: Arithmetic = "float32"
    strategy: tf.distribute.Strategy = field(default_factory=tf.distribute.get_strategy)

    @classmethod
    def choose(cls, precision: Arithmetic | Literal["auto"] = "auto") -> Self:
        """The first GPU if there is one, else the CPU. `auto` is bfloat16 on a CPU that computes in it."""
        if keras.backend.backend() != "tensorflow":
            raise InputError(f"KERAS_BACKEND is {keras.backend.backend()}; training needs tensorflow")
        gpus = tf.config.get_visible_devices("GPU")
        if precision == "auto":
            precision = "mixed_bfloat16" if not gpus and has_bfloat16() else "float32"
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU") if gpus else "CPU"
        return cls(name, precision)

    def __str__(self) -> str:
        return f"{self.device} in {self.precision}"

    @contextmanager
    def building(self) -> Iterator[None]:
        """Models made in the block live on this hardware and compute in its precision."""
        with self.strategy.scope(), dtype_policy(self.precision):
            yield

    @contextmanager
    def tuned(self) -> Iterator[None]:
        with keeping_all_blocks() if self.device == "CPU" else nullcontext():
            yield


@contextmanager
def dtype_policy(name: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
