"""A look at the data before training."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from asc_keras import audio
from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.parallel import map_on_all_cores
from asc_keras.common.text import table
from asc_keras.datasets.reading.source import ARRAY_REMEDIES
from asc_keras.datasets.table import counted, has_stretches
from asc_keras.overlap import KnownClips, clip_names, describe_overlaps

_SIDES = ("train", "validation", "test")
_HEADERS_PER_CLASS = 200
_TELLING_GAP = 0.5  # Between a class and the rest, in the share of files with one sample rate or codec.
_LEAST_LABELLED_SHARE = 0.5

_SPECTRA_PER_CLASS = 3
_RUMBLE_HZ = 200
_LEAST_SHARE_ABOVE = 0.05  # Less is a recorder's own hiss.
_LEAST_RATIO = 20  # Of the power above the band to the power in it.
_EMPTY_BAND_POWER = 10 ** (-75 / 10)  # A quiet scene has about -60 dBFS.
_LEAST_RATIO_BELOW = 1000  # Rumble over a scene that can still be heard is common, so far more is asked below.


@dataclass(frozen=True)
class Survey:
    """What the data holds, and what is doubtful about it.

    Attributes:
        classes: `classes[label][side]` holds `files`, the number of clips, and their `minutes`.
        doubts: Sentences about what could mislead a model, such as a class that was recorded differently.
        clip_seconds: The length of the model's input, if it is known.
        silent: The names of the clips that hold no sound.
    """

    classes: dict[str, dict[str, dict[str, float]]]
    doubts: list[str]
    clip_seconds: float | None = None
    silent: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """Return the survey as lines of text: a table of the classes, then the remarks."""
        sides = [side for side in _SIDES if any(side in amounts for amounts in self.classes.values())]
        header = [""]
        for side in sides:
            header += [f"{side} clips", "minutes"]
        rows = [header]
        for label, amounts in self.classes.items():
            row = [label]
            for side in sides:
                amount = amounts.get(side, {"files": 0, "minutes": 0})
                row += [f"{amount['files']:,}", f"{amount['minutes']:,.1f}"]
            rows.append(row)
        lines = table(rows)
        if self.clip_seconds is not None:
            lines.append(f"the model hears {self.clip_seconds:g} s at a time (clip_seconds)")
        return lines + self.doubts


def survey(
    clips: pd.DataFrame,
    seconds: ArrayLike,
    *,
    band_hz: tuple[float, float] | None = None,
    is_silent: ArrayLike | None = None,
    clip_seconds: float | None = None,
    show_overlaps: bool = False,
    match_sound: bool = True,
) -> Survey:
    """Count the clips of each class and side, and look for what could mislead a model.

    Args:
        clips: A table of clips with sides, as `split` returns it.
        seconds: Each clip's length.
        band_hz: The lowest and highest frequency that the front end hears. Classes outside it are named.
        is_silent: For each clip, whether it holds no sound. Such clips are named.
        clip_seconds: The length of the model's input, to be shown.
        show_overlaps: Also show which clips are the same recording, even in a published split.
        match_sound: Whether those overlaps include clips that only their sound ties together.

    Returns:
        The counts and the remarks. `lines()` gives them as text.

    Example:
        >>> from asc_keras import datasets
        >>> clips = datasets.load("recordings").assign(split="train")
        >>> survey(clips, [1.0] * len(clips), clip_seconds=1).lines()[-1]
        'the model hears 1 s at a time (clip_seconds)'
    """
    classes: dict[str, dict[str, dict[str, float]]] = {}
    timed = clips.assign(minutes=np.asarray(seconds) / 60)
    for (label, side), rows in timed.groupby(["label", "split"]):
        classes.setdefault(str(label), {})[str(side)] = {"files": len(rows), "minutes": float(rows.minutes.sum())}

    recordings = _shuffled_recordings(clips)
    doubts = _recording_differences(recordings) + _unlabelled_time(timed)
    is_silent = np.zeros(len(clips), bool) if is_silent is None else np.asarray(is_silent, bool)
    silent = clip_names(clips[is_silent])
    if silent:
        doubts.append(f"found only silence in {counted(silent, 'clip')}: {abbreviate(silent)}; check the recorder")
    if band_hz is not None:
        doubts += _band_doubts(recordings, band_hz)
    if show_overlaps:
        doubts += describe_overlaps(KnownClips.of(clips, match_sound=match_sound))
    else:  # Only what the table already shows, which takes no time.
        doubts += _labelled_twice(clips[~is_silent])
    return Survey(classes, doubts, clip_seconds, silent)


def sound_lies_outside(clips: pd.DataFrame, band_hz: tuple[float, float]) -> bool:
    """Return whether nearly all the sound of some class lies above or below a band, as that of bats or whales may.

    A few recordings of each class are measured at their own sample rate. Sound below the band counts only where the
    band itself is empty, so rumble over a quiet scene does not.

    Args:
        clips: A table of clips.
        band_hz: The lowest and highest frequency that a front end hears.

    Example:
        >>> from asc_keras import datasets
        >>> sound_lies_outside(datasets.load("recordings"), (125, 7500))
        False
    """
    return bool(_band_doubts(_shuffled_recordings(clips), band_hz))


def _shuffled_recordings(clips: pd.DataFrame) -> pd.DataFrame:
    """Return the recordings and their labels, in the same order every time. Files of precomputed features are none."""
    files = clips[["filename", "label"]].drop_duplicates()
    files = files[~files.filename.str.lower().str.endswith(tuple(ARRAY_REMEDIES))]
    return files.sample(frac=1, random_state=0)


def _band_doubts(recordings: pd.DataFrame, band_hz: tuple[float, float]) -> list[str]:
    low_hz, high_hz = band_hz
    sample = recordings.groupby("label").head(_SPECTRA_PER_CLASS)
    doubts = []
    rates = _classes_where(sample, partial(_rate_if_above, high_hz=high_hz))
    if not rates.empty:
        doubts.append(
            f"nearly all the sound of {abbreviate(rates.index)} lies above {high_hz:,.0f} Hz, where the model hears "
            f"nothing; use log-mel features, set features.sample_rate_hz to {rates.max():.0f}, and raise "
            "features.fmax_hz if it is set"
        )
    if low_hz > 0:
        labels = _classes_where(sample, partial(_rate_if_below, low_hz=low_hz)).index
        if not labels.empty:
            doubts.append(
                f"nearly all the sound of {abbreviate(labels)} lies below {low_hz:,.0f} Hz, where the model hears "
                "nothing; use log-mel features, and set features.fmin_hz to 0"
            )
    return doubts


def _classes_where(sample: pd.DataFrame, rate_if_outside: Callable[[str], int | None]) -> pd.Series:
    """Return the sample rate, by label, of the classes for most of whose recordings a function gives one."""
    filenames = sample.filename.unique().tolist()
    results = map_on_all_cores("measuring spectra", rate_if_outside, filenames)
    rates = {name: result for name, result in zip(filenames, results, strict=True) if isinstance(result, int)}
    by_class = sample.filename.map(rates).groupby(sample.label)
    return by_class.max()[by_class.count() > by_class.size() / 2]


def _rate_if_below(filename: str, low_hz: float) -> int | None:
    """Return a recording's sample rate if it has sound below a frequency, and next to none above."""
    above = audio.power_in_band(filename, low_hz, math.inf)
    if above > _EMPTY_BAND_POWER:
        return None
    below = audio.power_in_band(filename, 0, low_hz)
    return int(audio.describe(filename).sample_rate) if below > _LEAST_RATIO_BELOW * above else None


