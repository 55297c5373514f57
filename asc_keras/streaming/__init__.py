"""Running a convolutional model on a stream, so that each frame is computed once. It needs no TensorFlow.

`convert` cuts a model's graph into stages, pools and a head, and a `Stream` runs them.
"""

from asc_keras.streaming.conversion import convert
from asc_keras.streaming.model import NotStreamable, Pool, Rows, Stage, StreamedModel, Tap
from asc_keras.streaming.preparing import plain_graph
from asc_keras.streaming.stream import Stream

__all__ = ["NotStreamable", "Pool", "Rows", "Stage", "Stream", "StreamedModel", "Tap", "convert", "plain_graph"]
