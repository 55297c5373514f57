"""Time asc-keras beside a plain implementation, and print the tables of docs/speed.md.

    python tools/benchmark PLAIN_PY DATA_FOLDER [--only features training ...]

PLAIN_PY defines `features`, `trident_a` and `stock_float16`. DATA_FOLDER holds `tau_clips`, `tau_lists`, `outputs`
and `esc10`. The rows beside PyTorch appear if it is installed. The parts `passes` and `int8` give figures of
docs/export.md, and `int8` has rows only for the finished runs that `--runs` names.
"""

import argparse
import tempfile
from pathlib import Path

import commands
import deployment
import features
import files
import int8
import passes
import training
from harness import Bench

PARTS = {part.__name__: part.rows for part in (features, training, files, passes, int8, deployment, commands)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("plain", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--matching", default="", help="a pattern for the cases to time, in parts that have many")
    parser.add_argument("--runs", nargs="+", type=Path, default=[], help="run folders for the part `int8`")
    parser.add_argument("--rounds", type=int, default=3, help="how often each side runs; the median counts")
    arguments = parser.parse_args()
    for part in arguments.only:
        print(f"\n| {part.title()} | Plain | asc-keras | Ratio |\n|---|---|---|---|")
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(
                arguments.plain.absolute(),
                arguments.data.absolute(),
                Path(scratch),
                arguments.rounds,
                arguments.matching,
                tuple(run.absolute() for run in arguments.runs),
            )
            for row in PARTS[part](bench):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
