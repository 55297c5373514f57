"""A short vector for each clip, in which clips that sound alike lie close together."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import scipy.linalg

from asc_keras import audio, datasets
from asc_keras.common.messages import logger
from asc_keras.common.parallel import map_in_order, map_on_all_cores
from asc_keras.common.progress import progress_bar
from asc_keras.features import LogMel
from asc_keras.features.windows import Frames, looped
from asc_keras.probing.heads import Standardizer
from asc_keras.probing.listener import Listener, decoded
from asc_keras.store import ClipSet
from asc_keras.weights import yamnet, yamnet_layers

_LONGEST_WINDOW_FRAMES = 501
_MOST_WINDOWS = 12  # Of one clip. A longer clip is heard in places that are spread over it.
_CHANGE_LAGS = (1, 4, 16)  # In frames.
# The vectors are the principal components of a sample, so that time and memory grow only as the clips do.
_SAMPLE_CLIPS = 2000
_COMPONENTS = 512
_RATES_READ_PER_CLASS = 20

# Several descriptions of one sound, each of them `(values,)`. They weigh the same, whatever their lengths.
_Views = list[np.ndarray]


def yamnet_front_end() -> LogMel:
    """Return the log-mels that YAMNet takes."""
    return LogMel.model_validate(yamnet.FRONT_END)


def choose_front_end(clips: pd.DataFrame) -> LogMel:
    """Return YAMNet's front end, or say why YAMNet cannot be used and return one that hears all of the sound."""
    low_hz, high_hz = yamnet_front_end().band_hz
    if datasets.sound_lies_outside(clips, (low_hz, high_hz)):
        reason = f"YAMNet hears nothing outside {low_hz:,.0f} to {high_hz:,.0f} Hz"
    else:
        try:
            yamnet.locate()
            return yamnet_front_end()
        except yamnet.WeightsUnavailable as error:
            reason = str(error)
    logger.warning(f"comparing the clips by their spectra alone, which finds fewer wrong labels: {reason}")
    return full_band_front_end(_highest_sample_rate(clips))


