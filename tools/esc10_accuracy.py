"""Train an experiment on ESC-10's official folds, and score the Keras model and its float16 and int8 files.

python tools/esc10_accuracy.py ESC10_FOLDER OUT_FOLDER --batch-size 16
"""

import argparse
from pathlib import Path

import numpy as np

import asc_keras


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--experiment", default="trident_a")
    parser.add_argument("--epochs", type=int, default=62)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--folds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    arguments = parser.parse_args()
    overrides = {"training.epochs": arguments.epochs, "training.batch_size": arguments.batch_size}
    rows = []
    for fold in arguments.folds:
        out = arguments.out / f"fold-{fold}"
        run = asc_keras.run(arguments.experiment, data=arguments.data, fold=fold, out=out, overrides=overrides)
        int8 = asc_keras.experiment.export_model(run, out / "int8.tflite", precision="int8")
        files = (run.keras_model, run.tflite_model, int8.path)
        rows.append([asc_keras.evaluate(file, arguments.data, fold=fold)["accuracy"] for file in files])
        print("fold {}: Keras {:.2%}, float16 {:.2%}, int8 {:.2%}".format(fold, *rows[-1]), flush=True)
    print("mean:   Keras {:.2%}, float16 {:.2%}, int8 {:.2%}".format(*np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
