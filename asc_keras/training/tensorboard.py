"""Each epoch's figures as TensorBoard events, which TensorFlow writes without the tensorboard package."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import tensorflow as tf


def log_epoch(folder: Path, row: Mapping[str, float]) -> None:
    values = [{"tag": name, "simple_value": value} for name, value in row.items() if name != "epoch"]
    with closing(tf.summary.create_file_writer(str(folder))) as writer, writer.as_default():
        tf.summary.experimental.write_raw_pb(tf.compat.v1.Summary(value=values).SerializeToString(), int(row["epoch"]))
