"""Which clips share sound: each candidate is checked peak by peak, and common passages are set aside."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asc_keras.overlap.candidates import Candidate, find_candidates
from asc_keras.overlap.fingerprints import peaks_between
from asc_keras.overlap.graph import connected_groups

# A change to the matching needs a new name for `cache.FOLDER`, where its results are remembered.
_CONTEXT_FRAMES = 320  # Peaks are compared this far beyond the votes, about 5 s.
_MISS_PENALTY = 0.5  # A run of peaks scores 1 for each that is found, and loses this for each that is not.
_LEAST_SCORE = 12
_LEAST_BINS = 15  # Beeps and pulsing harmonics can agree in time, and are still no proof of one recording.
_NARROW_BAND_BINS = 12  # Half of so many neighbouring bins are enough too. Harmonics lie further apart.

_NEIGHBOURHOOD = np.ones(15, int)  # The peaks by which agreement at one moment is judged.
_LEAST_FOUND_IF_SHARED = 6
_MOST_FOUND_IF_DIFFERENT = 2
_LEAST_DIFFERENT_PEAKS = 12
_SLOT_FRAMES = 16
_RECORDINGS_IF_COMMON = 4

_Slot = tuple[int, int]  # A clip, and a quarter of a second in it.


@dataclass(frozen=True)
class _Side:
    """One clip's peaks where it lines up with another, and which of them the other has too."""

    clip: int
    peaks: np.ndarray
    is_found: np.ndarray

    def found_nearby(self) -> np.ndarray:
        """Count, for each peak, how many of those around it are found."""
        half = len(_NEIGHBOURHOOD) // 2
        return np.convolve(self.is_found, _NEIGHBOURHOOD)[half:-half]

    def has_other_sound(self) -> bool:
        """Return whether this clip has a passage here that the other clip lacks."""
        is_different = self.found_nearby() <= _MOST_FOUND_IF_DIFFERENT
        return bool(is_different.sum() >= _LEAST_DIFFERENT_PEAKS)


