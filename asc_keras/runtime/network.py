"""A trained network that is ready to run, whether it came from a `.tflite` file or from Keras."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from asc_keras import streaming, tflite
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.files import PathLike
from asc_keras.common.parallel import stop_if_cancelled
from asc_keras.probing.sharpening import sharpened
from asc_keras.runtime.card import ENTRY, ModelCard

_FILE_IN_RUN_FOLDER = "model.tflite"
# A model of all the data is the one to ship. The others lie a level down for each of a sweep, seeds and folds.
_RUNS_IN_FOLDER = ("final", "*/final", "*", "*/*", "*/*/*")


class Outputs(NamedTuple):
    """What a network gives for one recording: float64 `(classes,)`, and its familiarity if it computes one."""

    probabilities: np.ndarray
    familiarity: float | None


@dataclass(frozen=True)
class Network:
    """A function from one input to the network's outputs, with the card that describes them.

    Attributes:
        forward: Takes one input, without a batch axis, and returns its probabilities `(classes,)`. A network with
            familiarity returns a tuple or a list: the probabilities, and then one float.
        card: The labels and the front end.
        content: The bytes of the `.tflite` file, if it came from one.
    """

    forward: Callable[[np.ndarray], np.ndarray | Sequence[ArrayLike]]
    card: ModelCard
    content: bytes | None = field(default=None, repr=False)

    @classmethod
    def open(cls, model: PathLike) -> Self:
        """Load a `.tflite` file that this library wrote, or the one in a run folder."""
        path = Path(model)
        if path.is_dir():
            path = exported_file_in(path)
        content = tflite.read(path)
        with error_context(path):
            interpreter = tflite.Interpreter(content)
            card = ModelCard.from_bytes(tflite.metadata(content, ENTRY))
        card = replace(card, front_end=card.front_end.beside(path))
        return cls(lambda example: interpreter.run([example]), card, content)

    @cached_property
    def streamed_model(self) -> streaming.StreamedModel:
        """The form of the network that computes each frame of a stream once.

        Raises:
            NotStreamable: If it has none. The message names the layer or the front end that prevents it.
        """
        if self.content is None:
            raise streaming.NotStreamable("only a .tflite file runs on a stream; export the model")
        model = streaming.convert(tflite.parse(self.content))
        if self.card.front_end.frame_timing is None:
            name = type(self.card.front_end).__name__
            raise streaming.NotStreamable(f"this {name} front end is not known to be local in time")
        return model

    def streamed(self) -> "Network":
        """Return a network that takes features, and answers as a stream does when each input has just passed.

        The stream has heard the input's own end before it, where the windowed network has padding.

        Raises:
            NotStreamable: As `streamed_model` does.
        """
        model = self.streamed_model
        # A window seldom starts where the strides line up. A quarter of a stride is the average distance.
        strides = math.ceil(model.receptive_frames / model.stride_frames)
        lead_frames = strides * model.stride_frames + model.stride_frames // 4
        frames = np.arange(-lead_frames, model.window_frames)
        streaming.Stream(model, len(frames))  # This loads the stages, so that any refusal comes now.

        def forward(features: np.ndarray) -> list[np.ndarray]:
            stream = streaming.Stream(model, len(frames))
            stream.push(features.take(frames, axis=1, mode="wrap"))
            return stream.outputs(lead_frames)

        return Network(forward, replace(self.card, input="features"))

    @cached_property
    def outputs_of_silence(self) -> Outputs:
        """The outputs for an input of zeros."""
        return self.mean_outputs(self.card.inputs([np.zeros(self.card.samples, np.float32)]))

    def outputs_of_samples(self, samples: np.ndarray) -> Outputs:
        """Return the outputs for one recording, given as mono float32 `(samples,)` at the front end's rate."""
        if not samples.any():
            return self.outputs_of_silence
        return self.mean_outputs(self.card.inputs([samples]))

    def mean_outputs(self, inputs: Iterable[np.ndarray]) -> Outputs:
        """Run each of one recording's inputs, and average the outputs."""
        return self.mean_of(map(self.forward, inputs))

    def mean_of(self, results: Iterable[np.ndarray | Sequence[ArrayLike]]) -> Outputs:
        """Average what `forward` gave for each of one recording's inputs, with the card's sharpening."""
        has_familiarity = self.card.familiarity_threshold is not None
        probability_sums = np.zeros(len(self.card.labels))
        familiarity_sum = 0.0
        count = 0
        for result in results:
            stop_if_cancelled()
            outputs = result if isinstance(result, tuple | list) else [result]
            probability_sums += np.asarray(outputs[0]).ravel()
            if has_familiarity:
                if len(outputs) < 2:
                    raise InputError("the model has a familiarity threshold but no such output; export it again")
                familiarity_sum += np.asarray(outputs[1]).item()
            count += 1
        probabilities = sharpened(probability_sums / count, count, self.card.sharpening)
        return Outputs(probabilities, familiarity_sum / count if has_familiarity else None)


def exported_file_in(folder: Path) -> Path:
    """Return the `.tflite` file of a run folder, or say what the folder holds instead."""
    path = folder / _FILE_IN_RUN_FOLDER
    if path.exists():
        return path
    runs_inside = [
        file.parent for pattern in _RUNS_IN_FOLDER for file in sorted(folder.glob(f"{pattern}/{_FILE_IN_RUN_FOLDER}"))
    ]
    runs_inside = [run for run in runs_inside if not run.name.startswith(".")]  # Those hold unfinished results.
    if runs_inside:
        raise InputError(f"{folder}: has no model of its own; give one of the runs in it, such as {runs_inside[0]}")
    raise InputError(f"{folder}: holds no {_FILE_IN_RUN_FOLDER}; give a finished run, or a .tflite file")
