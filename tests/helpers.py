"""Synthetic audio, and other things that several test files need."""

import os
import subprocess
import sys
from itertools import pairwise

import h5py
import numpy as np
import soundfile

PITCHES_HZ = {"=low": 300, "mid, café": 1200, "NA": 4000}

QUICK = """
features: {sample_rate_hz: 16000, fft_samples: 512, hop_samples: 256, bands: 32}
augmentations: {spec_augment: {}}
model: {filters: [16], head_filters: 16}
training: {epochs: 6, batch_size: 8, learning_rate: 0.3}
"""


def tone(hz, seconds=1.0, rate=16000, seed=0):
    time = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(seed).standard_normal(len(time))
    return (0.3 * np.sin(2 * np.pi * hz * time) + 0.01 * noise).astype(np.float32)


def write_wav(path, samples, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def write_tones(folder, per_class=15, first_seed=0):
    for label, hz in PITCHES_HZ.items():
        for seed in range(first_seed, first_seed + per_class):
            write_wav(folder / label / f"{seed}.wav", tone(hz * (1 + seed % 7 / 100), seed=seed))
    return folder


def in_new_process(code, **environment):
    """What the code prints in a fresh interpreter."""
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.strip()


def as_if_trained(model, seed=0):
    """Move the vectors off their first values, zeros and ones, which would hide mistakes."""
    rng = np.random.default_rng(seed)
    for weight in model.weights:
        if len(weight.shape) == 1:
            weight.assign(weight.numpy() + rng.uniform(-0.3, 0.3, weight.shape).astype("float32"))
    return model


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def write_openl3_weights(path, seed=0, with_spectrogram_layer=False):
    """Seeded weights in the official layout, under names that do not sort in the network's order."""
    rng, layers = np.random.default_rng(seed), {"input_1": []}
    if with_spectrogram_layer:
        layers["melspectrogram_1"] = [np.zeros((4, 1, 1, 3))] * 3
    for number, (before, after) in enumerate(pairwise([1, 64, 64, 128, 128, 256, 256, 512, 512]), 7):
        layers[f"batch_normalization_{number}"] = rng.uniform(0.7, 1.3, (4, before)) - [[0], [1], [1], [0]]
        kernel = rng.standard_normal((3, 3, before, after), np.float32) * (2 / 9 / before) ** 0.5
        layers[f"conv2d_{number}"] = [kernel, rng.normal(0, 0.1, after)]
    layers["batch_normalization_7"] = [[1], [0], [-25], [100]]
    with h5py.File(path, "w") as file:
        file.attrs["layer_names"] = np.array(list(layers), "S")
        for name, arrays in layers.items():
            group, names = file.create_group(name), [f"{name}/{'zyxw'[n]}:0" for n in range(len(arrays))]
            group.attrs["weight_names"] = np.array(names, "S")
            for weight_name, array in zip(names, arrays, strict=True):
                group[weight_name] = np.float32(array)
    return path


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
