"""The length of a model's input when the user gives none."""

import numpy as np

LONGEST_SECONDS = 10.0
_SHORTEST_AMONG_LONG_CLIPS_SECONDS = 1.0
_FAR_LONGER = 50


def default_clip_seconds(seconds: np.ndarray, longest: float = LONGEST_SECONDS) -> float:
    """Return the median of the clips' lengths, `(clips,)`, but at most `longest`.

    Where snippets are mixed with far longer recordings, it is at least 1 s. The snippets can be looped without loss,
    but a fraction of a second would say little about the long recordings.
    """
    if not len(seconds):
        return longest
    median = float(np.median(seconds))
    if seconds.max() >= _FAR_LONGER * median:
        median = max(median, _SHORTEST_AMONG_LONG_CLIPS_SECONDS)
    rounded = round(median, 2) or median  # A few milliseconds must not become 0.
    return min(rounded, longest)
