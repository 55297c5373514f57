"""Pairs of clips that may share sound, found without comparing every clip with every other.

A peak and three of the peaks that closely follow it make a landmark, whose hash stands for their bins and the
time between them. Two clips with the same landmark cast a vote for the time offset that lines it up.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

_FOLLOWERS = 16  # The peaks after each peak, among which its partners are chosen.
_PARTNERS = 5  # Every three of them make a landmark, so that a copy may lose two.
_SHORTEST_DELAY_FRAMES = 3  # Sooner than this, a copy may have the peaks in another order.
_LONGEST_DELAY_FRAMES = 31
_BINS_PER_FRAME = 4  # A frame counts as this many bins in the distance between two peaks.

_VOTES_PER_LANDMARK = 4  # A landmark that a thousand clips have casts 4,000 votes, not half a million.
_MANY_VOTES = 4
_WEAK_CANDIDATES_PER_CLIP = 3
_LONGEST_GAP_FRAMES = 600  # Votes that lie further apart are for separate passages.
_PEAKS_AT_ONCE = 50_000

# A landmark's hash is the sum of a fixed random number for each of its peaks, whatever their order.
_RANDOM_BITS = np.random.PCG64(0).random_raw((1 + _LONGEST_DELAY_FRAMES // 2, 256))  # (delay / 2, bin)


class Candidate(NamedTuple):
    """Frames `start` to `end` of one clip may be the same sound as `offset` frames later in the other."""

    clip: int
    other: int
    offset: int
    start: int
    end: int


def find_candidates(peak_lists: Sequence[np.ndarray]) -> list[Candidate]:
    """Return the places that are worth comparing, given each clip's `PEAK` records."""
    clips = np.repeat(np.arange(len(peak_lists), dtype=np.int32), [len(peaks) for peaks in peak_lists])
    frames = np.concatenate([peaks["frame"] for peaks in peak_lists])
    bins = np.concatenate([peaks["bin"] for peaks in peak_lists])
    if len(frames) == 0:
        return []
    # All clips on one time line, so far apart that no landmark spans two.
    times = (clips.astype(np.int64) << 32) + frames

    # Equal landmarks start in the same bin, so a few bins can be taken at a time. That saves memory.
    rounds = min(1 + len(frames) // _PEAKS_AT_ONCE, 255)
    round_of_peak = bins % rounds
    votes = []
    for number in range(rounds):
        anchors = np.flatnonzero(round_of_peak == number)
        hashes, is_usable = _landmarks(times, bins, anchors)
        # In order of time, the landmarks of different clips alternate, even where each clip repeats them often.
        order = np.argsort(frames[anchors], kind="stable")
        first, second = _equal_landmarks(hashes[order], is_usable[order], anchors[order])
        vote = {"clip": clips[first], "other": clips[second], "offset": frames[second] - frames[first]}
        votes.append(pd.DataFrame(vote | {"frame": frames[first]})[clips[first] != clips[second]])
    passages = _count_votes(pd.concat(votes, ignore_index=True))
    chosen = passages.loc[_are_worth_comparing(passages), list(Candidate._fields)]
    return [Candidate(*row) for row in chosen.to_numpy(np.int64).tolist()]


def _landmarks(times: np.ndarray, bins: np.ndarray, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the hashes of the landmarks that start at these peaks, and which exist. Both are `(anchors, 10)`."""
    first_followers = np.searchsorted(times, times[anchors] + _SHORTEST_DELAY_FRAMES)
    followers = first_followers[:, None] + np.arange(_FOLLOWERS)
    delays = times.take(followers, mode="clip") - times[anchors, None]
    is_in_reach = (followers < len(times)) & (delays <= _LONGEST_DELAY_FRAMES)
    delays = np.where(is_in_reach, delays, 0).astype(np.int16)
    follower_bins = bins.take(followers, mode="clip").astype(np.int16)
    distances = _BINS_PER_FRAME * delays + np.abs(follower_bins - bins[anchors, None])
    distances[~is_in_reach] = np.iinfo(np.int16).max

    nearest = np.argsort(distances, axis=1, kind="stable")[:, :_PARTNERS]
    partners = (np.arange(len(anchors))[:, None], nearest)
    partner_bits = _RANDOM_BITS[delays[partners] // 2, follower_bins[partners]]
    first, second, third = np.array(list(combinations(range(_PARTNERS), 3))).T
    anchor_bits = _RANDOM_BITS[0, bins[anchors, None]]
    hashes = anchor_bits + partner_bits[:, first] + partner_bits[:, second] + partner_bits[:, third]
    return hashes, is_in_reach[partners][:, third]


def _equal_landmarks(hashes: np.ndarray, is_usable: np.ndarray, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct pairs of peaks at which equal landmarks start, with the lower number first."""
    # The row takes the place of a hash's lowest bits, since sorting is several times faster than argsort.
    row_bits = len(anchors).bit_length()
    rows = np.arange(len(anchors), dtype=np.uint64)[:, None]
    entries = np.sort(((hashes << row_bits) | rows)[is_usable])
    sorted_hashes = entries >> row_bits
    row_mask = (1 << row_bits) - 1
    pairs = []
    for step in range(1, _VOTES_PER_LANDMARK + 1):
        equal = np.flatnonzero(sorted_hashes[:-step] == sorted_hashes[step:])
        peaks = anchors[entries[equal] & row_mask]
        other_peaks = anchors[entries[equal + step] & row_mask]
        pairs.append((np.minimum(peaks, other_peaks) << 32) + np.maximum(peaks, other_peaks))
    return np.divmod(pd.unique(np.concatenate(pairs)), 1 << 32)


def _count_votes(votes: pd.DataFrame) -> pd.DataFrame:
    """Gather the votes that are for the same two clips, for nearly the same offset, and near in time."""
    votes = votes.sort_values(["clip", "other", "offset"])
    steps = votes.diff()
    is_new_offset = (steps["clip"] != 0) | (steps.other != 0) | (steps.offset > 1)
    votes = votes.assign(choice=is_new_offset.cumsum()).sort_values(["choice", "frame"])
    is_new_passage = (votes.choice.diff() != 0) | (votes.frame.diff() > _LONGEST_GAP_FRAMES)
    passages = votes.groupby(is_new_passage.cumsum().to_numpy()).agg(
        clip=("clip", "first"),
        other=("other", "first"),
        offset=("offset", "mean"),
        start=("frame", "first"),
        end=("frame", "last"),
        votes=("frame", "size"),
    )
    return passages.round().sort_values("votes", ascending=False, kind="stable")


def _are_worth_comparing(passages: pd.DataFrame) -> np.ndarray:
    """Choose the passages with many votes, and each clip's best of those with few. The most votes come first.

    A few votes also arise by chance, in numbers that grow with the square of the clips.
    """
    is_chosen = passages.votes.to_numpy() >= _MANY_VOTES
    weak = np.flatnonzero(~is_chosen)
    owners = pd.Series(passages[["clip", "other"]].to_numpy()[weak].ravel())
    ranks = owners.groupby(owners).cumcount().to_numpy().reshape(-1, 2)
    is_chosen[weak] = ranks.min(axis=1) < _WEAK_CANDIDATES_PER_CLIP
    return is_chosen
