"""Telling which axis of the arrays holds the bands, which the frames and which the channels."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from asc_keras.common.errors import InputError
from asc_keras.common.files import PathLike
from asc_keras.features.arrays.npy_files import open_npy, to_finite_floats

Axis = Literal["bands", "frames", "channels"]
Axes = tuple[Axis, ...]
Shape = tuple[int, ...]

_FILES_SAMPLED = 200
_VALUES_SAMPLED = 2**23
_MOST_CHANNELS = 4
_SHORTEST_WAVEFORM = 8000  # A second at the lowest usual rate. Embeddings are shorter.
_CLEAR_RATIO = 10
_DOUBTFUL_RATIO = 3
_USUAL_BAND_COUNTS = {12, 13, 16, 20, 24, 26, 32, 39, 40, 48, 60, 64, 80, 84, 96, 128, 256, 257, 512, 513, 768, 1024}
_USUAL_BAND_COUNTS |= {1025, 2048, 6144}


@dataclass(frozen=True)
class Layout:
    """The order of an array's axes, and how many bands and channels it has."""

    axes: Axes
    bands: int
    channels: int

    def __str__(self) -> str:
        names = {"bands": f"{self.bands} bands", "frames": "frames", "channels": f"{self.channels} channels"}
        return f"({', '.join(names[axis] for axis in self.axes)})"

    def frames_of(self, array: np.ndarray, path: PathLike) -> np.ndarray:
        """Return the array of the file at `path` as `(frames, bands * channels)`, with a band's channels adjacent."""
        lengths = _lengths(array.shape, self.axes)
        if lengths is None or (lengths["bands"], lengths.get("channels", 1)) != (self.bands, self.channels):
            raise InputError(
                f"{path}: has the shape {array.shape}, but the features are {self}; compute it as the others were"
            )
        order = [self.axes.index(axis) for axis in ("frames", "bands", "channels") if axis in self.axes]
        return array.reshape(tuple(lengths.values())).transpose(order).reshape(-1, self.bands * self.channels)


def layout_of(paths: Sequence[PathLike], axes: Axes | None, bands: int | None, channels: int | None) -> Layout:
    """Return the layout that most of the files have, going by a sample of them. What is not None is taken as given.

    Files that cannot be read or that differ from the rest are passed over here, and named when they are extracted.

    Raises:
        InputError: If no file can be read, or if the files leave the order of the axes open.
    """
    shapes = _sampled_shapes(paths)
    if axes is None:
        axes = _axes_of(shapes, bands)
    lengths = [fitting for shape in shapes.values() if (fitting := _lengths(shape, axes))]
    if not lengths:
        path, shape = next(iter(shapes.items()))
        raise InputError(f"features.axes is [{', '.join(axes)}], but {path} has the shape {shape}; name each axis")
    found_bands = _commonest([length["bands"] for length in lengths])
    found_channels = _commonest([length.get("channels", 1) for length in lengths])
    for name, given, found in (("bands", bands, found_bands), ("channels", channels, found_channels)):
        if given not in (None, found):
            raise InputError(f"features.{name} is {given}, but the arrays have {found}; check it and features.axes")
    return Layout(axes, found_bands, found_channels)


def _sampled_shapes(paths: Sequence[PathLike]) -> dict[Path, Shape]:
    files = sorted(set(map(Path, paths)))
    if not files:
        raise InputError("there are no arrays; give class folders of .npy files, or a list of them")
    shapes = {}
    errors = []
    for path in files[:: math.ceil(len(files) / _FILES_SAMPLED)]:
        try:
            shapes[path] = open_npy(path).shape
        except InputError as error:
            errors.append(error)
    if not shapes:
        raise errors[0]
    return shapes


def _lengths(shape: Shape, axes: Axes) -> dict[Axis, int] | None:
    """Return each named axis's length, after dropping spare axes of length 1, or None if the shape does not fit."""
    lengths = list(shape)
    while len(lengths) > len(axes) and 1 in lengths:
        lengths.remove(1)
    if len(lengths) != len(axes):
        return None
    return dict(zip(axes, lengths, strict=True))


