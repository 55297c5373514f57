"""The commands and their arguments."""

import argparse
from typing import NoReturn

from asc_keras import __version__

_EXPERIMENT = "a bundled experiment's name, or a YAML file"
_MODEL = "a run folder, a .keras file or a .tflite file"
_DATA = "a TAU folder, a folder with a subfolder for each class, or a list file"
_PRECISIONS = ["float16", "int8", "float32"]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see --help\n")


def fold(text: str) -> int | str:
    return text if text == "all" else int(text)


def shard(text: str) -> tuple[int, int]:
    index, count = map(int, text.split("/"))
    return index, count


def parser() -> argparse.ArgumentParser:
    root = _Parser(prog="asc-keras", description="Train small acoustic scene classifiers, and ship them.")
    root.add_argument("--version", action="version", version=__version__)
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        shared = added.add_argument_group("options of every command")
        shared.add_argument("--json", action="store_true", help="print the result as JSON alone")
        shared.add_argument("--plugin", action="append", default=[], metavar="FILE.py", help="load parts of your own")
        return added

    command("list", "show the bundled experiments")

    init = command("init", "copy an experiment to a file, to edit")
    init.add_argument("experiment", help=_EXPERIMENT)
    init.add_argument("file", help="the YAML file to write")

    run = command("run", "extract features, train, export and score; given again, resume; given several, compare them")
    _add_experiment(run, several=True)
    run.add_argument("--out", metavar="RUN", help="the run folder (default: runs/EXPERIMENT)")
    run.add_argument("--fold", type=fold, metavar="K|all", help="test on this fold, or on each in turn")
    run.add_argument("--seeds", type=int, default=1, metavar="N", help="repeat with this many seeds")
    run.add_argument("--final", action="store_true", help="train on every labelled clip, and write no scores")

    features = command("features", "extract features ahead of a run")
    _add_experiment(features)
    features.add_argument("--shard", type=shard, default=(1, 1), metavar="I/N", help="take the I-th of N shares")

    cache = command("cache", "show how much disk the stored features take")
    cache.add_argument("--clear", action="store_true", help="delete them")

    inspect = command("inspect", "count files and minutes by class and side, and look for give-aways")
    _add_experiment(inspect)
    inspect.add_argument("--fold", type=int, metavar="K", help="with this fold as the test set")

    evaluate = command("evaluate", "score a model on labelled clips")
    evaluate.add_argument("model", help=_MODEL)
    evaluate.add_argument("--data", metavar="PATH", help=f"{_DATA} (default: the run's own test clips)")
    evaluate.add_argument("--fold", type=int, metavar="K", help="score this fold")
    evaluate.add_argument("--include-training", action="store_true", help="score clips that trained the model too")

    size = command("size", "count values, bytes and MACs; exit with 1 if over budget")
    size.add_argument("model", help=f"{_MODEL}, or a model's name")
    size.add_argument("--rules", help="a year's, such as dcase2024 (default: dcase2021, unless limits are given)")
    size.add_argument("--max-bytes", type=int, metavar="N", help="a limit of your own")
    size.add_argument("--max-macs", type=int, metavar="N", help="a limit of your own")
    size.add_argument("--precision", choices=_PRECISIONS, help="of a Keras model (default: float16)")
    _add_seconds(size)

    export = command("export", "write a checked .tflite file")
    export.add_argument("model", help="a run folder or a .keras file")
    export.add_argument("--out", required=True, metavar="FILE", help="the file to write")
    export.add_argument("--precision", choices=_PRECISIONS, help="(default: the run's, or float16)")
    export.add_argument(
        "--input", choices=["features", "waveform"], default="features", help="what it takes (default: %(default)s)"
    )
    export.add_argument("--data", metavar="PATH", help="clips to calibrate and check it on (default: the run's own)")
    _add_seconds(export)

    predict = command("predict", "label recordings")
    predict.add_argument("model", help=_MODEL)
    predict.add_argument("audio", nargs="+", help="files, or folders to search")
    predict.add_argument("--window", type=float, metavar="SECONDS", help="give a timeline, in windows this long")
    predict.add_argument("--hop", type=float, metavar="SECONDS", help="from window to window (default: a window)")
    predict.add_argument("--plot", metavar="FILE", help="also draw the timeline, as .png, .svg or .pdf")
    predict.add_argument("--min-confidence", type=float, default=0.0, metavar="P", help="below this, say not sure")

    benchmark = command("benchmark", "time a model here, or on an Android phone")
    benchmark.add_argument("model", help=_MODEL)
    benchmark.add_argument("--adb", metavar="PROGRAM", help="run this benchmark_model program on the connected phone")

    score = command("score", "score any system's output file against a list")
    score.add_argument("output", help="a challenge output file, a run's predictions.csv, or a .npy array")
    score.add_argument("--reference", required=True, metavar="LIST", help="the labelled list, or a TAU folder")

    submit = command("submit", "predict an evaluation set and write a DCASE submission")
    submit.add_argument("run", help="a run folder")
    submit.add_argument("--data", required=True, metavar="PATH", help="the evaluation set")
    submit.add_argument("--out", required=True, metavar="FOLDER", help="where to write task1/LABEL/")
    submit.add_argument("--year", type=int, help="(default: the run's budget's)")
    submit.add_argument("--author", action="append", default=[], help='"Lastname, Firstname, email, Institute"')
    submit.add_argument("--label", help="such as Lastname_Institute_task1a_1 (default: from the first author)")
    submit.add_argument("--results", metavar="RUN", help="the run whose scores to report, if RUN was --final")

    compare = command("compare", "put runs side by side")
    compare.add_argument("runs", nargs="+", metavar="RUN")
    compare.add_argument("--plot", metavar="FILE", help="also draw accuracy against bytes and MACs")

    download = command("download", "fetch and verify a data set or pretrained weights")
    download.add_argument("name", help="tau2020, tau2020_3class, tau2022, esc10, esc50, openl3_mel256_env, ...")
    download.add_argument("--out", metavar="FOLDER", help="where to (default: ./NAME; for weights, the cache)")
    download.add_argument("--mirror", metavar="URL", help="another address of a folder with the same files")
    return root


def _add_experiment(command: argparse.ArgumentParser, *, several: bool = False) -> None:
    command.add_argument(
        "experiment",
        nargs="*" if several else "?",
        help=f"{_EXPERIMENT} (default: small_data, or without --data, demo)",
    )
    command.add_argument("--data", metavar="PATH", help=_DATA)
    command.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting: training.epochs=62"
    )


def _add_seconds(command: argparse.ArgumentParser) -> None:
    command.add_argument("--seconds", type=float, metavar="S", help="the input's length (default: the run's, or 10)")