def full_band_front_end(sample_rate_hz: int) -> LogMel:
    """Return log-mels of everything that a sample rate can hold, in frames of about 50 ms."""
    fft_samples = 2 ** round(math.log2(0.05 * sample_rate_hz))
    fft_samples = min(max(fft_samples, 128), 4096)
    return LogMel(
        sample_rate_hz=sample_rate_hz,
        fft_samples=fft_samples,
        hop_samples=fft_samples // 4,
        bands=min(fft_samples // 8, 96),
        deltas=False,
    )


def unlooped_clips(table: pd.DataFrame, front_end: LogMel) -> ClipSet:
    """Return the clips with the frames of their own length, so that a picture shows what is played."""
    return ClipSet(table, front_end, clip_seconds=1 / front_end.sample_rate_hz)


def embeddings(clips: ClipSet) -> np.ndarray:
    """Return float32 `(clips, components)`. The clips have the front end that `choose_front_end` gave."""
    frames = clips.features
    typical_frames = int(np.median([len(clip) for clip in frames]))
    window_frames = min(max(typical_frames, yamnet_layers.PATCH_FRAMES), _LONGEST_WINDOW_FRAMES)
    listener = Listener(window_frames) if clips.front_end == yamnet_front_end() else None
    describe = partial(_views_of_clip, window_frames=window_frames, listener=listener)

    order = _classes_by_turns(clips.table.label)
    sample_rows, other_rows = order[:_SAMPLE_CLIPS], order[_SAMPLE_CLIPS:]
    with progress_bar("listening", total=len(frames), unit="clip") as progress:

        def views_of(rows: np.ndarray) -> Iterator[_Views]:
            for views in map_in_order(describe, (frames[row] for row in rows)):
                progress.update()
                yield views

        sample = list(views_of(sample_rows))
        project = _fit_projection(sample)
        parts = [project(sample)]
        for start in range(0, len(other_rows), _SAMPLE_CLIPS):
            parts.append(project(list(views_of(other_rows[start : start + _SAMPLE_CLIPS]))))
    return np.concatenate(parts)[np.argsort(order)]


def _highest_sample_rate(clips: pd.DataFrame) -> int:
    filenames = clips.groupby("label").head(_RATES_READ_PER_CLASS).filename.unique().tolist()
    encodings = map_on_all_cores("reading headers", audio.describe, filenames)
    rates = [encoding.sample_rate for encoding in encodings if isinstance(encoding, audio.Encoding)]
    return int(max(rates, default=yamnet_front_end().sample_rate_hz))  # Extraction names the files that cannot be read.


def _classes_by_turns(labels: pd.Series) -> np.ndarray:
    """Return the rows in a random order in which the classes take turns, so that a sample has the rare ones too."""
    shuffled = labels.reset_index(drop=True).sample(frac=1, random_state=0)
    turns = shuffled.groupby(shuffled).cumcount()
    return turns.sort_values(kind="stable").index.to_numpy()


def _views_of_clip(frames: Frames, window_frames: int, listener: Listener | None) -> _Views:
    count = math.ceil(len(frames) / window_frames - 0.1)  # A few frames more are not worth another window.
    last_start = max(len(frames) - window_frames, 0)
    starts = np.linspace(0, last_start, min(max(count, 1), _MOST_WINDOWS), dtype=int).tolist()
    by_window = [_views_of_window(looped(frames, start, window_frames), listener) for start in starts]
    return [np.stack(view).mean(axis=0) for view in zip(*by_window, strict=True)]


def _views_of_window(window: np.ndarray, listener: Listener | None) -> _Views:
    """YAMNet's last layers tell events apart. Scenes differ more in its lower layers and in the bands themselves."""
    if listener is None:
        return [_band_levels_and_changes(window)]
    lower_codes = listener.lower_codes(window.T[:, :, None])
    return [_band_levels_and_changes(window), _pooled(decoded(lower_codes)), listener.embedding(lower_codes)]


def _band_levels_and_changes(window: np.ndarray) -> np.ndarray:
    changes = [(window[lag:] - window[:-lag]).std(axis=0) for lag in _CHANGE_LAGS]
    levels = np.sort(window, axis=0)[[len(window) // 10, len(window) * 9 // 10, -1]]
    return np.concatenate([window.mean(axis=0), window.std(axis=0), *changes, *levels])


def _pooled(maps: np.ndarray) -> np.ndarray:
    """Pool `(rows, columns, channels)` over time, both for the rows together and for each by itself."""
    by_column = maps.mean(axis=0)
    pooled = [by_column.mean(axis=0), by_column.max(axis=0), by_column.std(axis=0), maps.mean(axis=1).ravel()]
    return np.sqrt(np.concatenate(pooled) + yamnet_layers.ROOT_OFFSET)


def _fit_projection(sample: list[_Views]) -> Callable[[list[_Views]], np.ndarray]:
    """Return a function from some clips' views to their `(clips, components)`. No label plays a part in it."""
    one_class = np.zeros(len(sample), int)
    standardizers = [Standardizer.of(np.stack(view), one_class) for view in zip(*sample, strict=True)]

    def joined(clips: list[_Views]) -> np.ndarray:
        views = zip(standardizers, zip(*clips, strict=True), strict=True)
        return np.hstack([standardizer.unit_vectors(np.stack(view)) for standardizer, view in views])

    vectors = joined(sample)
    variances, mixtures = scipy.linalg.eigh(vectors @ vectors.T, driver="evd")  # In rising order.
    axes = vectors.T @ mixtures[:, -_COMPONENTS:] / np.sqrt(variances[-_COMPONENTS:].clip(min=1e-3))
    return lambda clips: joined(clips) @ axes
