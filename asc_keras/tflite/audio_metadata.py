"""What Android's AudioClassifier asks of a file. No maintained package writes it, and it is a few small tables.

The slot numbers are those of MediaPipe's `metadata_schema.fbs`.
"""

import io
import zipfile
from collections.abc import Sequence

import flatbuffers

ENTRY = "TFLITE_METADATA"

_LABEL_FILE = "labels.txt"
_FEATURE_PROPERTIES, _AUDIO_PROPERTIES, _TENSOR_AXIS_LABELS = 1, 4, 2


def audio_metadata(name: str, sample_rate_hz: int) -> bytes:
    """Describes one mono waveform in, and one labelled vector of probabilities out."""
    builder = flatbuffers.Builder()
    text = builder.CreateString

    def table(pointers: dict[int, int], numbers: dict[int, int] | None = None, number_type: str = "Uint8") -> int:
        builder.StartObject(8)
        for slot, offset in pointers.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, number in (numbers or {}).items():
            getattr(builder, f"Prepend{number_type}Slot")(slot, number, 0)
        return builder.EndObject()

    def only(offset: int) -> int:
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    rate_and_channels = table({}, {0: sample_rate_hz, 1: 1}, "Uint32")
    waveform = table({0: text("waveform"), 3: table({1: rate_and_channels}, {0: _AUDIO_PROPERTIES})})
    label_files = only(table({0: text(_LABEL_FILE)}, {2: _TENSOR_AXIS_LABELS}))
    probabilities = table(
        {0: text("probabilities"), 3: table({1: table({})}, {0: _FEATURE_PROPERTIES}), 6: label_files}
    )
    subgraph = table({2: only(waveform), 3: only(probabilities)})
    builder.Finish(table({0: text(name), 3: only(subgraph), 7: text("1.3.0")}), file_identifier=b"M001")
    return bytes(builder.Output())


def with_label_file(content: bytes, labels: Sequence[str]) -> bytes:
    """The model with its labels appended as an uncompressed zip archive, one to a line."""
    file = io.BytesIO(content)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_LABEL_FILE), "\n".join(" ".join(each.splitlines()) for each in labels))
    return file.getvalue()
