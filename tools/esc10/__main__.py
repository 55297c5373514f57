"""Train on ESC-10's official folds, score the exported files, and print the tables of docs/small-data.md.

    python tools/esc10 DATA_FOLDER OUT results
    python tools/esc10 DATA_FOLDER OUT ablation

DATA_FOLDER holds `esc10` and `micirp`. Finished runs under OUT are used again.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from measuring import Study
from systems import ABLATIONS, SYSTEMS

from asc_keras import evaluation, experiment
from asc_keras.runtime.timing import time_file

SEARCH_FOLDS, OTHER_FOLDS = [1, 2], [3, 4, 5]


def results(study: Study, names: list[str], folds: list[int]) -> Iterator[list[str]]:
    yield ["", "By fold", "Folds 1 to 5", "Folds 3 to 5", "Through MicIRP", "File", "MACs", "Latency", "Minutes a fold"]
    for name in names:
        runs = [study.trained(SYSTEMS, name, fold) for fold in folds]
        clean, coloured = study.answers(runs), study.answers(runs, responses="final")
        timing = time_file(runs[0].tflite_model)
        yield [
            name,
            ", ".join(f"{100 * each.scores['accuracy']:g}" for each in runs),
            _with_interval(clean),
            _with_interval(clean[clean.fold.astype(int).isin(OTHER_FOLDS)]),
            f"{_score(coloured)['accuracy']:.2%}",
            f"{max(each.facts()['file_bytes'] for each in runs):,} B",
            f"{experiment.size(runs[0].tflite_model).macs / 1e6:.0f} M",
            f"{timing.model_ms:.2f} ms",
            f"{max(each.facts().get('wall_seconds', 0) for each in runs) / 60:.1f}",
        ]


def ablation(study: Study, names: list[str], folds: list[int]) -> Iterator[list[str]]:
    yield ["", "Accuracy", "Log loss", "Through MicIRP", "Its log loss"]
    for name in names:
        runs = [study.trained(ABLATIONS, name, fold) for fold in folds]
        scores = [_score(study.answers(runs, responses)) for responses in (None, "search")]
        yield [name, *(text for each in scores for text in (f"{each['accuracy']:.1%}", f"{each['log_loss']:.2f}"))]


def _score(answers: pd.DataFrame) -> evaluation.Scores:
    labels = sorted(set(answers.label))
    return evaluation.score(answers.label, answers[labels].to_numpy(), labels, answers.device, answers.group)


def _with_interval(answers: pd.DataFrame) -> str:
    scores = _score(answers)
    return "{:.2%} ({:.1%} to {:.1%})".format(scores["accuracy"], *scores["interval"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("table", choices=["results", "ablation"])
    parser.add_argument("--only", nargs="+", help="the names of some rows")
    parser.add_argument("--folds", type=int, nargs="+")
    arguments = parser.parse_args()
    table, rows, folds = {
        "results": (results, SYSTEMS, SEARCH_FOLDS + OTHER_FOLDS),
        "ablation": (ablation, ABLATIONS, SEARCH_FOLDS),
    }[arguments.table]
    study = Study(arguments.data.absolute(), arguments.out.absolute())
    for row in table(study, arguments.only or list(rows), arguments.folds or folds):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
