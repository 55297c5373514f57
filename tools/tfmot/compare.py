"""Compare our pruning schedule, masks and fake quantisation with tensorflow-model-optimization's.

python3.11 -m venv tfmot && tfmot/bin/pip install -r tools/tfmot/requirements.txt
python tools/tfmot/compare.py tfmot/bin/python
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np

from asc_keras.training import MagnitudePruning
from asc_keras.training.hooks.quantization import rounded_activations, rounded_kernel

SPARSITY, BEGIN, END, EVERY, STEPS = 0.89, 10, 50, 5, 60


def main(python: str) -> None:
    keras.utils.set_random_seed(0)
    x, y = (np.random.default_rng(0).standard_normal(shape, np.float32) for shape in [(4, 9, 9, 5), (4, 3)])
    layers = [keras.layers.Conv2D(8, 3), keras.layers.DepthwiseConv2D(3), keras.layers.Flatten(), keras.layers.Dense(3)]
    model = keras.Sequential([keras.Input(x.shape[1:]), *layers])
    weights = {f"weight{number}": weight for number, weight in enumerate(model.get_weights())}
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "given.npz"), Path(folder, "found.npz")
        np.savez(given, x=x, y=y, sparsity=SPARSITY, steps=[BEGIN, END, EVERY, STEPS], **weights)
        subprocess.run([python, Path(__file__).with_name("reference.py"), given, found], check=True)
        theirs = dict(np.load(found))
    pruning = MagnitudePruning(SPARSITY, begin_step=BEGIN, end_step=END, every_steps=EVERY)
    model.compile(keras.optimizers.SGD(0.0), "mse")
    model.fit(x, y, epochs=STEPS, verbose=0, callbacks=[pruning])
    ours = {
        "schedule": [pruning.sparsity_at(step) for step in range(STEPS)],
        **dict(zip(weights, model.get_weights(), strict=True)),
        "kernel": rounded_kernel(weights["weight0"]),
        "activations": rounded_activations(x, [x.min(), x.max()]),
    }
    differences = {name: np.abs(np.asarray(values) - theirs[name]).max() for name, values in ours.items()}
    for name, difference in differences.items():
        print(f"{name:12} differs by at most {difference:.1g}")
    sys.exit(int(max(differences.values()) > 1e-6))


if __name__ == "__main__":
    main(sys.argv[1])
