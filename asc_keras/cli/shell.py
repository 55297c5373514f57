"""Quoting words so that the user's shell passes them on whole."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from asc_keras.common.text import printable

Shell = Literal["posix", "cmd", "powershell"]

_MOST_WORDS_IN_PATH = 12
_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:-]+", re.ASCII)
_POWERSHELL_QUOTES = re.compile("['\u2018-\u201b]")  # It takes curly quotes for straight ones.


def users_shell() -> Shell:
    """Return the kind of shell that started this program, going by the variables that each one sets."""
    if os.name != "nt" or "MSYSTEM" in os.environ:  # The second is Git Bash.
        return "posix"
    return "cmd" if "PROMPT" in os.environ else "powershell"


def command_line(arguments: Sequence[str | Path], shell: Shell | None = None) -> str:
    """Return the `asc-keras` command with these arguments, for the user's shell unless another is named."""
    shell = shell or users_shell()
    program = ["asc-keras"] if shutil.which("asc-keras") else [sys.executable, "-m", "asc_keras"]
    texts = [_path_text(word) if isinstance(word, Path) else word for word in arguments]
    line = " ".join(quote(word, shell) for word in [*program, *texts])
    if shell == "powershell" and line.startswith("'"):  # Without the sign, it would only show the text.
        return f"& {line}"
    return line


def quote(word: str, shell: Shell) -> str:
    """Return one argument in the form in which the shell passes it on unchanged."""
    if shell == "posix":
        return _quote_for_posix(word)
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if shell == "powershell":
        return "'" + _POWERSHELL_QUOTES.sub(r"\g<0>\g<0>", word) + "'"
    # cmd expands %NAME% even within quotes, and a backslash before a quote would escape it.
    pieces = [re.sub(r"\\+$", r"\g<0>\g<0>", piece) for piece in word.split("%")]
    return "^%".join(f'"{piece}"' for piece in pieces)


def advice_on_quotes(words: Sequence[str]) -> str | None:
    """Say how to write a path that the shell has split at its spaces, if the words hold one."""
    for first in range(len(words)):
        if os.path.exists(words[first]):  # noqa: PTH110  Unlike Path.exists, it takes a name of any length.
            continue
        for last in range(first + 1, min(first + _MOST_WORDS_IN_PATH, len(words))):
            path = " ".join(words[first : last + 1])
            if os.path.exists(path):  # noqa: PTH110
                return f"{path}: has a space in its name; put it in quotes, as {quote(path, users_shell())}"
    return None


def _quote_for_posix(word: str) -> str:
    if printable(word) == word:
        return shlex.quote(word)
    # A control code must not reach the terminal, so the shell is given its bytes.
    escaped = re.sub(rb"[^\w ./-]", lambda match: b"\\%03o" % ord(match[0]), os.fsencode(word)).decode()
    return f"$'{escaped}'"


def _path_text(path: Path) -> str:
    """Return a path from the working folder if it lies in there, and so that it is not taken for a flag."""
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    text = str(path)
    if text.startswith(("-", "=", "~")):  # zsh expands a leading `=`.
        return f".{os.sep}{text}"
    return text