def _rate_if_above(filename: str, high_hz: float) -> int | None:
    """Return a recording's sample rate if nearly all of its sound lies above a frequency."""
    sample_rate = audio.describe(filename).sample_rate
    if sample_rate / 2 <= high_hz:
        return None
    above = audio.share_in_band(filename, high_hz, math.inf)
    if above < _LEAST_SHARE_ABOVE:
        return None
    within = audio.share_in_band(filename, _RUMBLE_HZ, high_hz)
    return int(sample_rate) if above > _LEAST_RATIO * within else None


def _unlabelled_time(clips: pd.DataFrame) -> list[str]:
    """Say so if the stretches leave out most of their recordings, as marked events do. `clips` has `minutes`."""
    if not has_stretches(clips):
        return []
    labelled_minutes = clips.dropna(subset="start").groupby("filename").minutes.sum().head(_HEADERS_PER_CLASS)
    encodings = map_on_all_cores("reading headers", audio.describe, labelled_minutes.index.tolist())
    seconds = sum(encoding.seconds or 0 for encoding in encodings if not isinstance(encoding, InputError))
    labelled_seconds = 60 * labelled_minutes.sum()
    if labelled_seconds >= _LEAST_LABELLED_SHARE * seconds:
        return []
    return [
        f"only {labelled_seconds / seconds:.0%} of the recordings' time has a label, and the model will "
        "give one of these labels to the rest too; if the rest is none of them, set unlabelled_class to background"
    ]


def _labelled_twice(clips: pd.DataFrame) -> list[str]:
    if "features_hash" not in clips:
        return []
    distinct = clips.drop_duplicates(["features_hash", "label"])
    copies = distinct[distinct.features_hash.duplicated(keep=False)]
    return [
        f"{abbreviate(clip_names(rows))} are one recording under several labels; give it one"
        for _, rows in copies.groupby("features_hash")
    ]


def _recording_differences(recordings: pd.DataFrame) -> list[str]:
    """Describe the classes that a sample rate or a codec sets apart from the others."""
    sample = recordings.groupby("label").head(_HEADERS_PER_CLASS)
    encodings = map_on_all_cores("reading headers", audio.describe, sample.filename.tolist())
    labels, rates, codecs = [], [], []
    for label, encoding in zip(sample.label, encodings, strict=True):
        if not isinstance(encoding, InputError):  # Extraction names such files.
            labels.append(label)
            rates.append(f"{encoding.sample_rate:,} Hz")
            codecs.append(encoding.codec)
    if not labels:
        return []
    return [*_telling_values(labels, rates, "sample rate"), *_telling_values(labels, codecs, "codec")]


def _telling_values(labels: Sequence[str], values: Sequence[str], trait: str) -> list[str]:
    """Describe the classes in which one value is much more common than in the rest."""
    counts = pd.crosstab(pd.Series(labels), pd.Series(values))  # (classes, values)
    doubts = []
    for label, own_counts in counts.iterrows():
        other_counts = counts.sum() - own_counts
        own_shares = own_counts / own_counts.sum()
        other_shares = other_counts / other_counts.sum()
        gaps = own_shares - other_shares
        if gaps.max() >= _TELLING_GAP:
            value = gaps.idxmax()
            doubts.append(
                f"{own_shares[value]:.0%} of {label} is {value}, but {other_shares[value]:.0%} of the rest: "
                f"a model can learn the {trait} instead of the scene; record every class with the same devices"
            )
    return doubts
