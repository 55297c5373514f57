"""What a model file says about itself."""

import json
from dataclasses import dataclass
from typing import Self

from asc_keras.common.errors import InputError
from asc_keras.features import FrontEnd, front_end_from

FORMAT = 1
ENTRY = "asc_keras.json"  # In a `.tflite` file's metadata, and in a `.keras` archive.


@dataclass(frozen=True)
class ModelCard:
    """All that is needed, beside the network, to go from audio to a label.

    Attributes:
        labels: In the order of the network's outputs.
        input_shape: `(bands, frames, channels)` of one window.
    """

    labels: tuple[str, ...]
    front_end: FrontEnd
    input_shape: tuple[int, ...]

    def check_fits(self, output_shape: tuple[int, ...]) -> None:
        """Refuse labels or a front end that cannot belong to a network with this output."""
        if output_shape != (len(self.labels),) or len(set(self.labels)) != len(self.labels):
            raise InputError(f"the model's output is {output_shape}; pass one distinct label for each value")
        bands, _, channels = self.front_end.input_shape(10)
        if self.input_shape[::2] != (bands, channels):
            raise InputError(
                f"the model takes {self.input_shape}, but the front end gives {bands} bands and {channels} "
                "channels; pass the front end that it was trained with"
            )

    def to_bytes(self) -> bytes:
        values = {
            "format": FORMAT,
            "labels": self.labels,
            "features": self.front_end.spec(),
            "input_shape": self.input_shape,
        }
        return json.dumps(values, separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes | None) -> Self:
        if data is None:
            raise InputError("holds no labels or feature settings; export it with labels= and front_end=")
        try:
            values = json.loads(data)
            if values["format"] > FORMAT:
                raise InputError(f"has format {values['format']}; upgrade asc-keras to open it")
            return cls(tuple(values["labels"]), front_end_from(values["features"]), tuple(values["input_shape"]))
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise InputError("has damaged labels or feature settings; export it again") from None
