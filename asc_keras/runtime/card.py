"""What a model file says about itself."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.features import FrontEnd, LogMel, front_end_from

FORMAT = 1
ENTRY = "asc_keras.json"  # In a `.tflite` file's metadata, and in a `.keras` archive.

InputForm = Literal["features", "waveform"]


@dataclass(frozen=True)
class ModelCard:
    """All that is needed, beside the network, to go from audio to a label.

    Attributes:
        labels: In the order of the network's outputs.
        seconds: The length of one input.
        input: Whether the file takes the front end's features, or has the front end inside it.
        run_id: Names the run that trained the network, if one did.
        bandwidth_hz: How far up the sound of a typical training clip reached, if that is known.
        familiarity_threshold: Set if the network has a second output, familiarity. A sound that scores below it is
            unlike the training clips.
    """

    labels: tuple[str, ...]
    front_end: FrontEnd
    seconds: float
    input: InputForm = "features"
    run_id: str | None = None
    bandwidth_hz: float | None = None
    familiarity_threshold: float | None = None

    @cached_property
    def input_shape(self) -> tuple[int, int, int]:
        """`(bands, frames, channels)` of one input's features."""
        return self.front_end.input_shape(self.seconds)

    @property
    def samples(self) -> int:
        return round(self.seconds * self.front_end.sample_rate_hz)

    def describe(self) -> list[str]:
        """What an app needs to know."""
        rate = f"{self.seconds:g} s at {self.front_end.sample_rate_hz:,} Hz"
        takes = (
            f"(1, {self.samples}), mono sound" if self.input == "waveform" else f"{(1, *self.input_shape)}, features"
        )
        return [f"input: float32 {takes} of {rate}", f"output: the probabilities of {abbreviate(self.labels, 60)}"]

    def inputs(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """What the network takes for one recording, which comes as blocks of mono samples at the right rate."""
        blocks = self.front_end.looped_to(self.seconds, blocks)
        if self.input == "waveform" and isinstance(self.front_end, LogMel):
            return self.front_end.waveform_windows(np.concatenate(list(blocks)), self.samples)
        return self.front_end.windows(self.front_end.extract_finite(blocks), self.input_shape[1])

    @classmethod
    def for_network(
        cls,
        labels: Sequence[str],
        front_end: FrontEnd,
        input_shape: tuple[int, ...],
        output_shape: tuple[int, ...],
        seconds: float | None,
        input: InputForm,
    ) -> Self:
        """A card, if these labels and this front end can belong to a network of these shapes."""
        if output_shape != (len(labels),) or len(set(labels)) != len(labels):
            raise InputError(f"the model's output is {output_shape}; pass one distinct label for each value")
        if len(input_shape) != 3:
            raise InputError(f"the model takes {input_shape}, not (bands, frames, channels); leave out labels")
        card = cls(tuple(map(str, labels)), front_end, seconds or front_end.seconds_for(input_shape[1]), input)
        if card.input_shape != input_shape:
            raise InputError(
                f"the model takes {input_shape}, but the front end gives {card.input_shape}; "
                "pass the front end that it was trained with"
            )
        return card

    def to_bytes(self) -> bytes:
        values = {
            "format": FORMAT,
            "labels": self.labels,
            "features": self.front_end.spec(),
            "seconds": self.seconds,
            "input": self.input,
        }
        # Short keys, and only what is set: every byte counts against the file's budget.
        if self.run_id is not None:
            values["run"] = self.run_id
        if self.bandwidth_hz is not None:
            values["hz"] = round(self.bandwidth_hz)
        if self.familiarity_threshold is not None:
            values["known"] = float(self.familiarity_threshold)
        return json.dumps(values, separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes | None) -> Self:
        if data is None:
            raise InputError("holds no labels or feature settings; export it with labels= and front_end=")
        try:
            values = json.loads(data)
            if values["format"] > FORMAT:
                raise InputError(f"has format {values['format']}; upgrade asc-keras to open it")
            return cls(
                labels=tuple(values["labels"]),
                front_end=front_end_from(values["features"]),
                seconds=values["seconds"],
                input=values["input"],
                run_id=values.get("run"),
                bandwidth_hz=values.get("hz"),
                familiarity_threshold=values.get("known"),
            )
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise InputError("has damaged labels or feature settings; export it again") from None
