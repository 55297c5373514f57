"""Write the archive that tests/release opens: what one release stores, made from synthetic sound.

    python tools/pin_release.py EMPTY_FOLDER ARCHIVE.zip

Run it with the release to pin installed. The stored runs name EMPTY_FOLDER, so choose one that says nothing about you.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import soundfile

import asc_keras
from asc_keras.cli import main as command

RATE_HZ = 8000
PITCHES_HZ = {"low": 400, "mid, café": 500, "high": 620}
EXPERIMENT = """\
features: {sample_rate_hz: 8000, fft_samples: 256, hop_samples: 128, bands: 24, deltas: false}
augmentations: {gain: {}, spec_augment: {}}
model: {name: compact_cnn, filters: [8, 8]}
training: {epochs: 6, batch_size: 6, learning_rate: 0.02, optimizer: adam, precision: float32}
"""


def write_recordings() -> None:
    """Six noisy half-second tones for each class."""
    rng = np.random.default_rng(0)
    time = np.arange(RATE_HZ // 2) / RATE_HZ
    for label, pitch_hz in PITCHES_HZ.items():
        Path("recordings", label).mkdir(parents=True)
        for number in range(6):
            tone = 0.2 * np.sin(2 * np.pi * pitch_hz * rng.uniform(0.95, 1.05) * time)
            soundfile.write(f"recordings/{label}/{number}.wav", tone + rng.normal(0, 0.03, len(time)), RATE_HZ)


def write_interrupted_run() -> None:
    """Press Ctrl-C, as it were, while the fourth epoch's checkpoint is being saved."""
    save, saved = np.savez, []

    def save_three(path: Path, *arrays: np.ndarray) -> None:
        if len(saved) == 3:
            raise KeyboardInterrupt
        saved.append(save(path, *arrays))

    np.savez = save_three
    command(["run", "tiny.yaml", "--data", "recordings", "--out", "interrupted"])
    np.savez = save


def write_answers() -> None:
    """What the release predicts with each exported file."""
    answers = {
        model: {
            path.as_posix(): asc_keras.Classifier(model).predict(path).probabilities
            for path in sorted(Path("recordings").glob("*/[01].wav"))
        }
        for model in ("finished/model.tflite", "finished/waveform.tflite", "int8.tflite")
    }
    Path("answers.json").write_text(json.dumps(answers, indent=1))


def main() -> None:
    folder, archive = Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute()
    folder.mkdir(parents=True)
    os.chdir(folder)
    os.environ["ASC_KERAS_CACHE"] = str(folder / "cache")
    Path("tiny.yaml").write_text(EXPERIMENT)
    write_recordings()
    asc_keras.run("tiny.yaml", data="recordings", out="finished")
    asc_keras.run("tiny.yaml", data="recordings", out="folds", fold="all", overrides={"split.folds": 2})
    asc_keras.run("tiny.yaml", data="recordings", out="tuned", overrides={"training.start_from": "finished"})
    write_interrupted_run()
    command(["export", "finished", "--out", "finished/waveform.tflite", "--input", "waveform"])
    command(["export", "finished", "--out", "int8.tflite", "--precision", "int8"])
    write_answers()
    shutil.make_archive(str(archive.with_suffix("")), "zip", folder)


if __name__ == "__main__":
    main()
