"""`list` and `init`: the bundled experiments."""

from argparse import Namespace

import asc_keras
from asc_keras.cli.arguments import EXPERIMENT_HELP
from asc_keras.cli.command import Argument, Result, command
from asc_keras.common.text import table


@command("list", "show the bundled experiments")
def list_experiments(arguments: Namespace) -> Result:
    config = asc_keras.config
    rows = [(name, config.load_experiment(name).description) for name in config.bundled()]
    data = [{"name": name, "description": description} for name, description in rows]
    return Result(data, table(rows, texts=2))


@command(
    "init",
    "copy an experiment to a file, to edit",
    Argument("experiment", help=EXPERIMENT_HELP),
    Argument("file", help="the YAML file to write"),
)
def init(arguments: Namespace) -> Result:
    asc_keras.config.copy_experiment(arguments.experiment, arguments.file)
    return Result({"file": arguments.file}, [f"wrote {arguments.file}"])
