"""What matching by sound finds out about each clip. On large sets it is remembered, since it is slow to find."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xxhash

from asc_keras.overlap import cache
from asc_keras.overlap.fingerprints import Fingerprint
from asc_keras.overlap.known_clips import KnownClips
from asc_keras.overlap.matching import is_distinctive, sound_groups

NO_GROUP = -1
SOUND = np.dtype([("group", "<i4"), ("is_silent", "?")])
"""A clip's number from `sound_groups`, or `NO_GROUP` if it has too little sound to be known by."""

_PEAKS_WORTH_REMEMBERING = 20_000  # Fewer are matched in a moment.
_CLIPS_WORTH_REMEMBERING = 1000  # The fingerprints of fewer are read in a moment.


def sounds_of_table(table: pd.DataFrame) -> np.ndarray:
    """Return a `SOUND` for each row of a table whose hashes are filled in. A known table needs no fingerprints."""
    times = table[["start", "end"]].to_numpy(float)
    key = " ".join(table.audio_hash.tolist()).encode() + times.tobytes()
    remembered = cache.read_result(key)
    if remembered is not None:
        return np.frombuffer(remembered, SOUND)
    fingerprints = KnownClips.of(table).fingerprints
    sounds = sounds_of(fingerprints)
    if len(table) >= _CLIPS_WORTH_REMEMBERING and all(fingerprints):  # A file that is missing now may come back.
        cache.write_result(key, sounds.tobytes())
    return sounds


def sounds_of(fingerprints: Sequence[Fingerprint | None]) -> np.ndarray:
    """Return a `SOUND` for each clip.

    Equal fingerprints are matched once, and in an order of their own, so that the order of the clips changes nothing.
    """
    sounds = np.zeros(len(fingerprints), SOUND)
    sounds["group"] = NO_GROUP
    digest_of_row = {}
    peaks_of_digest = {}
    for row, clip in enumerate(fingerprints):
        if clip is None:
            continue
        sounds["is_silent"][row] = clip.is_silent
        if is_distinctive(clip.peaks):
            digest = xxhash.xxh3_128_digest(clip.peaks.tobytes())
            digest_of_row[row] = digest
            peaks_of_digest[digest] = clip.peaks
    group_of_digest = _groups(peaks_of_digest)
    sounds["group"][list(digest_of_row)] = [group_of_digest[digest] for digest in digest_of_row.values()]
    return sounds


def _groups(peaks_of_digest: dict[bytes, np.ndarray]) -> dict[bytes, int]:
    digests = sorted(peaks_of_digest)
    key = b"".join(digests)
    result = cache.read_result(key)
    if result is None:
        peak_lists = [peaks_of_digest[digest] for digest in digests]
        result = sound_groups(peak_lists).astype("<i4").tobytes()
        if sum(len(peaks) for peaks in peak_lists) >= _PEAKS_WORTH_REMEMBERING:
            cache.write_result(key, result)
    return dict(zip(digests, np.frombuffer(result, "<i4").tolist(), strict=True))
