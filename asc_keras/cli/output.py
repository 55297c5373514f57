"""Printing a command's result to stdout, and its errors to stderr."""

import errno
import json
import sys
from collections.abc import Generator, Iterator
from typing import Any, TextIO

from asc_keras.cli.command import Result
from asc_keras.common.text import printable

_READER_HAS_GONE = (errno.EPIPE, errno.EINVAL)  # Windows gives the second for a closed pipe.


def print_result(result: Result, stream: TextIO | None, *, as_json: bool) -> None:
    """Print a result as it is made, and stop quietly once a reader such as `head` has seen enough.

    Characters that the stream's encoding lacks are written as escapes. JSON is plain ASCII.
    """
    is_saved = result.is_file and stream is not None and hasattr(stream, "buffer") and not stream.isatty()
    pieces = _json_pieces(result.data) if as_json else _text_pieces(result, is_saved)
    encoding = getattr(stream, "encoding", None) or "utf-8"
    for piece in pieces:
        try:
            if is_saved and stream is not None:
                stream.buffer.write(piece.encode("utf-8", "backslashreplace"))
                stream.flush()
            else:
                print(piece.encode(encoding, "backslashreplace").decode(encoding), end="", file=stream, flush=True)
        except OSError as error:
            if error.errno not in _READER_HAS_GONE:
                raise
            if not result.must_finish:
                _abandon(result)
                return


def print_error(problem: object) -> None:
    """Print each line of an error's message under the command's name."""
    for line in str(problem).split("\n"):
        print(f"asc-keras: {printable(line)}", file=sys.stderr)


def _abandon(result: Result) -> None:
    """End the work that is under way. A resampler that is still open when Python exits is reported as a leak."""
    for rows in (result.lines, result.data):
        if isinstance(rows, Generator):
            rows.close()


def _text_pieces(result: Result, is_saved: bool) -> Iterator[str]:
    for line in result.lines:
        if is_saved:
            yield f"{line}\n"
        elif result.is_file:
            yield "\t".join(map(printable, line.split("\t"))) + "\n"
        else:
            yield f"{printable(line)}\n"


def _json_pieces(data: Any) -> Iterator[str]:
    if not isinstance(data, Iterator):
        yield json.dumps(data, indent=2, default=str) + "\n"
        return
    yield "["
    separator = "\n"
    for row in data:
        yield f"{separator} {json.dumps(row, default=str)}"
        separator = ",\n"
    yield "\n]\n"
