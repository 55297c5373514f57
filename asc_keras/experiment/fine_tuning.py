"""Starting from the weights of an earlier run. This loads TensorFlow."""

from collections.abc import Callable

import keras
import numpy as np

from asc_keras.common.errors import InputError
from asc_keras.experiment.opening import open_keras
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.runtime import ModelCard


def starting_from(run: RunFolder, build: Callable[[int], keras.Model], card: ModelCard) -> Callable[[], keras.Model]:
    """What makes the model with the run's weights. A class that the run knew keeps its own; a new one starts afresh.

    Args:
        build: Makes the model for a number of classes.
    """
    earlier, earlier_card = open_keras(run)
    assert earlier_card is not None
    remedy = f"run {run.experiment}, or a YAML that extends it"
    earlier_features, features = (each.front_end.portable().spec() for each in (earlier_card, card))
    for key, value in earlier_features.items():
        if features.get(key) != value:
            raise InputError(f"training.start_from: {run.path} has another features.{key}; {remedy}")
    learnt, before = earlier.get_weights(), earlier_card.labels
    if [each.shape for each in build(len(before)).get_weights()] != [each.shape for each in learnt]:
        raise InputError(f"training.start_from: {run.path} has another model; {remedy}")
    with_one_more = build(len(before) + 1).get_weights()
    known = [label for label in card.labels if label in before]
    rows, earlier_rows = ([labels.index(each) for each in known] for labels in (card.labels, before))

    def build_trained() -> keras.Model:
        model = build(len(card.labels))
        weights = model.get_weights()
        for fresh, old, wider in zip(weights, learnt, with_one_more, strict=True):
            class_axes = np.flatnonzero(np.array(wider.shape) != old.shape)
            if len(class_axes) == 0 or card.labels == before:
                fresh[...] = old
            elif np.array(wider.shape)[class_axes].tolist() == [len(before) + 1]:
                np.moveaxis(fresh, class_axes[0], 0)[rows] = np.moveaxis(old, class_axes[0], 0)[earlier_rows]
        model.set_weights(weights)
        return model

    return build_trained
