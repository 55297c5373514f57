"""Timing a file on an Android phone, with TFLite's `benchmark_model` program."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from asc_keras.common.errors import CheckFailed, InputError

# Fixed names on the phone, so that none of the user's text reaches its shell.
_PROGRAM_ON_PHONE = "/data/local/tmp/benchmark_model"
_MODEL_ON_PHONE = "/data/local/tmp/asc_keras.tflite"
_NUMBER = r"([\d.]+(?:e[-+]?\d+)?)"
_SUMMARY = re.compile(
    rf"timings in us: Init: {_NUMBER}, First inference: {_NUMBER}, "
    rf"Warmup \(avg\): {_NUMBER}, Inference \(avg\): {_NUMBER}"
)
_TIMEOUT_SECONDS = 300


def commands(model: Path, program: Path) -> list[list[str]]:
    """Return the arguments of each `adb` call that copies `benchmark_model` and a model to the phone, and runs it."""
    return [
        ["adb", "push", str(program.absolute()), _PROGRAM_ON_PHONE],
        ["adb", "shell", "chmod", "+x", _PROGRAM_ON_PHONE],
        ["adb", "push", str(model.absolute()), _MODEL_ON_PHONE],
        ["adb", "shell", _PROGRAM_ON_PHONE, f"--graph={_MODEL_ON_PHONE}", "--num_threads=1"],
    ]


def commands_as_text(model: Path, program: Path) -> list[str]:
    """Return `commands` as lines that can be pasted into this system's shell."""
    quote = _quote_for_windows if sys.platform == "win32" else shlex.quote
    return [" ".join(map(quote, command)) for command in commands(model, program)]


def time_on_phone(model: Path, program: Path) -> dict[str, float]:
    """Run `commands` against the connected phone, and return its times in milliseconds."""
    if not program.is_file():
        raise InputError(f"{program}: does not exist; give the benchmark_model program built for the phone")
    if not shutil.which("adb"):
        raise InputError("adb is not on the PATH; install Android's platform tools")
    for command in commands(model, program):
        printed = _run(command)
    summary = _SUMMARY.search(printed)
    if not summary:
        raise CheckFailed(f"benchmark_model printed no timings ({_last_line(printed)}); use a build for this phone")
    names = ("init_ms", "first_ms", "warmup_ms", "mean_ms")
    return {name: float(microseconds) / 1000 for name, microseconds in zip(names, summary.groups(), strict=True)}


def _quote_for_windows(word: str) -> str:
    """Quote a word for both cmd.exe and PowerShell, or for PowerShell alone where no quoting suits both."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    if re.search(r"[$`%]", word):  # Between double quotes, one of the two would expand these.
        return "'" + word.replace("'", "''") + "'"
    return f'"{word}"'


def _run(command: list[str]) -> str:
    """Run one `adb` command, and return what it printed."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise CheckFailed(f"adb {command[1]} gave no answer; check the phone with `adb devices`") from None
    printed = (done.stdout + done.stderr).strip()
    if done.returncode:
        raise CheckFailed(f"adb {command[1]} failed ({_last_line(printed)}); check the phone with `adb devices`")
    return printed


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2]
