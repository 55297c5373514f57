"""Checking a plan on real, quiet and silent sound, against the windowed model and in TensorFlow Lite Micro."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ai_edge_litert import interpreter as litert

from asc_keras import tflite
from asc_keras.common.errors import CheckFailed
from asc_keras.deploy.micro import makers_runtime
from asc_keras.deploy.micro.front_end import FULL_SCALE
from asc_keras.deploy.micro.memory import Ram, estimate_ram, ram_with
from asc_keras.deploy.micro.plan import Plan, Stage
from asc_keras.deploy.micro.self_test import SelfTest, self_test_sound
from asc_keras.deploy.micro.simulation import Outputs, RunStage, Simulation
from asc_keras.streaming import plain_graph

_RECORDINGS_IN_PLAIN_KERNELS = 2  # They are slow.
_QUIET_GAIN = 0.01
_LARGEST_MEAN_DIFFERENCE = 0.02


@dataclass(frozen=True)
class Verified:
    """The result of `verify`.

    Attributes:
        ram: The plan's RAM. The arenas are estimated if TensorFlow Lite Micro is not installed.
        self_test: The known answers, from that runtime or else from LiteRT.
        runtime_difference: The largest difference between its outputs and LiteRT's, or None if it is not installed.
    """

    ram: Ram
    self_test: SelfTest
    runtime_difference: float | None


def verify(plan: Plan, recordings: Sequence[np.ndarray]) -> Verified:
    """Run a plan in LiteRT, and in TensorFlow Lite Micro if that is installed, where its arenas are also measured.

    Args:
        plan: What to check.
        recordings: One or more sounds, each mono float32 `(samples,)`. A copy 40 dB lower and silence are added.

    Raises:
        CheckFailed: If an answer is not finite, TensorFlow Lite Micro refuses a stage, or the two runtimes disagree.
    """
    sounds = [*recordings[:_RECORDINGS_IN_PLAIN_KERNELS], recordings[0] * _QUIET_GAIN, np.zeros(1)]
    streams = [_features_of_window(plan, sound) for sound in sounds]
    streams.append(plan.front_end.features(self_test_sound(plan)))
    simulation = Simulation(plan, [_in_plain_kernels(stage) for stage in plan.stages])
    answers = [simulation.answers(features)[-1] for features in streams]
    if not all(np.isfinite(output).all() for outputs in answers for output in outputs):
        raise CheckFailed("an answer to real, quiet or silent sound is not finite; check the model's weights")
    if not makers_runtime.is_installed():
        return Verified(estimate_ram(plan), SelfTest.of(plan, answers[-1]), runtime_difference=None)

    trial = makers_runtime.try_plan(plan, streams)
    differences = np.array([_difference(*pair) for pair in zip(trial.answers, answers, strict=True)])
    if not differences.mean() <= _LARGEST_MEAN_DIFFERENCE:  # This is true for NaN too.
        raise CheckFailed(
            f"its outputs in TensorFlow Lite Micro differ from LiteRT's by {differences.mean():.3g} on average; "
            "train a model of plainer layers"
        )
    return Verified(ram_with(plan, trial.arenas), SelfTest.of(plan, trial.answers[-1]), float(differences.max()))


def difference_from_windows(plan: Plan, graph: tflite.Graph, recordings: Sequence[np.ndarray]) -> float:
    """Return the largest difference between a probability of the plan and the model's, as a mean over recordings."""
    network = plain_graph(graph)
    windowed = tflite.Interpreter(tflite.serialize(network))
    last_frames = np.arange(-network.inputs[0].shape[2], 0)
    simulation = Simulation(plan)
    differences = []
    for sound in recordings:
        features = _features_of_window(plan, sound)
        probabilities = simulation.answers(features)[-1][0]
        window = features.take(last_frames, axis=0, mode="wrap").swapaxes(0, 1)
        differences.append(np.abs(probabilities - windowed(window)).max())
    return float(np.mean(differences))


def _features_of_window(plan: Plan, sound: np.ndarray) -> np.ndarray:
    """Return the features up to the first answer with a full window, for the sound in 16 bits.

    The sound repeats once a window, so that a window holds the same of it wherever that starts.
    """
    period = np.rint(np.resize(sound, plan.window_samples) * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1)
    samples = plan.front_end.samples_for(plan.rows_for(plan.early_answers + 1))
    return plan.front_end.features(np.resize(period.astype(np.int16), samples))


def _in_plain_kernels(stage: Stage) -> RunStage:
    """Load a stage with LiteRT's reference kernels, which round as a microcontroller's do. XNNPACK's do not."""
    interpreter = litert.Interpreter(
        model_content=stage.content, experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    input_indices = [details["index"] for details in interpreter.get_input_details()]
    output_indices = [details["index"] for details in interpreter.get_output_details()]

    def run(inputs: Sequence[np.ndarray]) -> Outputs:
        for index, values in zip(input_indices, inputs, strict=True):
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in output_indices]

    return run


def _difference(outputs: Outputs, wanted: Outputs) -> float:
    """Return the largest difference. That of a familiarity above 1 is relative to it."""
    values, wanted_values = np.concatenate(outputs, axis=None), np.concatenate(wanted, axis=None)
    return float(np.max(np.abs(values - wanted_values) / np.maximum(np.abs(wanted_values), 1)))
