"""A clip's features as a small picture."""

import base64
import io

import numpy as np
from PIL import Image

from asc_keras.features.windows import Frames

_MOST_FRAMES = 600
# From the quietest to the loudest. The colours between them are interpolated.
_COLOURS = np.array([(0, 0, 5), (80, 20, 125), (180, 55, 120), (250, 135, 95), (252, 252, 190)])


def spectrogram_jpeg(frames: Frames) -> bytes:
    """Return `(frames, bands)` as a JPEG file, at most 600 pixels wide, with the low bands at the bottom."""
    values = _frames_to_show(frames).astype(np.float32).T[::-1]
    quiet, loud = np.percentile(values, [2, 99.9])
    levels = np.linspace(quiet, max(loud, quiet + 1e-3), len(_COLOURS))
    channels = [np.interp(values, levels, channel) for channel in _COLOURS.T]
    file = io.BytesIO()
    Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8)).save(file, "JPEG")
    return file.getvalue()


def spectrogram_url(frames: Frames) -> str:
    """Return the `spectrogram_jpeg` of `(frames, bands)` as a URL that holds the picture in itself."""
    return "data:image/jpeg;base64," + base64.b64encode(spectrogram_jpeg(frames)).decode()


def _frames_to_show(frames: Frames) -> np.ndarray:
    """Return all of a short clip, and evenly spread frames of a long one."""
    if len(frames) <= _MOST_FRAMES:
        return frames[:]
    starts = np.linspace(0, len(frames) - 1, _MOST_FRAMES, dtype=int)
    return np.concatenate([frames[start : start + 1] for start in starts])
