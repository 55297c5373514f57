"""What Android's AudioClassifier asks of a file. No maintained package writes it, and it is a few small tables.

The tables and their slot numbers are those of MediaPipe's `metadata_schema.fbs`.
"""

import io
import zipfile
from collections.abc import Sequence

import flatbuffers

from asc_keras.tflite.flatbuffer import vector_of_tables

ENTRY = "TFLITE_METADATA"

_LABEL_FILE = "labels.txt"
_LEAST_PARSER_VERSION = "1.3.0"
_MOST_SLOTS = 8

# Values of the schema's ContentProperties and AssociatedFileType.
_FEATURE_PROPERTIES = 1
_AUDIO_PROPERTIES = 4
_TENSOR_AXIS_LABELS = 2


def audio_metadata(name: str, sample_rate_hz: int, output_names: Sequence[str]) -> bytes:
    """Return the metadata of a model that takes one mono waveform, and whose first output has labels."""
    builder = flatbuffers.Builder()
    inputs = vector_of_tables(builder, [_waveform(builder, sample_rate_hz)])
    outputs = [_output(builder, output_names[0], has_labels=True)]
    outputs += [_output(builder, output_name, has_labels=False) for output_name in output_names[1:]]
    subgraph = _table(builder, {2: inputs, 3: vector_of_tables(builder, outputs)})
    model = {
        0: builder.CreateString(name),
        3: vector_of_tables(builder, [subgraph]),
        7: builder.CreateString(_LEAST_PARSER_VERSION),
    }
    builder.Finish(_table(builder, model), file_identifier=b"M001")
    return bytes(builder.Output())


def with_label_file(content: bytes, labels: Sequence[str]) -> bytes:
    """Return the model with its labels appended as an uncompressed zip archive, one label to a line."""
    lines = [" ".join(label.splitlines()) for label in labels]
    file = io.BytesIO(content)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_LABEL_FILE), "\n".join(lines))
    return file.getvalue()


def _waveform(builder: flatbuffers.Builder, sample_rate_hz: int) -> int:
    builder.StartObject(_MOST_SLOTS)
    builder.PrependUint32Slot(0, sample_rate_hz, 0)
    builder.PrependUint32Slot(1, 1, 0)  # The number of channels.
    properties = builder.EndObject()
    name = builder.CreateString("waveform")
    content = _table(builder, {1: properties}, enums={0: _AUDIO_PROPERTIES})
    return _table(builder, {0: name, 3: content})


def _output(builder: flatbuffers.Builder, name: str, *, has_labels: bool) -> int:
    properties = _table(builder, {})
    content = _table(builder, {1: properties}, enums={0: _FEATURE_PROPERTIES})
    tensor = {0: builder.CreateString(name), 3: content}
    if has_labels:
        label_file = _table(builder, {0: builder.CreateString(_LABEL_FILE)}, enums={2: _TENSOR_AXIS_LABELS})
        tensor[6] = vector_of_tables(builder, [label_file])
    return _table(builder, tensor)


def _table(builder: flatbuffers.Builder, offsets: dict[int, int], enums: dict[int, int] | None = None) -> int:
    """Write a table from the offsets that it points to and its enumerated values, both by slot number."""
    builder.StartObject(_MOST_SLOTS)
    for slot, offset in offsets.items():
        builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
    for slot, value in (enums or {}).items():
        builder.PrependUint8Slot(slot, value, 0)
    return builder.EndObject()