def _axes_of(shapes: dict[Path, Shape], bands: int | None) -> Axes:
    squeezed = {path: tuple(length for length in shape if length > 1) for path, shape in shapes.items()}
    ranks = [len(shape) for shape in squeezed.values()]
    rank = _commonest(ranks)
    has_frame_axis = all(len(shape) == 2 for shape in shapes.values())
    if has_frame_axis and ranks.count(2) > max(len(ranks) / 10, 1):  # Short clips may have one frame of embeddings.
        rank = 2
    squeezed = {path: shape for path, shape in squeezed.items() if len(shape) == rank}
    example = next(iter(squeezed))
    unclear = f"cannot tell the axes of arrays such as {example}, whose shape is {shapes[example]}"
    if rank <= 1:
        if rank == 1 and _varying_axes(list(squeezed.values())):
            raise InputError(f"{unclear}; vectors need one length; save waveforms as sound files, or set features.axes")
        if math.prod(shapes[example]) >= _SHORTEST_WAVEFORM and bands is None:
            raise InputError(f"{unclear}; save waveforms as sound files, or for vectors set features.axes to [bands]")
        return ("bands",)
    if rank > 3:
        raise InputError(f"{unclear}; save each clip in a file of its own, with bands, frames and channels at most")

    typical = [_commonest(lengths) for lengths in zip(*squeezed.values(), strict=True)]
    candidates = list(range(rank))
    names: list[Axis] = ["frames"] * rank
    if rank == 3:
        short = [axis for axis in candidates if typical[axis] <= _MOST_CHANNELS]
        if len(short) != 1:
            raise InputError(f"{unclear}; set features.axes to their order, such as [bands, frames, channels]")
        names[short[0]] = "channels"
        candidates.remove(short[0])

    band_axis = _band_axis(squeezed, typical, candidates, bands)
    if band_axis is None:
        orders = [", ".join([*names[:axis], "bands", *names[axis + 1 :]]) for axis in candidates]
        raise InputError(f"{unclear}; set features.axes to [{orders[0]}] or [{orders[1]}]")
    names[band_axis] = "bands"
    return tuple(names)


def _band_axis(shapes: dict[Path, Shape], typical: list[int], candidates: list[int], bands: int | None) -> int | None:
    """Return which of two axes holds the bands, or None if the evidence is lacking or at odds."""
    stated = [axis for axis in candidates if typical[axis] == bands]
    if len(stated) == 1:
        return stated[0]
    varying = _varying_axes(list(shapes.values()))
    constant = [axis for axis in candidates if axis not in varying]
    if len(constant) == 1:
        return constant[0]

    # Averaged over many clips, the values differ from band to band, but hardly from frame to frame.
    average = _average([path for path, shape in shapes.items() if shape == tuple(typical)], typical)
    for axis, other in (candidates, candidates[::-1]):
        is_usual = typical[axis] in _USUAL_BAND_COUNTS
        other_is_usual = typical[other] in _USUAL_BAND_COUNTS
        if is_usual == other_is_usual and _varies_more(average, axis, other, _CLEAR_RATIO):
            return axis
        if is_usual and not other_is_usual and not _varies_more(average, other, axis, _DOUBTFUL_RATIO):
            return axis
    return None


def _varying_axes(shapes: list[Shape]) -> list[int]:
    """Return the axes whose length varies as that of recordings does. A few odd files do not make one vary."""
    varying = []
    for axis, lengths in enumerate(zip(*shapes, strict=True)):
        counts = Counter(lengths)
        if len(counts) > 2 and max(counts.values()) < 0.9 * len(lengths):
            varying.append(axis)
    return varying


def _average(paths: list[Path], shape: list[int]) -> np.ndarray:
    """Return the mean of some of these arrays, which all have this shape."""
    count = min(math.ceil(_VALUES_SAMPLED / math.prod(shape)), len(paths))
    total = np.zeros(shape)
    for index in np.linspace(0, len(paths) - 1, count).astype(int):
        with suppress(InputError):
            total += to_finite_floats(open_npy(paths[index]), paths[index]).reshape(shape)
    return total / max(count, 1)


def _varies_more(average: np.ndarray, axis: int, other: int, ratio: float) -> bool:
    """Return whether the average varies `ratio` times more along one axis than along another, beyond its noise."""
    ratio_of_noise = max(average.shape[axis] / average.shape[other], 1)  # The longer axis has means of fewer values.
    return _variance_along(average, axis) > ratio * ratio_of_noise * _variance_along(average, other)


def _variance_along(average: np.ndarray, axis: int) -> float:
    """Return the variance along one axis, after averaging over the others."""
    other_axes = tuple(other for other in range(average.ndim) if other != axis)
    return float(average.mean(axis=other_axes).var())


def _commonest(values: Sequence[int]) -> int:
    return Counter(values).most_common(1)[0][0]
