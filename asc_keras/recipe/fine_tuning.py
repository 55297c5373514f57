"""Starting from the weights of an earlier run."""

from collections.abc import Callable

import keras
import numpy as np

from asc_keras.artifacts import SavedModel
from asc_keras.common.errors import InputError
from asc_keras.runs import Run
from asc_keras.runtime import ModelCard
from asc_keras.training.calibration.outputs import trained_weights


def starting_from(run: Run, build: Callable[[int], keras.Model], card: ModelCard) -> Callable[[], keras.Model]:
    """Return a function that builds the model and loads the run's weights.

    A class that the run knew keeps its weights, and a new one starts afresh.

    Args:
        build: Makes the untrained model for a number of classes.
        card: Has the new run's labels and front end.
    """
    earlier = SavedModel.open(run)
    earlier_card = earlier.keras_card
    assert earlier_card is not None
    remedy = f"run {run.experiment}, or a YAML that extends it"
    features = card.front_end.portable().spec()
    for key, value in earlier_card.front_end.portable().spec().items():
        if features.get(key) != value:
            raise InputError(f"training.start_from: {run.path} has another features.{key}; {remedy}")

    earlier_labels = earlier_card.labels
    earlier_weights = trained_weights(earlier.keras_model)
    shapes = _weight_shapes(build(len(earlier_labels)))
    earlier_weights = _with_new_head_inputs(earlier_weights, shapes)
    if shapes != [weight.shape for weight in earlier_weights]:
        raise InputError(f"training.start_from: {run.path} has another model; {remedy}")

    # An axis runs over the classes if it grows when one more class is asked for.
    shapes_with_one_more = _weight_shapes(build(len(earlier_labels) + 1))
    shared_labels = [label for label in card.labels if label in earlier_labels]
    rows = [card.labels.index(label) for label in shared_labels]
    earlier_rows = [earlier_labels.index(label) for label in shared_labels]

    def build_trained() -> keras.Model:
        model = build(len(card.labels))
        weights = model.get_weights()
        for weight, trained, grown_shape in zip(weights, earlier_weights, shapes_with_one_more, strict=True):
            class_axes = [axis for axis, size in enumerate(grown_shape) if size != trained.shape[axis]]
            if not class_axes or card.labels == earlier_labels:
                weight[...] = trained
            elif len(class_axes) == 1 and trained.shape[class_axes[0]] == len(earlier_labels):
                np.moveaxis(weight, class_axes[0], 0)[rows] = np.moveaxis(trained, class_axes[0], 0)[earlier_rows]
        model.set_weights(weights)
        return model

    return build_trained


def _with_new_head_inputs(weights: list[np.ndarray], shapes: list[tuple[int, ...]]) -> list[np.ndarray]:
    """A dense head may have gained inputs at its end, as with `model.statistics`. Zeros keep its answers the same."""
    if len(weights) != len(shapes) or len(weights) < 2:
        return weights
    *body, kernel, bias = weights
    if kernel.ndim != 2 or len(shapes[-2]) != 2 or len(kernel) >= shapes[-2][0]:
        return weights
    return [*body, np.pad(kernel, ((0, shapes[-2][0] - len(kernel)), (0, 0))), bias]


def _weight_shapes(model: keras.Model) -> list[tuple[int, ...]]:
    return [tuple(weight.shape) for weight in model.weights]
