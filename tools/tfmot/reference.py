"""What tensorflow-model-optimization makes of the arrays in an .npz file. `compare.py` runs this in its environment."""

import sys

import numpy as np
import tensorflow as tf
import tensorflow_model_optimization as tfmot
from tensorflow_model_optimization.python.core.keras.compat import keras

given = dict(np.load(sys.argv[1]))
sparsity, (begin, end, every, steps) = float(given["sparsity"]), given["steps"].tolist()
schedule = tfmot.sparsity.keras.PolynomialDecay(0.0, sparsity, begin, end, frequency=every)
found = {"schedule": [float(schedule(tf.constant(step, tf.int64))[1]) for step in range(steps)]}

# With no learning, the masks depend on the schedule and the magnitudes alone.
layers = [keras.layers.Conv2D(8, 3), keras.layers.DepthwiseConv2D(3), keras.layers.Flatten(), keras.layers.Dense(3)]
model = keras.Sequential([keras.Input(given["x"].shape[1:]), *layers])
model.set_weights([given[f"weight{number}"] for number in range(6)])
pruned = tfmot.sparsity.keras.prune_low_magnitude(model, schedule)
pruned.compile(keras.optimizers.SGD(0.0), "mse")
pruned.fit(given["x"], given["y"], epochs=steps, verbose=0, callbacks=[tfmot.sparsity.keras.UpdatePruningStep()])
for number, weight in enumerate(tfmot.sparsity.keras.strip_pruning(pruned).get_weights()):
    found[f"weight{number}"] = weight

quantizers, owner = tfmot.quantization.keras.quantizers, keras.layers.Layer()
for name, values, quantizer in [
    ("kernel", given["weight0"], quantizers.LastValueQuantizer(8, per_axis=True, symmetric=True, narrow_range=True)),
    ("activations", given["x"], quantizers.AllValuesQuantizer(8, per_axis=False, symmetric=False, narrow_range=False)),
]:
    found[name] = quantizer(tf.constant(values), True, quantizer.build(tf.TensorShape(values.shape), name, owner))
np.savez(sys.argv[2], **found)
