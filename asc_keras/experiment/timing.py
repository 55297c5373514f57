"""Timing whatever `asc-keras benchmark` is given."""

import shlex
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from asc_keras.common.files import PathLike
from asc_keras.experiment.exporting import export_model
from asc_keras.experiment.run_folder import RunFolder
from asc_keras.runtime import android
from asc_keras.runtime.timing import time_file


def benchmark(model: PathLike, *, adb: PathLike | None = None) -> dict[str, Any]:
    """The fields of `runtime.timing.Timing`, and the commands that time the file on an Android phone.

    Args:
        model: A `.keras` file is timed as its float16 export.
        adb: The `benchmark_model` program for the phone. With it, the commands are run too.
    """
    path = shown = RunFolder(model).tflite_model if Path(model).is_dir() else Path(model)
    with tempfile.TemporaryDirectory() as scratch:
        if path.suffix == ".keras":
            path, shown = export_model(model, Path(scratch, "model.tflite")).path, Path("EXPORTED.tflite")
        commands = android.commands(shown, Path(adb or "benchmark_model"))
        on_phone = android.time_on_phone(path, Path(adb)) if adb else None
        return {**asdict(time_file(path)), "android_commands": list(map(shlex.join, commands)), "android": on_phone}
