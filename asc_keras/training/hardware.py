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
_LOST_HOST_ERRORS = (
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.FailedPreconditionError,
    tf.errors.UnavailableError,
)


@dataclass(frozen=True)
class Hardware:
    """The devices that train, and how they compute. The weights are float32 in either precision.

    Attributes:
        device: "CPU", or the name of the first GPU.
        precision: The Keras dtype policy of the model in training.
        compiled: Whether XLA compiles the step. That suits a GPU, and is nine times slower on a CPU.
        strategy: Spreads each step over the devices and hosts.

    Example:
        >>> print(Hardware.choose("cpu", "float32"))
        CPU in float32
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
        """Return the hardware of this machine. Under `TF_CONFIG`, wait for all its hosts and use them too.

        Args:
            device: "auto" takes every visible GPU, or the CPU if there is none.
            precision: "auto" takes bfloat16 where the device computes it natively.
            compiled: "auto" compiles on a single GPU.

        Raises:
            InputError: If there is no GPU although one is asked for, or `TF_CONFIG` cannot be used.
        """
        if keras.backend.backend() != "tensorflow":
            raise InputError(f"KERAS_BACKEND is {keras.backend.backend()}; training needs tensorflow")
        gpus = [] if device == "cpu" else tf.config.get_visible_devices("GPU")
        if device == "gpu" and not gpus:
            raise InputError('training.device is gpu, but TensorFlow sees none; check the driver and the "gpu" extra')
        if gpus:
            details = tf.config.experimental.get_device_details(gpus[0])
            name = details.get("device_name", "GPU")
            computes_bfloat16 = details.get("compute_capability", ()) >= _FIRST_GPU_WITH_BFLOAT16
        else:
            name = "CPU"
            computes_bfloat16 = has_bfloat16()
        strategy = _strategy("GPU" if gpus else "CPU")
        if precision == "auto":
            precision = "mixed_bfloat16" if computes_bfloat16 else "float32"
        if compiled == "auto":
            compiled = bool(gpus) and strategy.num_replicas_in_sync == 1
        return cls(name, precision, compiled, strategy)

    def __str__(self) -> str:
        text = f"{self.device} in {self.precision}"
        if self.replicas > 1:
            text = f"{self.replicas} x {text}"
        return f"{text}, compiled" if self.compiled else text

    @property
    def replicas(self) -> int:
        """The number of devices, on all hosts, that share each batch."""
        return self.strategy.num_replicas_in_sync

    @property
    def hosts(self) -> int:
        """The number of processes that train together."""
        return self.replicas // len(self.strategy.extended.worker_devices) if self._has_hosts else 1

    @property
    def is_chief(self) -> bool:
        """Whether this process is the one that writes."""
        return not self._has_hosts or self.strategy.extended.should_checkpoint

    def from_chief(self, data: bytes) -> bytes:
        """Return the chief's `data` on every host, so that they need no common disk. All must call this together."""
        if not self._has_hosts:
            return data
        size = int(self._broadcast(np.array([len(data)], np.int64))[0])
        padded_size = (size // 8 + 1) * 8
        words = np.frombuffer(data[:size].ljust(padded_size, b"\0"), np.int64)
        return self._broadcast(words).tobytes()[:size]

    @contextmanager
    def building(self) -> Iterator[None]:
        """Make models that are built in the block live on this hardware and compute in its precision."""
        with self.watching_hosts(), self.strategy.scope(), dtype_policy(self.precision):
            yield

    @contextmanager
    def watching_hosts(self) -> Iterator[None]:
        """Turn TensorFlow's several ways of saying that a host is gone into one line."""
        try:
            yield
        except _LOST_HOST_ERRORS:
            if not self._has_hosts:
                raise
            raise CheckFailed("another worker has stopped; start all of them again to resume") from None

    @contextmanager
    def tuned(self) -> Iterator[None]:
        """Keep freed memory for the next step while the block runs, which speeds up a CPU."""
        with keeping_all_blocks() if self.device == "CPU" else nullcontext():
            yield

    @property
    def _has_hosts(self) -> bool:
        return isinstance(self.strategy, tf.distribute.MultiWorkerMirroredStrategy)

    def _broadcast(self, words: np.ndarray) -> np.ndarray:
        """Return the first replica's words, as a sum to which all the other replicas add zeros."""

        def contribution(replica: tf.distribute.experimental.ValueContext) -> tf.Tensor:
            is_first = replica.replica_id_in_sync_group == 0
            return tf.constant(words if is_first else np.zeros_like(words))

        contributions = self.strategy.experimental_distribute_values_from_function(contribution)
        with self.watching_hosts():
            return self.strategy.reduce("SUM", contributions, axis=None).numpy()


@contextmanager
def dtype_policy(name: str) -> Iterator[None]:
    """Give layers that are made in the block another Keras dtype policy."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


@cache
def _strategy(device_type: str) -> tf.distribute.Strategy:
    if os.environ.get("TF_CONFIG"):
        return _strategy_across_hosts(device_type)
    devices = [device.name for device in tf.config.list_logical_devices(device_type)]
    if len(devices) > 1:
        return tf.distribute.MirroredStrategy(devices)
    if device_type == "CPU" and tf.config.get_visible_devices("GPU"):  # TensorFlow would choose the GPU by itself.
        return tf.distribute.OneDeviceStrategy(devices[0])
    return tf.distribute.get_strategy()


def _strategy_across_hosts(device_type: str) -> tf.distribute.Strategy:
    try:
        if device_type == "CPU":
            tf.config.set_visible_devices([], "GPU")
        if not tf.distribute.cluster_resolver.TFConfigClusterResolver().cluster_spec():
            raise ValueError("it names no cluster")
        return tf.distribute.MultiWorkerMirroredStrategy()
    except (ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"TF_CONFIG cannot be used ({str(error).splitlines()[0]}); give it a cluster and a task, "
            "and start the run before anything else uses TensorFlow"
        ) from None
