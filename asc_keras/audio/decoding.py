"""Reading a recording, with the decoder that its content calls for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from asc_keras.audio import completeness, sndfile
from asc_keras.audio.meter import Meter
from asc_keras.audio.mono import mono_blocks
from asc_keras.audio.source import Encoding, Source
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.files import PathLike

MAX_HOURS = 12


def load(path: PathLike, sample_rate: int) -> np.ndarray:
    """The samples of a file as float32 `(samples,)`, by the rules of `to_mono`.

    Raises:
        InputError: Naming the file, if it is missing, empty, cut short, not audio, not finite or too long.
    """
    return np.concatenate(list(stream(path, sample_rate)))


def stream(
    path: PathLike, sample_rate: int, *, max_hours: float = MAX_HOURS, meter: Meter | None = None
) -> Iterator[np.ndarray]:
    """What `load` gives, some seconds at a time."""
    with _opened(Path(path)) as (encoding, blocks):
        too_long = InputError(f"is over {max_hours:g} hours long; cut it, or use predict --window")
        if (encoding.seconds or 0) > max_hours * 3600:
            raise too_long
        samples = 0
        for block in mono_blocks(blocks, encoding.sample_rate, sample_rate, meter=meter):
            samples += len(block)
            if samples > max_hours * 3600 * sample_rate:
                raise too_long
            yield block


def describe(path: PathLike) -> Encoding:
    """A file's codec, rate and stated length, from its header."""
    with _opened(Path(path)) as (encoding, _):
        return encoding


def is_recording(path: PathLike) -> bool:
    """Return whether a decoder finds sound in a file, whatever its name."""
    try:
        with _opened(Path(path)) as (_, blocks):
            return next(blocks, None) is not None
    except InputError:
        return False


@contextmanager
def _opened(path: Path) -> Iterator[Source]:
    with error_context(path):
        try:
            with path.open("rb") as raw:
                if not (magic := raw.peek(4)[:4]):
                    raise InputError("is empty; copy it again or remove it")
                if completeness.is_plain_ogg(raw) if magic == b"OggS" else completeness.seek_samples(raw):
                    opened = sndfile.opened
                else:
                    from asc_keras.audio import ffmpeg  # Slow to import, so only when needed.

                    opened = ffmpeg.opened
                with opened(raw) as source:
                    yield source
        except OSError as error:
            raise InputError(f"{error.strerror}; check the path") from None
