"""An estimate of the memory that a training step takes, made before the first step can exhaust it."""

import math
from contextlib import suppress
from pathlib import Path

import keras
import psutil

from asc_keras.common.errors import InputError
from asc_keras.common.messages import logger
from asc_keras.models.tracing import traced
from asc_keras.pipeline import TrainingBatches
from asc_keras.training.hardware import Hardware

_GIGABYTE = 10**9
_LARGE_BYTES = 4 * _GIGABYTE
_MOST_REPEATS = 20  # How often the longest clip may be looped to fill an input, in a step that is large.
_USABLE_SHARE = 0.75  # The rest is for the system, TensorFlow itself and the estimate's error.
_SMALL_BATCH_VALUES = 10**6  # The models named below turn such a batch into 0.5 GB at most.
_COPIES_OF_BATCH = 6  # Crops, band powers and their mixtures, and the finished batches that wait for a step.
_KEPT_SHARE = 0.8  # Of the values computed, a step holds 0.6 in CP-Mobile, 0.75 in Trident A, 0.85 in compact_cnn.
_OPERATIONS_WITHOUT_MEMORY = {"Const", "ExpandDims", "Identity", "Placeholder", "ReadVariableOp", "Reshape", "Squeeze"}
_CONTAINER_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_memory(model: keras.Model, batches: TrainingBatches, hardware: Hardware) -> None:
    """Refuse batches that would not fit in this machine's memory, and announce a large need.

    Args:
        model: A model that takes `batches.example_shape`. It is traced, and never run.
        batches: The training batches.
        hardware: Where they would be trained on. A GPU's own memory is not judged, since it fails cleanly.

    Raises:
        InputError: If a step would take more than three quarters of the memory that the process may have,
            or more than 4 GB while `clip_seconds` is over 20 times the longest clip's length.
    """
    examples = math.ceil(batches.examples_per_epoch / batches.steps_per_epoch / hardware.hosts)
    if examples * math.prod(batches.example_shape) < _SMALL_BATCH_VALUES:
        return  # Tracing the model would only delay the start.
    needed = examples * bytes_per_example(model, batches.example_shape, hardware)
    limit = memory_limit()
    estimate = f"training on batches of {examples} takes about {needed / _GIGABYTE:,.1f} GB of memory"
    remedy = "lower clip_seconds or training.batch_size"
    if needed > _USABLE_SHARE * limit:
        raise InputError(f"{estimate}, too much of the {limit / _GIGABYTE:,.1f} GB here; {remedy}")
    longest = batches.clips.seconds.max()
    if needed > _LARGE_BYTES and batches.clips.clip_seconds > _MOST_REPEATS * longest:
        raise InputError(f"{estimate}, nearly all to repeat clips of {longest:.3g} s at most; {remedy}")
    free = psutil.virtual_memory().available
    if needed > free:
        logger.warning(f"{estimate}, and only {free / _GIGABYTE:,.1f} GB is free; close other programs, or {remedy}")
    elif needed > _LARGE_BYTES:
        logger.info(f"{estimate}; to use less, {remedy}")


def bytes_per_example(model: keras.Model, example_shape: tuple[int, ...], hardware: Hardware) -> int:
    """Return the main memory that each example of a batch adds to a training step."""
    input_bytes = 4 * _COPIES_OF_BATCH * math.prod(example_shape)
    if hardware.device != "CPU":
        return input_bytes
    bytes_per_value = 4 if hardware.precision == "float32" else 2
    return input_bytes + round(_KEPT_SHARE * bytes_per_value * _computed_values(model, example_shape))


def memory_limit() -> int:
    """Return the bytes that this process may have: the machine's, or less under a container's or `ulimit`'s limit."""
    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMIT_FILES:
        with suppress(OSError, ValueError):  # There is no such file, or it says "max".
            limits.append(int(Path(path).read_text()))
    if psutil.LINUX:
        process = psutil.Process()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            limits.append(address_space - process.memory_info().vms)  # TensorFlow alone reserves gigabytes of it.
    return min(limits)


def _computed_values(model: keras.Model, example_shape: tuple[int, ...]) -> int:
    """Count the values in the results of all the operations that the model runs on one example."""
    values = 0
    for operation in traced(model, example_shape).graph.get_operations():
        if operation.outputs and operation.type not in _OPERATIONS_WITHOUT_MEMORY:
            values += operation.outputs[0].shape.num_elements() or 0
    return values
