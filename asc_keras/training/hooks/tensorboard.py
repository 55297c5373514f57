"""Each epoch's figures as TensorBoard events, which TensorFlow writes without the tensorboard package."""

from contextlib import closing
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from asc_keras.common.files import PathLike
from asc_keras.training.checkpoint import KERAS_NAMES

_HISTORY_NAMES = {keras_name: name for name, keras_name in KERAS_NAMES.items()}


class TensorBoardLog(keras.callbacks.Callback):
    """Write each epoch's figures for TensorBoard, under the names and epoch numbers of `history.csv`.

    Args:
        folder: Where the event files go.
    """

    def __init__(self, folder: PathLike) -> None:
        super().__init__()
        self.folder = Path(folder)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        values = [{"tag": _HISTORY_NAMES.get(name, name), "simple_value": value} for name, value in logs.items()]
        summary = tf.compat.v1.Summary(value=values).SerializeToString()
        with closing(tf.summary.create_file_writer(str(self.folder))) as writer, writer.as_default():
            tf.summary.experimental.write_raw_pb(summary, step=epoch + 1)
