"""The `asc-keras` command: arguments in, text out.

Nothing here imports NumPy or anything heavier until a command needs it, so that `--help` is quick.
"""

import argparse
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import NoReturn

import asc_keras
from asc_keras.cli.command import BAD_INPUT, CHECK_FAILED, INTERRUPTED
from asc_keras.cli.commands import COMMANDS
from asc_keras.cli.output import print_error, print_result
from asc_keras.cli.process import prepare_own_process, taking_over_process
from asc_keras.cli.shell import advice_on_quotes
from asc_keras.common.errors import AscKerasError, InputError


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command.

    Args:
        argv: The words after `asc-keras`. If they are given, the process is left as it was found.
            By default they are the process's own, and the process is expected to end afterwards.

    Returns:
        The exit status: 0 if the command is done, 1 if a check failed, 2 for bad input and 130 after Ctrl-C.
    """
    words = sys.argv[1:] if argv is None else argv
    if advice := advice_on_quotes(words[1:]):
        print_error(advice)
        return BAD_INPUT
    arguments = parser().parse_args(words)
    if argv is None:
        prepare_own_process()
    with taking_over_process(quiet=arguments.quiet, verbose=arguments.verbose):
        try:
            return _call(arguments)
        except AscKerasError as error:
            print_error(error)
            return BAD_INPUT if isinstance(error, InputError) else CHECK_FAILED
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            print_error(f"{where}{error.strerror or error}; check the path, its permissions and the free space")
            return BAD_INPUT
        except KeyboardInterrupt:
            print_error("interrupted; the same command goes on from here")
            return INTERRUPTED


def parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command line."""
    root = _Parser(prog="asc-keras", description="Train small acoustic scene classifiers, and ship them.")
    root.add_argument("--version", action="version", version=asc_keras.__version__)
    subparsers = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command in COMMANDS.values():
        description = f"{command.summary[0].upper()}{command.summary[1:]}."
        subparser = subparsers.add_parser(command.name, help=command.summary, description=description)
        for argument in command.arguments:
            subparser.add_argument(argument.name, **argument.options)
        _add_shared_options(subparser)
    return root


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: {message}; see --help\n")


def _add_shared_options(subparser: argparse.ArgumentParser) -> None:
    shared = subparser.add_argument_group("options of every command")
    shared.add_argument("--json", action="store_true", help="print the result as JSON alone")
    shared.add_argument("--plugin", action="append", default=[], metavar="FILE.py", help="load parts of your own")
    loudness = shared.add_mutually_exclusive_group()
    loudness.add_argument("-q", "--quiet", action="store_true", help="show no progress, only warnings and errors")
    loudness.add_argument("-v", "--verbose", action="store_true", help="also show TensorFlow's and LiteRT's messages")


def _call(arguments: argparse.Namespace) -> int:
    results_stream = sys.stdout
    # With --json, whatever a plugin or a callback prints must not land among the JSON.
    with redirect_stdout(sys.stderr if arguments.json else results_stream):
        for path in arguments.plugin:
            asc_keras.config.load_plugin(path)
        result = COMMANDS[arguments.command].call(arguments)
        print_result(result, results_stream, as_json=arguments.json)
    return result.status
