"""Where training runs, and in what precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, Self

import keras
import numpy as np
import tensorflow as tf

from asc_keras.common.cpu import has_bfloat16
from asc_keras.common.errors import CheckFailed, InputError
from asc_keras.common.memory import keeping_all_blocks

Arithmetic = Literal["float32", "mixed_bfloat16"]

_FIRST_GPU_WITH_BFLOAT16 = (8, 0)


@dataclass(frozen=True)
class Hardware:
    """Devices, and how to compute on them. Weights are float32 either way.

    Attributes:
        compiled: Whether XLA compiles the step. That suits a GPU, and is nine times slower on a CPU.
    """

    device: str
    precision: Arithmetic = "float32"
    compiled: bool = False
    strategy: tf.distribute.Strategy = field(default_factory=tf.distribute.get_strategy)

    @classmethod
    def choose(
        cls,
        device: Literal["auto", "cpu", "gpu"] = "auto",
        precision: Arithmetic | Literal["auto"] = "auto",
        compiled: bool | Literal["auto"] = "auto",
    ) -> Self:
        """Every visible GPU, or else the CPU; with `TF_CONFIG`, on each of its hosts, which this call waits for."""
        if keras.backend.backend() != "tensorflow":
            raise InputError(f"KERAS_BACKEND is {keras.backend.backend()}; training needs tensorflow")
        gpus = [] if device == "cpu" else tf.config.get_visible_devices("GPU")
        if device == "gpu" and not gpus:
            raise InputError('training.device is gpu, but TensorFlow sees none; check the driver and the "gpu" extra')
        details = tf.config.experimental.get_device_details(gpus[0]) if gpus else {}
        strategy = _strategy("GPU" if gpus else "CPU")
        if precision == "auto":
            is_native = details.get("compute_capability", ()) >= _FIRST_GPU_WITH_BFLOAT16 if gpus else has_bfloat16()
            precision = "mixed_bfloat16" if is_native else "float32"
        if compiled == "auto":
            compiled = bool(gpus) and strategy.num_replicas_in_sync == 1
        return cls(details.get("device_name", "GPU") if gpus else "CPU", precision, compiled, strategy)

    def __str__(self) -> str:
        replicas = f"{self.replicas} x " if self.replicas > 1 else ""
        return f"{replicas}{self.device} in {self.precision}{', compiled' * self.compiled}"

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync

    @property
    def is_chief(self) -> bool:
        """Whether this process is the one that writes."""
        return not self._has_hosts or self.strategy.extended.should_checkpoint

    def from_chief(self, data: bytes) -> bytes:
        """What the chief passed, on every host, so that they need no common disk. All must call this together."""
        if not self._has_hosts:
            return data
        size = int(self._sum_of_chiefs(np.array([len(data)], np.int64))[0])
        words = np.frombuffer(data[:size].ljust(size + 8 - size % 8, b"\0"), np.int64)
        return self._sum_of_chiefs(words).tobytes()[:size]

    @contextmanager
    def building(self) -> Iterator[None]:
        """Models made in the block live on this hardware and compute in its precision."""
        with self.watching_hosts(), self.strategy.scope(), dtype_policy(self.precision):
            yield

    @contextmanager
    def watching_hosts(self) -> Iterator[None]:
        """Turn TensorFlow's several ways of saying that a host is gone into one line."""
        errors = tf.errors
        try:
            yield
        except (errors.UnavailableError, errors.AbortedError, errors.CancelledError, errors.FailedPreconditionError):
            if not self._has_hosts:
                raise
            raise CheckFailed("another worker has stopped; start all of them again to resume") from None

    @contextmanager
    def tuned(self) -> Iterator[None]:
        with keeping_all_blocks() if self.device == "CPU" else nullcontext():
            yield

    @property
    def _has_hosts(self) -> bool:
        return isinstance(self.strategy, tf.distribute.MultiWorkerMirroredStrategy)

    def _sum_of_chiefs(self, words: np.ndarray) -> np.ndarray:
        mine = self.strategy.experimental_distribute_values_from_function(
            lambda replica: tf.constant(words * (replica.replica_id_in_sync_group == 0))
        )
        with self.watching_hosts():
            return self.strategy.reduce("SUM", mine, axis=None).numpy()


@contextmanager
def dtype_policy(name: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


@cache
def _strategy(kind: str) -> tf.distribute.Strategy:
    if os.environ.get("TF_CONFIG"):
        return _across_hosts(kind)
    devices = [each.name for each in tf.config.list_logical_devices(kind)]
    if len(devices) > 1:
        return tf.distribute.MirroredStrategy(devices)
    is_default = kind == "GPU" or not tf.config.get_visible_devices("GPU")
    return tf.distribute.get_strategy() if is_default else tf.distribute.OneDeviceStrategy(devices[0])


def _across_hosts(kind: str) -> tf.distribute.Strategy:
    try:
        if kind == "CPU":
            tf.config.set_visible_devices([], "GPU")
        if not tf.distribute.cluster_resolver.TFConfigClusterResolver().cluster_spec():
            raise ValueError("it names no cluster")
        return tf.distribute.MultiWorkerMirroredStrategy()
    except (ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"TF_CONFIG cannot be used ({str(error).splitlines()[0]}); give it a cluster and a task, "
            "and start the run before anything else uses TensorFlow"
        ) from None
