"""`benchmark`: timing a finished model here, or on an Android phone."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from asc_keras.artifacts.saved_model import SavedModel
from asc_keras.common.files import PathLike
from asc_keras.runtime import android
from asc_keras.runtime.timing import time_file


def benchmark(model: PathLike, *, adb: PathLike | None = None) -> dict[str, Any]:
    """Time one input from sound to probabilities, on one thread.

    Args:
        model: A run folder or a model file. A `.keras` file is exported first.
        adb: The `benchmark_model` program for a connected Android phone. With it, the file is timed there too.

    Returns:
        The fields of `runtime.timing.Timing`, with times in milliseconds; `android_commands`, which time the file
        on a phone; and `android`, their result or None.
    """
    saved = SavedModel.open(model)
    with tempfile.TemporaryDirectory() as scratch:
        if saved.tflite_file is not None:
            path = shown_path = saved.tflite_file
        else:
            from asc_keras.artifacts.model_export import export_model

            path = export_model(saved, Path(scratch, "model.tflite")).path
            shown_path = Path("EXPORTED.tflite")
        on_phone = android.time_on_phone(path, Path(adb)) if adb else None
        commands = android.commands_as_text(shown_path, Path(adb or "benchmark_model"))
        return {**asdict(time_file(path)), "android_commands": commands, "android": on_phone}
