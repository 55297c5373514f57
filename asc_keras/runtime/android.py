"""Timing a file on an Android phone, with TFLite's `benchmark_model` program."""

import re
import shutil
import subprocess
from pathlib import Path

from asc_keras.common.errors import CheckFailed, InputError

# Fixed names on the phone, so that none of the user's text reaches its shell.
_PROGRAM, _MODEL = "/data/local/tmp/benchmark_model", "/data/local/tmp/asc_keras.tflite"
_NUMBER = r"([\d.]+(?:e[-+]?\d+)?)"
_SUMMARY = re.compile(
    rf"timings in us: Init: {_NUMBER}, First inference: {_NUMBER}, "
    rf"Warmup \(avg\): {_NUMBER}, Inference \(avg\): {_NUMBER}"
)
_TIMEOUT_SECONDS = 300


def commands(model: Path, program: Path) -> list[list[str]]:
    return [
        ["adb", "push", str(program.absolute()), _PROGRAM],
        ["adb", "shell", "chmod", "+x", _PROGRAM],
        ["adb", "push", str(model.absolute()), _MODEL],
        ["adb", "shell", _PROGRAM, f"--graph={_MODEL}", "--num_threads=1"],
    ]


def time_on_phone(model: Path, program: Path) -> dict[str, float]:
    """Run `commands` against the connected phone, and give its times in milliseconds."""
    if not program.is_file():
        raise InputError(f"{program}: does not exist; give the benchmark_model program built for the phone")
    if not shutil.which("adb"):
        raise InputError("adb is not on the PATH; install Android's platform tools")
    for command in commands(model, program):
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            raise CheckFailed(f"adb {command[1]} gave no answer; check the phone with `adb devices`") from None
        printed = (done.stdout + done.stderr).strip()
        last_line = printed.rpartition("\n")[2]
        if done.returncode:
            raise CheckFailed(f"adb {command[1]} failed ({last_line}); check the phone with `adb devices`")
    if not (summary := _SUMMARY.search(printed)):
        raise CheckFailed(f"benchmark_model printed no timings ({last_line}); use a build for this phone")
    names = ("init_ms", "first_ms", "warmup_ms", "mean_ms")
    return {name: float(number) / 1000 for name, number in zip(names, summary.groups(), strict=True)}
