"""Reading a recording, with the decoder that its content calls for."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from io import BufferedReader
from pathlib import Path

import numpy as np

from asc_keras.audio import completeness, sndfile
from asc_keras.audio.meter import Meter
from asc_keras.audio.mono import Mixer, converted, joined
from asc_keras.audio.source import Encoding, Source
from asc_keras.common.errors import InputError, argument, error_context
from asc_keras.common.files import PathLike

MAX_HOURS = 12


def load(path: PathLike, sample_rate: int) -> np.ndarray:
    """Read a whole recording as one channel, by the rules of `to_mono`.

    Args:
        path: A file in any format that libsndfile or FFmpeg reads. Of several tracks, the default one is read.
        sample_rate: The rate of the result, in Hz.

    Returns:
        Float32 `(samples,)`.

    Raises:
        InputError: If the file is missing, empty, cut short, not audio, not finite or over 12 hours long.

    Example:
        >>> load("street.wav", 8000).shape
        (8000,)
    """
    return joined(stream(path, sample_rate))


def stream(
    path: PathLike, sample_rate: int, *, max_hours: float = MAX_HOURS, meter: Meter | None = None
) -> Iterator[np.ndarray]:
    """Yield what `load` returns as float32 `(samples,)` blocks of some seconds each.

    Args:
        path: The recording.
        sample_rate: The rate of the blocks, in Hz.
        max_hours: The length beyond which the file is refused.
        meter: Is shown the mono samples at the file's own rate.
    """
    with _opened(Path(path)) as (encoding, blocks):
        _check_length(encoding.seconds or 0, max_hours)
        samples = 0
        for block in converted(blocks, encoding.sample_rate, sample_rate, meter):
            samples += len(block)
            _check_length(samples / sample_rate, max_hours)
            yield block


def describe(path: PathLike) -> Encoding:
    """Return a file's codec, sample rate, channels and stated length, from its header.

    Example:
        >>> describe("street.wav")
        Encoding(codec='lossless', sample_rate=16000, seconds=1.0, channels=1, track=0)
    """
    with _opened(Path(path)) as (encoding, _):
        return encoding


def is_recording(path: PathLike) -> bool:
    """Return whether a decoder can read sound from the start of a file, whatever its name."""
    if not Path(path).is_file():  # Opening a named pipe would wait for ever.
        return False
    try:
        with _opened(Path(path)) as (_, blocks):
            return next(blocks, None) is not None
    except InputError:
        return False


def is_plain_mix(path: PathLike) -> bool:
    """Return whether `stream` gives the mean of the channels of a file's first audio track.

    It does not if another track is the default, or if the channels cancel. A file with several channels is decoded.
    """
    with _opened(Path(path)) as (encoding, blocks):
        if encoding.track != 0:
            return False
        mixer = Mixer(encoding.sample_rate)
        if encoding.channels > 1:
            for block in blocks:
                mixer.mix(block)
        return mixer.channel is None


def _check_length(seconds: float, max_hours: float) -> None:
    if seconds > max_hours * 3600:
        raise InputError(
            f"is over {max_hours:g} hours long; list stretches of it, or predict along it with {argument('window')}"
        )


@contextmanager
def _opened(path: Path) -> Iterator[Source]:
    with error_context(path):
        try:
            with path.open("rb") as raw, _decoder_for(raw) as source:
                yield source
        except OSError as error:
            raise InputError(f"{error.strerror}; check the path") from None


def _decoder_for(raw: BufferedReader) -> AbstractContextManager[Source]:
    magic = raw.peek(4)[:4]
    if not magic:
        raise InputError("is empty; copy it again or remove it")
    suits_libsndfile = completeness.is_plain_ogg(raw) if magic == b"OggS" else completeness.seek_samples(raw)
    if suits_libsndfile:
        return sndfile.opened(raw)

    from asc_keras.audio import ffmpeg  # Slow to import, so only when needed.

    return ffmpeg.opened(raw)
