"""Saying how long training will take."""

import time
from typing import Any

import keras

from asc_keras.common.messages import logger

_STEPS_TO_SKIP = 10  # The first ones trace the graph, and take batches that were made ahead.
_SECONDS_TO_MEASURE = 2.0


class TimeAnnouncement(keras.callbacks.Callback):
    """Log the work at the start, and the time that remains once a few steps have been timed."""

    def on_train_begin(self, logs: Any = None) -> None:
        epochs, steps = self.params["epochs"], self.params["steps"]
        self._steps_to_run = epochs * steps - self.params["initial_step"]
        self._steps_done = 0
        self._started = 0.0
        self._has_spoken = False
        if self._steps_to_run:
            logger.info(f"training for {epochs:,} epochs of {steps:,} steps; training.epochs sets another number")

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._steps_done += 1
        timed_steps = self._steps_done - min(_STEPS_TO_SKIP, max(self._steps_to_run // 4, 1))
        if timed_steps <= 0:
            self._started = time.perf_counter()
            return
        seconds = time.perf_counter() - self._started
        is_due = seconds >= _SECONDS_TO_MEASURE or 2 * self._steps_done >= self._steps_to_run
        if is_due and not self._has_spoken:
            self._has_spoken = True
            remaining = seconds / timed_steps * (self._steps_to_run - self._steps_done)
            logger.info(f"training will take about {_in_words(remaining)} more")


def _in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
