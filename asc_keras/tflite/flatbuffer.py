"""A helper for building flatbuffers."""

from collections.abc import Sequence

import flatbuffers


def vector_of_tables(builder: flatbuffers.Builder, offsets: Sequence[int]) -> int:
    """Write a vector that points to tables which are already written, and return its offset."""
    builder.StartVector(elemSize=4, numElems=len(offsets), alignment=4)
    for offset in reversed(offsets):
        builder.PrependUOffsetTRelative(offset)
    return builder.EndVector()
