"""Leaving windows of digital silence out of a recording's average.

The test works on stored features as well as on samples, so that a run's scores stay those of `predict`.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

# A window's first and last frames also hear the windows beside it, so this share is ignored at each end.
_EDGE_SHARE = 0.05
_RELATIVE_TOLERANCE = 1e-3  # Stored features are float16.
_ABSOLUTE_TOLERANCE = 1e-6  # A resampler leaves traces in the zeros near a sound.


def without_silence(make_windows: Callable[[], Iterable[np.ndarray]]) -> Iterator[np.ndarray]:
    """Yield the windows that hold sound, or all of them if none does.

    Args:
        make_windows: Gives a recording's windows, each `(samples,)` or `(frames, bands)`. It may be called twice.
    """
    has_sound = False
    for window in make_windows():
        if not _is_constant(window):
            has_sound = True
            yield window
    if not has_sound:
        yield from make_windows()


def _is_constant(window: np.ndarray) -> bool:
    edge = int(_EDGE_SHARE * len(window))
    middle = window[edge : len(window) - edge]
    lowest, highest = float(middle.min()), float(middle.max())
    return highest - lowest <= _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * abs(highest)
