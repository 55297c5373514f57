"""Putting the front end inside an exported file, ahead of the model."""

from typing import Any

import keras
import tensorflow as tf

from asc_keras.export.conversion import RUNTIME_VERSION, convert, latest
from asc_keras.features import FrontEnd
from asc_keras.tflite import Graph
from asc_keras.tflite.graph import FRONT_END_OPERATORS


def put_in_front(model: Graph, front_end: FrontEnd, samples: int) -> None:
    """Change the graph so that it takes `(1, samples)` of audio in place of features."""
    front_end.check_fits_in_file()

    def features(audio: Any) -> Any:
        frames = front_end.extract_in_graph(audio[0])
        return front_end.finish(frames, keras.ops)[None]

    function = tf.function(features, autograph=False)
    front = convert(function.get_concrete_function(tf.TensorSpec((1, samples))))
    front.operators[-1].outputs = model.inputs
    model.inputs = front.inputs
    model.operators = [*front.operators, *model.operators]
    model.metadata[FRONT_END_OPERATORS] = str(len(front.operators)).encode()
    model.metadata[RUNTIME_VERSION] = latest(model.metadata[RUNTIME_VERSION], front.metadata[RUNTIME_VERSION])
