"""Checking a plan against the windowed model, on real, quiet and silent sound."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asc_keras import tflite
from asc_keras.common.errors import CheckFailed
from asc_keras.deploy.micro import makers_runtime
from asc_keras.deploy.micro.front_end import FULL_SCALE
from asc_keras.deploy.micro.memory import Ram, estimate_ram, ram_with
from asc_keras.deploy.micro.plan import Plan
from asc_keras.deploy.micro.self_test import SelfTest, made_up_sound, self_test_sound
from asc_keras.deploy.micro.simulation import Outputs, Simulation
from asc_keras.streaming.preparing import plain_graph

_QUIET_GAIN = 0.01
_LARGEST_MEAN_DIFFERENCE = 0.1  # Rounding to 8 bits moves single answers far, so only the mean is limited.


@dataclass(frozen=True)
class Verified:
    """The result of the check in TensorFlow Lite Micro.

    Attributes:
        ram: The plan's RAM. The arenas are estimated if that runtime is not installed.
        self_test: The known answers, from that runtime or else from LiteRT.
        runtime_difference: The largest difference between its outputs and LiteRT's, or None if it is not installed.
    """

    ram: Ram
    self_test: SelfTest
    runtime_difference: float | None


class Checks:
    """A plan's answers in LiteRT to some recordings, to the first of them 40 dB lower, and to silence.

    Args:
        plan: What to check.
        recordings: Mono float32 `(samples,)` at the front end's rate. Without any, a made-up sound stands in.
    """

    def __init__(self, plan: Plan, recordings: Sequence[np.ndarray]) -> None:
        self._plan = plan
        samples = plan.front_end.samples_for(plan.rows_for(plan.early_answers + 1))
        loud = list(recordings) or [made_up_sound(samples) / FULL_SCALE]
        # Each sound repeats once a window, so that a window holds all of it wherever it starts.
        periods = [np.resize(sound, plan.window_samples) for sound in (*loud, loud[0] * _QUIET_GAIN, np.zeros(1))]
        sounds = [_as_16_bits(np.resize(period, samples)) for period in periods]
        self._streams = [plan.front_end.features(sound) for sound in (*sounds, self_test_sound(plan))]
        simulation = Simulation(plan)
        self._answers = [simulation.answers(features)[-1] for features in self._streams]

    def differences_from_windows(self, graph: tflite.Graph) -> np.ndarray:
        """Return for each sound how far the plan's probabilities lie from those of the windowed model."""
        network = plain_graph(graph)
        interpreter = tflite.Interpreter(tflite.serialize(network))
        frames = network.inputs[0].shape[2]
        differences = []
        for features, answer in zip(self._streams[:-1], self._answers, strict=False):
            window = features.take(np.arange(-frames, 0), axis=0, mode="wrap").swapaxes(0, 1)
            differences.append(np.abs(answer[0] - interpreter.run([window])[0]).max())
        return np.array(differences)

    def in_makers_runtime(self) -> Verified:
        """Run the same sounds in TensorFlow Lite Micro, if it is installed, and measure its arenas.

        Raises:
            CheckFailed: If it refuses a stage, or its answers differ from LiteRT's by more than rounding explains.
        """
        plan = self._plan
        if not makers_runtime.is_installed():
            return Verified(estimate_ram(plan), SelfTest.of(plan, self._answers[-1]), runtime_difference=None)
        trial = makers_runtime.try_plan(plan, self._streams)
        differences = np.array([_difference(*pair) for pair in zip(trial.answers, self._answers, strict=True)])
        if not is_rounding(differences):
            raise CheckFailed(
                f"its outputs in TensorFlow Lite Micro differ from LiteRT's by {differences.mean():.3g} on average; "
                "train a model of plainer layers"
            )
        return Verified(ram_with(plan, trial.arenas), SelfTest.of(plan, trial.answers[-1]), float(differences.max()))


def is_rounding(differences: np.ndarray) -> bool:
    """Return whether differences, one for each sound, are as small as those that int8 itself causes."""
    return bool(differences.mean() <= _LARGEST_MEAN_DIFFERENCE)


def _difference(outputs: Outputs, wanted: Outputs) -> float:
    """Return the largest difference. That of a familiarity above 1 is relative to it."""
    values, wanted_values = np.concatenate(outputs, axis=None), np.concatenate(wanted, axis=None)
    return float(np.max(np.abs(values - wanted_values) / np.maximum(np.abs(wanted_values), 1)))


def _as_16_bits(sound: np.ndarray) -> np.ndarray:
    return np.rint(sound * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
