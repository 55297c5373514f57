"""Synthetic audio, and other things that several test files need."""

import os
import subprocess
import sys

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
