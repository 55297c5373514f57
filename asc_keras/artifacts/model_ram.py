"""What a model needs to listen on a microcontroller, worked out from its shapes without any sound."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from asc_keras import tflite
from asc_keras.artifacts.saved_model import SavedModel
from asc_keras.common.errors import InputError, error_context
from asc_keras.complexity import Complexity
from asc_keras.deploy.micro import Plan, estimate_ram, plan_for
from asc_keras.deploy.micro.front_end import FrontEndInC
from asc_keras.deploy.micro.operators import check_operators, is_int8
from asc_keras.deploy.micro.planning import check_timing
from asc_keras.export import int8, passes
from asc_keras.runtime import ModelCard
from asc_keras.runtime.card import ENTRY
from asc_keras.streaming import plain_graph

if TYPE_CHECKING:
    import keras


def file_suits_micro(saved: SavedModel, seconds: float | None) -> bool:
    """Return whether the model's own `.tflite` file will do, so that it need not be exported again."""
    if saved.tflite_file is None or not saved.tflite_file.exists() or saved.card is None:
        return False
    content = tflite.read(saved.tflite_file)
    with error_context(saved.path):
        graph = tflite.parse(content)
        if not is_int8(graph):
            return False
        if seconds in (None, saved.card.seconds):
            return True
        return plan_for(graph, saved.card).why_not_streamed is None  # A stream's pools take any length.


def with_ram_of_window(measured: Complexity, saved: SavedModel, seconds: float) -> Complexity:
    """Return the costs with those of another window on a microcontroller, for a model that `file_suits_micro`."""
    assert saved.tflite_file is not None
    assert saved.card is not None
    with error_context(saved.path):
        check_timing(saved.card, seconds, hop=None)
        plan = plan_for(tflite.parse(tflite.read(saved.tflite_file)), saved.card, seconds=seconds)
    note = f"it answers on the last {seconds:g} s, though the model's own input stays {saved.card.seconds:g} s long"
    return _with_costs_of(plan, measured, note)


def with_ram_of_file(measured: Complexity, path: Path) -> Complexity:
    """Return the costs with those of a `.tflite` file on a microcontroller filled in. This needs no TensorFlow."""
    content = tflite.read(path)
    entry = tflite.metadata(content, ENTRY)
    card = None if entry is None else ModelCard.from_bytes(entry)
    return _with_ram(measured, card, lambda: tflite.parse(content))


def with_ram_of_keras_model(measured: Complexity, model: "keras.Model", card: ModelCard | None) -> Complexity:
    """Return the same for a trained Keras model, at the input shape that it was measured for. This converts it."""
    from asc_keras.export.conversion import convert
    from asc_keras.models.tracing import traced

    if card is not None:
        card = replace(card, seconds=measured.seconds or card.seconds)
    return _with_ram(measured, card, lambda: convert(traced(model, measured.input_shape)))


def with_ram_once_trained(
    measured: Complexity, model: "keras.Model", card: ModelCard, *, calibrate: bool
) -> Complexity:
    """Return the same for a model that has just been built. Its weights are changed, so it must not be used again.

    Args:
        measured: Its other costs.
        model: The untrained model.
        card: Its front end and length.
        calibrate: Whether training will add a familiarity to it.
    """
    import keras

    from asc_keras.training import keeping_random_state
    from asc_keras.training.calibration.outputs import ClassMeans, calibrated_outputs, head_of

    rng = np.random.default_rng(0)
    for weight in model.weights:
        if weight.ndim == 1 and "float" in weight.dtype:  # The converter drops a scale of 1 and an offset of 0.
            weight.assign(weight.numpy() + rng.uniform(0.1, 0.3, weight.shape))
    if calibrate:
        head = head_of(model)
        directions = rng.standard_normal(head.kernel.shape, np.float32)
        with keeping_random_state():
            outputs = calibrated_outputs(head.input, head, 1.0, ClassMeans(directions[:, 0], directions))
        model = keras.Model(model.inputs[0], outputs)
    return with_ram_of_keras_model(measured, model, card)


def _with_ram(measured: Complexity, card: ModelCard | None, get_graph: Callable[[], tflite.Graph]) -> Complexity:
    if card is None:
        return replace(measured, ram_note="it has no feature settings")
    try:
        FrontEndInC.of(card.front_end)  # This comes first, since getting the graph may take seconds.
        plan = plan_for(_in_int8(get_graph(), spare_macs=measured.budget.max_macs is not None), card)
    except InputError as error:
        return replace(measured, ram_note=str(error))
    note = None
    if plan.why_not_streamed:
        note = f"it holds a whole window at once, because {plan.why_not_streamed}"
    return _with_costs_of(plan, measured, note)


def _with_costs_of(plan: Plan, measured: Complexity, note: str | None) -> Complexity:
    return replace(
        measured,
        ram_bytes=estimate_ram(plan).total,
        flash_bytes=plan.model_bytes,
        macs_per_second=plan.macs_per_second,
        ram_note=note,
    )


def _in_int8(graph: tflite.Graph, *, spare_macs: bool) -> tflite.Graph:
    """Return a graph with the operators and shapes that an int8 export would have. Its scales are made up."""
    if is_int8(graph):
        return graph
    check_operators(graph)
    graph = plain_graph(graph)
    passes.simplify(graph, for_int8=True, spare_macs=spare_macs)
    activations = [tensor for tensor in graph.tensors() if tensor.values is None and tensor.dtype == np.float32]
    ranges = {tensor: np.outer([-1.0, 1.0], np.ones(tensor.shape[-1:])) for tensor in activations}
    int8.quantize(graph, ranges)
    return graph
