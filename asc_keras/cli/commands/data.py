"""`download`, `inspect`, `features` and `cache`: the data before a run."""

from argparse import Namespace
from dataclasses import asdict

import asc_keras
from asc_keras.cli.arguments import DATA, EXPERIMENT, SET, parse_overrides
from asc_keras.cli.command import Argument, Result, command
from asc_keras.common.text import table


@command(
    "download",
    "fetch and verify a data set or pretrained weights",
    Argument("name", help="tau2020, tau2020_3class, tau2022, esc10, esc50, yamnet, openl3_mel256_env, ..."),
    Argument("--out", metavar="FOLDER", help="where to (default: ./NAME; for weights, the cache)"),
    Argument("--mirror", metavar="URL", help="another address of a folder with the same files"),
)
def download(arguments: Namespace) -> Result:
    path = asc_keras.downloads.download(arguments.name, out=arguments.out, mirror=arguments.mirror)
    return Result({"path": path}, [str(path)])


@command(
    "inspect",
    "count clips and minutes by class and side, and look for give-aways",
    EXPERIMENT,
    DATA,
    SET,
    Argument("--fold", type=int, metavar="K", help="with this fold as the test set"),
)
def inspect(arguments: Namespace) -> Result:
    survey = asc_keras.experiment.inspect_data(
        arguments.experiment, data=arguments.data, fold=arguments.fold, overrides=parse_overrides(arguments.set)
    )
    return Result(asdict(survey), survey.lines())


def shard(text: str) -> tuple[int, int]:
    """Read the value of `--shard`. argparse puts this function's name in its message."""
    index, count = text.split("/")
    return int(index), int(count)


@command(
    "features",
    "extract features ahead of a run",
    EXPERIMENT,
    DATA,
    SET,
    Argument("--shard", type=shard, default=(1, 1), metavar="I/N", help="take the I-th of N shares"),
)
def features(arguments: Namespace) -> Result:
    stored = asc_keras.experiment.extract_features(
        arguments.experiment, data=arguments.data, shard=arguments.shard, overrides=parse_overrides(arguments.set)
    )
    line = "{clips:,} clips, of which {extracted:,} newly extracted, take {bytes:,} B in {folder}".format_map(stored)
    return Result(stored, [line])


@command(
    "cache",
    "show how much disk the stored features take",
    Argument("--clear", action="store_true", help="delete them"),
)
def cache(arguments: Namespace) -> Result:
    entries = asc_keras.store.clear_cache() if arguments.clear else asc_keras.store.cache_entries()
    rows = [[str(entry.path), f"{entry.files:,} files", f"{entry.bytes / 1e6:,.1f} MB"] for entry in entries]
    megabytes = sum(entry.bytes for entry in entries) / 1e6
    total = f"{megabytes:,.1f} MB {'deleted' if arguments.clear else 'in all'}"
    return Result([asdict(entry) for entry in entries], [*table(rows), total])
