"""Writing values as C source."""

import textwrap
from collections.abc import Iterable

import numpy as np

from asc_keras.common.errors import CheckFailed

_LINE_WIDTH = 120
_INDENT = "    "
_BYTES_IN_A_LINE = 16
_ESCAPED = b'"\\?'  # Two question marks would begin a trigraph.
_TYPES = {"int8": "int8_t", "int16": "int16_t", "float32": "float"}
_TYPE_NAMES = {"int8": "ASC_INT8", "int16": "ASC_INT16", "float32": "ASC_FLOAT"}


def c_string(text: str) -> str:
    """Return an ASCII literal that every compiler reads as the UTF-8 bytes of the text."""
    pieces = []
    for byte in text.encode(errors="surrogateescape"):
        if byte in _ESCAPED:
            pieces.append(f"\\{chr(byte)}")
        elif ord(" ") <= byte <= ord("~"):
            pieces.append(chr(byte))
        else:
            pieces.append(f"\\{byte:03o}")  # Unlike a hexadecimal escape, this cannot swallow the next character.
    return '"' + "".join(pieces) + '"'


def c_float(value: float) -> str:
    """Return the shortest literal that gives this float32."""
    if not np.isfinite(value):
        raise CheckFailed(f"the model gives or holds {value}; check that its weights are finite")
    return str(np.float32(value)) + "f"


def c_floats(values: Iterable[float]) -> str:
    """Return the lines of an initialiser."""
    return _wrapped(map(c_float, values))


def c_integers(values: Iterable[int]) -> str:
    """Return the lines of an initialiser."""
    return _wrapped(map(str, values))


def c_bytes(content: bytes) -> str:
    """Return the lines of an initialiser."""
    lines = []
    for start in range(0, len(content), _BYTES_IN_A_LINE):
        line = content[start : start + _BYTES_IN_A_LINE]
        lines.append(_INDENT + " ".join(f"0x{byte:02x}," for byte in line))
    return "\n".join(lines)


def c_type(dtype: np.dtype) -> str:
    """Return the C type that holds such values."""
    return _TYPES[dtype.name]


def c_type_name(dtype: np.dtype) -> str:
    """Return the member of `asc_type` that stands for such values."""
    return _TYPE_NAMES[dtype.name]


def _wrapped(literals: Iterable[str]) -> str:
    text = " ".join(f"{literal}," for literal in literals)
    return textwrap.fill(text, _LINE_WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT, break_on_hyphens=False)


FILTERS = (c_string, c_float, c_floats, c_integers, c_bytes, c_type, c_type_name)
"""The functions that the templates may use, under their own names."""
