"""Raw 16-bit samples, as a microphone's program writes them to a pipe."""

import io
from collections.abc import Iterator

import numpy as np

from asc_keras.common.errors import InputError, argument
from asc_keras.common.messages import logger

_SAMPLE = np.dtype("<i2")
_FULL_SCALE = 32768
_MOST_BYTES_AT_ONCE = 2**18
_MOST_CHANNELS = 64
_FORMATS_BY_MARK = {b"RIFF": "WAV", b"RF64": "WAV", b"FORM": "AIFF", b"fLaC": "FLAC", b"OggS": "Ogg", b"ID3": "MP3"}
_MARK_BYTES = 4


def raw_chunks(source: io.BufferedIOBase, channels: int = 1) -> Iterator[np.ndarray]:
    """Yield signed little-endian 16-bit samples as floats, as soon as they arrive.

    Args:
        source: A binary stream without a header, such as `sys.stdin.buffer`.
        channels: How many channels alternate in it.

    Yields:
        Float32 `(samples, channels)` between -1 and 1, as `Classifier.stream` takes them.

    Raises:
        InputError: If the stream is empty, or begins as an audio file does.

    Example:
        >>> [chunk.tolist() for chunk in raw_chunks(io.BytesIO(bytes([0, 64, 0, 128])))]
        [[[0.5], [-1.0]]]
    """
    if not 1 <= channels <= _MOST_CHANNELS:
        raise InputError(f"{argument('channels')} is {channels}; use 1 to {_MOST_CHANNELS}")
    return _chunks(source, channels)


def _chunks(source: io.BufferedIOBase, channels: int) -> Iterator[np.ndarray]:
    frame_bytes = channels * _SAMPLE.itemsize
    held = source.read(max(_MARK_BYTES, frame_bytes))
    if len(held) < frame_bytes:
        raise InputError("gave no samples; check the program that writes them")
    for mark, name in _FORMATS_BY_MARK.items():
        if held.startswith(mark):
            raise InputError(f"is a {name} file, not raw samples; give its path, or have it written raw as s16le")
    while True:
        arrived = source.read1(_MOST_BYTES_AT_ONCE)
        held += arrived
        frames = len(held) // frame_bytes
        if frames:
            samples = np.frombuffer(held, _SAMPLE, frames * channels).reshape(frames, channels)
            yield samples.astype(np.float32) / _FULL_SCALE
            held = held[frames * frame_bytes :]
        if not arrived:
            break
    if held:
        logger.warning("the samples end within a frame, which is left out; check that they have 16 bits")
