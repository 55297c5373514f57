"""The demo's data: synthetic scenes through synthetic devices, in TAU's layout."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from asc_keras.common.files import atomic_write, cache_folder, write_text
from asc_keras.datasets.layouts.tau import META, SPLIT_LISTS

_VERSION = 1
_RATE_HZ = 44100
_SECONDS = 2
_TRAINING_LOCATIONS, _TEST_LOCATIONS = 16, 5
_TIME = np.arange(_SECONDS * _RATE_HZ) / _RATE_HZ
_OCTAVES = np.log2(np.fft.rfftfreq(len(_TIME), 1 / _RATE_HZ).clip(min=20) / 1000)  # Above 1 kHz.


@dataclass(frozen=True)
class _Scene:
    """Coloured noise, and a harmonic sound that comes and goes."""

    noise_db_per_octave: float
    pitch_hz: float
    harmonics: int
    events_per_second: float
    glide: float


_SCENES = {
    "birds": _Scene(-3, 3200, 2, 6, 0.25),
    "crowd": _Scene(-4, 170, 14, 4, 0.15),
    "engine": _Scene(-6, 65, 20, 0.2, 0.01),
    "rain": _Scene(0, 6000, 1, 25, 0.02),
    "siren": _Scene(-5, 800, 4, 0.8, 0.3),
}

# A tilt in dB per octave, and a resonance in octaves above 1 kHz. As in TAU, training never hears s4.
_DEVICES = {"a": (0.0, 0.0), "b": (1.0, 1.5), "s1": (-1.0, -1.0), "s4": (0.5, 2.5)}
_UNSEEN_DEVICE = "s4"


def synthetic_scenes() -> Path:
    """Return the folder of the demo's data in the cache, and write it there on first use."""
    folder = cache_folder() / f"synthetic-scenes-v{_VERSION}"
    if not (folder / META).exists():
        _write(folder)
    return folder


def _write(folder: Path) -> None:
    rng = np.random.default_rng(_VERSION)
    rows: list[tuple[str, ...]] = []
    for label, scene in _SCENES.items():
        for location in range(_TRAINING_LOCATIONS + _TEST_LOCATIONS):
            side = "train" if location < _TRAINING_LOCATIONS else "test"
            place = f"synthetic-{len(rows)}"
            for device, response in _DEVICES.items():
                if (side, device) != ("train", _UNSEEN_DEVICE):
                    name = f"audio/{label}-{place}-0-{device}.wav"
                    with atomic_write(folder / name, durable=False) as temporary:
                        soundfile.write(temporary, _record(_sound(scene, rng), *response, rng), _RATE_HZ)
                    rows.append((name, label, place, device, side))
    table = pd.DataFrame(rows, columns=["filename", "scene_label", "identifier", "source_label", "side"])
    for side, name in SPLIT_LISTS.items():
        write_text(folder / name, table[table.side == side].iloc[:, :2].to_csv(sep="\t", index=False))
    write_text(folder / META, table.iloc[:, :4].to_csv(sep="\t", index=False))  # Last: it marks the set whole.


def _sound(scene: _Scene, rng: np.random.Generator) -> np.ndarray:
    """Return one take of a scene, with its own pitch, pace and colour of noise."""
    noise = _filtered(rng.standard_normal(len(_TIME)), (scene.noise_db_per_octave + rng.normal()) * _OCTAVES)
    cycle = 2 * np.pi * (scene.events_per_second * rng.lognormal(0, 0.2) * _TIME + rng.random())
    pitch_hz = scene.pitch_hz * rng.lognormal(0, 0.15) * (1 + scene.glide * np.sin(cycle))
    phase = (2 * np.pi * np.cumsum(pitch_hz) / _RATE_HZ % (2 * np.pi)).astype(np.float32)
    tone = sum(np.sin(number * phase) / number for number in range(1, scene.harmonics + 1))
    events = tone * (0.55 + 0.45 * np.cos(cycle)) ** 2
    return noise / noise.std() + events / events.std() * rng.uniform(0.3, 1)


def _record(sound: np.ndarray, tilt: float, resonance: float, rng: np.random.Generator) -> np.ndarray:
    """Return a sound as a device records it, at a random level."""
    heard = _filtered(sound, tilt * _OCTAVES + 5 * np.exp(-4 * (_OCTAVES - resonance) ** 2))
    return heard / np.abs(heard).max() * rng.uniform(0.1, 0.8)


def _filtered(sound: np.ndarray, gains_db: np.ndarray) -> np.ndarray:
    return np.fft.irfft(np.fft.rfft(sound) * 10 ** (gains_db / 20))
