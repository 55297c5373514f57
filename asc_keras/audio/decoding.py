"""Reading a recording."""

import os
from pathlib import Path

import numpy as np
import soundfile

from asc_keras.audio import wav
from asc_keras.audio.mono import to_mono
from asc_keras.common.errors import InputError, about
from asc_keras.common.files import PathLike

MAX_HOURS = 4


def load(path: PathLike, sample_rate: int) -> np.ndarray:
    """The samples of a file as float32 `(samples,)`, by the rules of `to_mono`.

    Raises:
        InputError: Naming the file, if it is missing, empty, cut short, not audio, not finite or too long.
    """
    try:
        with about(path):
            return to_mono(*_decode(Path(path)), sample_rate)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".")
        raise InputError(f"{path}: cannot be decoded ({reason}); convert it to WAV or remove it") from None


def _decode(path: Path) -> tuple[np.ndarray, int]:
    with path.open("rb") as raw:
        is_riff = wav.seek_samples(raw)
        with soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path)) as file:
            if file.frames > MAX_HOURS * 3600 * file.samplerate:
                raise InputError(f"is over {MAX_HOURS} hours long or does not state its length; cut it")
            if is_riff and file.subtype == "PCM_24":
                return wav.read_24_bit(raw, file.frames, file.channels), file.samplerate
            return file.read(dtype="float32"), file.samplerate
