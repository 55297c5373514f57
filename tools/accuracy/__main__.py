"""Train on the official folds of ESC-10, ESC-50 and TUT 2016, score the exported files, and print the tables of
docs/small-data.md.

    python tools/accuracy DATA OUT accuracy --scenes SCENES/clips.csv
    python tools/accuracy DATA OUT unfamiliar
    python tools/accuracy DATA OUT robustness --tasks esc10

DATA holds `esc10`, `esc50` and `micirp`. The scenes are a list file with the columns filename, label, group and fold.
Finished runs under OUT are used again, so give each experiment and set of changes an OUT of its own.
"""

import argparse
from pathlib import Path

import tables
import yaml
from study import TASKS, Study

TABLES = {"accuracy": tables.accuracy, "unfamiliar": tables.unfamiliar, "robustness": tables.robustness}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--scenes", type=Path, help="the list file of TUT 2016")
    parser.add_argument("--experiment", default="pretrained")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, help="by default, all that there is data for")
    parser.add_argument("--folds", type=int, nargs="+", help="by default, all")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting")
    arguments = parser.parse_args()

    tasks = arguments.tasks or [task for task in TASKS if task != "scenes" or arguments.scenes]
    if "scenes" in tasks and not arguments.scenes:
        parser.error("the task scenes needs --scenes")
    overrides = {key: yaml.safe_load(value) for key, value in (text.split("=", 1) for text in arguments.set)}
    study = Study(arguments.data, arguments.scenes, arguments.out, arguments.experiment, overrides, arguments.folds)
    for row in TABLES[arguments.table](study, tasks):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