@dataclass(frozen=True)
class _Match:
    """Two clips that share a passage, which comes `offset` frames later in the second."""

    first: _Side
    second: _Side
    offset: int

    @property
    def clips(self) -> tuple[int, int]:
        return self.first.clip, self.second.clip

    def slots(self, frame: int) -> tuple[_Slot, _Slot]:
        """Return the slot in each clip of one of the first clip's frames."""
        return (self.first.clip, frame // _SLOT_FRAMES), (self.second.clip, (frame + self.offset) // _SLOT_FRAMES)

    def shared_slots(self) -> set[tuple[_Slot, _Slot]]:
        is_shared = self.first.is_found & (self.first.found_nearby() >= _LEAST_FOUND_IF_SHARED)
        return {self.slots(frame) for frame in self.first.peaks["frame"][is_shared].tolist()}


def sound_groups(peak_lists: Sequence[np.ndarray]) -> np.ndarray:
    """Return a number for each clip, shared by clips that their sound ties directly or through other clips.

    Args:
        peak_lists: Each clip's `PEAK` records.
    """
    if len(peak_lists) < 2:
        return np.arange(len(peak_lists))
    matches = []
    for candidate in find_candidates(peak_lists):
        match = _lined_up(candidate, peak_lists[candidate.clip], peak_lists[candidate.other])
        if match is not None:
            matches.append(match)
    common = _common_slots(matches)
    links = [match.clips for match in matches if not common or _holds_without(match, common)]
    return connected_groups(len(peak_lists), links)


def is_distinctive(peaks: np.ndarray) -> bool:
    """Return whether there are enough peaks, at enough pitches, to know a sound by. A pure tone has too few."""
    if len(peaks) < _LEAST_SCORE:
        return False
    bins = np.flatnonzero(np.bincount(peaks["bin"]))
    bins_in_band = np.searchsorted(bins, bins + _NARROW_BAND_BINS) - np.arange(len(bins))
    fills_narrow_band = bins_in_band.max() >= _NARROW_BAND_BINS / 2
    return bool(len(bins) >= _LEAST_BINS or fills_narrow_band)


def _lined_up(candidate: Candidate, peaks: np.ndarray, other_peaks: np.ndarray) -> _Match | None:
    """Compare the peaks around a candidate. Return the match, or None if they do not agree."""
    offset = candidate.offset
    # Only the time that both clips cover can be compared.
    start = max(candidate.start - _CONTEXT_FRAMES, peaks["frame"][0], other_peaks["frame"][0] - offset) - 1
    end = min(candidate.end + _CONTEXT_FRAMES, peaks["frame"][-1], other_peaks["frame"][-1] - offset) + 1
    peaks = peaks_between(peaks, start, end)
    other_peaks = peaks_between(other_peaks, start + offset, end + offset)
    if min(len(peaks), len(other_peaks)) < _LEAST_SCORE:
        return None
    first = _Side(candidate.clip, peaks, _are_found(peaks, other_peaks, offset))
    if not _is_convincing(first.peaks, first.is_found):
        return None
    second = _Side(candidate.other, other_peaks, _are_found(other_peaks, peaks, -offset))
    if not _is_convincing(second.peaks, second.is_found):
        return None
    return _Match(first, second, offset)


def _are_found(peaks: np.ndarray, other_peaks: np.ndarray, offset: int) -> np.ndarray:
    """Return whether each peak has a twin: at most one frame and one bin away, and behind the same foreground."""
    places = (peaks["frame"].astype(np.int64) + offset) * 256 + peaks["bin"]
    other_places = other_peaks["frame"].astype(np.int64) * 256 + other_peaks["bin"]
    wanted = places + np.array([[-256], [0], [256]])  # (3 frames, peaks)
    nearest = np.minimum(np.searchsorted(other_places, wanted - 1), len(other_places) - 1)
    is_near = np.abs(other_places[nearest] - wanted) <= 1
    has_same_foreground = np.abs(other_peaks["foreground"][nearest].astype(np.int16) - peaks["foreground"]) <= 1
    return (is_near & has_same_foreground).any(axis=0)


def _is_convincing(peaks: np.ndarray, is_found: np.ndarray) -> bool:
    """Return whether some run of peaks is found far more often than chance would have it."""
    if np.count_nonzero(is_found) < _LEAST_SCORE:
        return False
    totals = np.cumsum(np.append(0, np.where(is_found, 1, -_MISS_PENALTY)))
    scores = totals - np.minimum.accumulate(totals)  # Of the best run that ends before each peak.
    end = scores.argmax()
    if scores[end] < _LEAST_SCORE:
        return False
    start = totals[:end].argmin()
    return is_distinctive(peaks[start:end][is_found[start:end]])


def _common_slots(matches: Sequence[_Match]) -> set[_Slot]:
    """Return the moments of clips at which they hold a passage, such as a jingle, that many recordings have.

    Copies and cuts of one recording agree wherever they overlap, however many there are. Two clips that agree in
    one passage and then differ are two recordings.
    """
    alike = {match.clips for match in matches if not (match.first.has_other_sound() and match.second.has_other_sound())}
    shared = {slots for match in matches if match.clips not in alike for slots in match.shared_slots()}
    other_recordings = defaultdict(set)
    for slot, other_slot in shared:
        other_recordings[slot].add(other_slot[0])
        other_recordings[other_slot].add(slot[0])
    common: set[_Slot] = set()
    for slots in shared:
        # Both ends must have many. One recording that shares a passage with many copies of another has not.
        if all(1 + len(other_recordings[slot]) >= _RECORDINGS_IF_COMMON for slot in slots):
            common.update((clip, number + step) for clip, number in slots for step in (-1, 0, 1))
    return common


def _holds_without(match: _Match, common: set[_Slot]) -> bool:
    """Return whether two clips still match when the common passages of both are left out."""
    peaks = match.first.peaks
    is_own = np.array([common.isdisjoint(match.slots(frame)) for frame in peaks["frame"].tolist()])
    return _is_convincing(peaks[is_own], match.first.is_found[is_own])
