"""Training seeds the process's global random generators. This puts back what the caller had."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import keras
import numpy as np

# Keras and TensorFlow have public ways to set their seeds, but none to read them.
from keras.src.backend.common import global_state as keras_state
from keras.src.random.seed_generator import GLOBAL_SEED_GENERATOR
from keras.src.utils.rng_utils import GLOBAL_RANDOM_SEED
from tensorflow.python.eager import context as tensorflow_state

_turn = threading.RLock()


@contextmanager
def keeping_random_state() -> Iterator[None]:
    """Leave the random state of Python, NumPy, TensorFlow and Keras, and the dtype policy, as the block found them.

    That state is shared by the whole process, so blocks in different threads wait their turn.

    Example:
        >>> before = random.getstate()
        >>> with keeping_random_state():
        ...     keras.utils.set_random_seed(0)
        >>> random.getstate() == before
        True
    """
    with _turn, _keeping_python_state(), _keeping_tensorflow_state(), _keeping_keras_state():
        yield


@contextmanager
def _keeping_python_state() -> Iterator[None]:
    python_state = random.getstate()
    numpy_state = np.random.get_state(legacy=False)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


@contextmanager
def _keeping_tensorflow_state() -> Iterator[None]:
    context = tensorflow_state.context()
    seed = context._seed
    generator_state = None if seed is None else context._rng.getstate()  # It gives each operation a seed.
    try:
        yield
    finally:
        context._seed = seed
        if generator_state is not None:
            context._rng.setstate(generator_state)


@contextmanager
def _keeping_keras_state() -> Iterator[None]:
    policy = keras.config.dtype_policy()
    values = {name: keras_state.get_global_attribute(name) for name in (GLOBAL_RANDOM_SEED, GLOBAL_SEED_GENERATOR)}
    keras_state.set_global_attribute(GLOBAL_SEED_GENERATOR, None)  # Or the block's draws would advance the caller's.
    try:
        yield
    finally:
        keras.config.set_dtype_policy(policy)
        for name, value in values.items():
            keras_state.set_global_attribute(name, value)
