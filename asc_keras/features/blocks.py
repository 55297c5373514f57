"""Framing a recording that comes in blocks, as if it had come whole."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np


def emphasized(blocks: Iterable[np.ndarray], factor: float) -> Iterator[np.ndarray]:
    """x[n + 1] - factor x[n], which is one sample shorter."""
    held = np.empty(0, np.float32)
    for block in blocks:
        held = np.concatenate([held[-1:], block])
        yield held[1:] - factor * held[:-1]


def padded(blocks: Iterable[np.ndarray], margin: int, mode: Literal["reflect", "constant"]) -> Iterator[np.ndarray]:
    """`np.pad` by `margin` at both ends."""
    held, before = np.empty(0, np.float32), margin
    for block in blocks:
        if len(held) > 2 * (margin + 1):  # Enough is kept back to reflect the end, and sent to reflect the start.
            yield np.pad(held[: -margin - 1], (before, 0), mode)
            held, before = held[-margin - 1 :], 0
        held = np.concatenate([held, block]) if len(held) else block
    yield np.pad(held, (before, margin), mode)


def framed(blocks: Iterable[np.ndarray], length: int, hop: int, *, with_rest: bool = False) -> Iterator[np.ndarray]:
    """Runs of frames, `(frames, length)`, each frame `hop` samples after the last.

    Args:
        with_rest: Add a last, shorter frame if samples would otherwise be left over. After a gap it may be empty.
    """
    held, to_skip, has_rest = np.empty(0, np.float32), 0, False
    for block in blocks:
        has_rest = has_rest or len(block) > 0
        block, to_skip = block[to_skip:], max(to_skip - len(block), 0)
        held = np.concatenate([held, block]) if len(held) else block
        if len(held) >= length:
            frames = np.lib.stride_tricks.sliding_window_view(held, length)[::hop]
            yield frames
            advance = len(frames) * hop
            has_rest = len(held) > advance - hop + length
            held, to_skip = held[advance:], max(advance - len(held), 0)
    if with_rest and has_rest:
        yield held[None]
