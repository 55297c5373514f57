"""What a model file says about itself."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from asc_keras.common.errors import InputError, abbreviate
from asc_keras.common.settings import InputForm
from asc_keras.features import FrontEnd, front_end_from
from asc_keras.features.windows import Frames, looped, window_starts
from asc_keras.runtime.silence import without_silence
from asc_keras.runtime.spool import Spool

FORMAT = 1
ENTRY = "asc_keras.json"  # In a `.tflite` file's metadata, and in a `.keras` archive.


@dataclass(frozen=True)
class ModelCard:
    """All that is needed, beside the network, to go from audio to a label.

    Attributes:
        labels: The classes, in the order of the network's outputs.
        front_end: How audio becomes the network's features.
        seconds: The length of one input.
        input: Whether the file takes the front end's features, or has the front end inside it.
        run_id: Names the run that trained the network, if one did.
        bandwidth_hz: How far up the sound of a typical training clip reached, if that is known.
        familiarity_threshold: Set if the network has a second output, familiarity. A sound that scores below it is
            unlike the training clips.
        sharpening: How much surer the answer for several windows is than the mean of their probabilities. For `n`
            windows, the mean is raised to the power `1 + sharpening * (1 - 1 / n)` and made to sum to 1.
        may_share_work: Whether overlapping windows may share their work. It is False only for a card that was read
            from a file of version 0.1, whose timelines keep their exact values.
        background: The label that stands for the time between events, if the network learnt one.

    Example:
        >>> from asc_keras.runtime import Classifier
        >>> card = Classifier("runs/a").card
        >>> card.seconds, card.front_end.sample_rate_hz, len(card.labels)
        (1.0, 16000, 3)
    """

    labels: tuple[str, ...]
    front_end: FrontEnd
    seconds: float
    input: InputForm = "features"
    run_id: str | None = None
    bandwidth_hz: float | None = None
    familiarity_threshold: float | None = None
    sharpening: float = 0.0
    may_share_work: bool = field(default=True, compare=False)
    background: str | None = None

    @cached_property
    def input_shape(self) -> tuple[int, int, int]:
        """The `(bands, frames, channels)` of one input's features."""
        return self.front_end.input_shape(self.seconds)

    @property
    def samples(self) -> int:
        """The length of one input in samples."""
        return round(self.seconds * self.front_end.sample_rate_hz)

    def describe(self) -> list[str]:
        """Return lines that tell an app's developer what the file takes and gives."""
        if self.input == "waveform":
            takes = f"(1, {self.samples}), mono sound of {self.seconds:g} s"
        else:
            takes = f"{(1, *self.input_shape)}, features of {self.seconds:g} s"
        if self.front_end.takes_audio:
            takes += f" at {self.front_end.sample_rate_hz:,} Hz"
        lines = [f"input: float32 {takes}", f"output: the probabilities of {abbreviate(self.labels, 60)}"]
        if self.familiarity_threshold is not None:
            lines.append(f"second output: familiarity; below {self.familiarity_threshold:.4g}, a sound is unfamiliar")
        return lines

    def inputs(self, blocks: Iterable[np.ndarray], name: object = "the audio") -> Iterator[np.ndarray]:
        """Return the network's inputs for one recording, leaving out digital silence unless there is nothing else.

        Args:
            blocks: The recording, as mono float32 `(samples,)` blocks at the front end's rate.
            name: What an error calls the recording.
        """
        blocks = self.front_end.looped_to(self.seconds, blocks)
        if self.input == "features":
            return self.inputs_of_frames(Spool(self.front_end.finite_frame_blocks(blocks, name)))
        samples = Spool(blocks)
        return without_silence(lambda: self.front_end.waveform_windows(samples, self.samples))

    def inputs_of_frames(self, frames: Frames) -> Iterator[np.ndarray]:
        """Return what `inputs` does for a network that takes features, from a recording's `(frames, bands)`."""
        if not self.front_end.takes_audio:  # In features of unknown kind, a constant need not be silence.
            return self.front_end.windows(frames, self.input_shape[1])
        length = self.input_shape[1] + self.front_end.context_frames
        starts = window_starts(len(frames), length)
        windows = without_silence(lambda: (looped(frames, start, length) for start in starts))
        return map(self.front_end.finish, windows)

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
        """Return the card of a network whose input and probabilities have these shapes, without their batch axis.

        Without `seconds`, the input's length follows from its shape.

        Raises:
            InputError: If the labels or the front end cannot belong to such a network.
        """
        if output_shape != (len(labels),) or len(set(labels)) != len(labels):
            raise InputError(f"the model's output is {output_shape}; pass one distinct label for each value")
        if len(input_shape) != 3:
            raise InputError(f"the model takes {input_shape}, not (bands, frames, channels); leave out labels")
        if not seconds:
            seconds = front_end.seconds_for(input_shape[1])
        card = cls(tuple(map(str, labels)), front_end, seconds, input)
        if card.input_shape != input_shape:
            raise InputError(
                f"the model takes {input_shape}, but the front end gives {card.input_shape}; "
                "pass the front end that it was trained with"
            )
        return card

    def to_bytes(self) -> bytes:
        """Return the card as compact JSON."""
        values = {
            "format": FORMAT,
            "labels": self.labels,
            "features": self.front_end.spec(),
            "seconds": self.seconds,
            "input": self.input,
            "share": 1,
        }
        # Short keys, and only what is set: every byte counts against the file's budget.
        if self.run_id is not None:
            values["run"] = self.run_id
        if self.bandwidth_hz is not None:
            values["hz"] = round(self.bandwidth_hz)
        if self.familiarity_threshold is not None:
            values["known"] = float(self.familiarity_threshold)
        if self.sharpening:
            values["sharp"] = float(self.sharpening)
        if self.background is not None:
            values["rest"] = self.background
        return json.dumps(values, separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes | None) -> Self:
        """Read what `to_bytes` wrote. None stands for a file without a card, which is refused."""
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
                sharpening=values.get("sharp", 0.0),
                may_share_work=bool(values.get("share")),
                background=values.get("rest"),
            )
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise InputError("has damaged labels or feature settings; export it again") from None
