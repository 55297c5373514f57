"""Build, from ESC-10, a folder like those that users bring: mixed formats, rates and lengths, and rare classes.

    python tools/field_set.py ESC10_FOLDER OUT_FOLDER

Each file in OUT_FOLDER/recordings is cut or looped from one source recording, at a random level. Those of one source
share a subfolder, so that they stay on one side of a split. OUT_FOLDER/unseen gets the clips of the unused sources.
"""

import argparse
import shutil
from pathlib import Path

import av
import numpy as np
import soundfile

from asc_keras import audio, datasets

RECORDINGS = {"Rain": 240, "Helicopter": 180, "Chainsaw": 120, "Sea waves": 12, "Fire crackling": 12}
LONG_SECONDS = {"Rain": [1200, 300], "Helicopter": [600, 60], "Chainsaw": [120]}
SUFFIXES, RATES_HZ = [".wav", ".flac", ".m4a", ".mp3"], [16000, 22050, 44100, 48000]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("esc10", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    rng, clips = np.random.default_rng(0), datasets.load(arguments.esc10)
    for label, count in RECORDINGS.items():
        of_class = clips[clips.label.str.endswith(label)]
        sources = list(of_class[of_class.fold != "5"].groupby("group").filename)[:count]
        for name in of_class.filename[~of_class.group.isin(dict(sources))]:
            (arguments.out / "unseen" / label).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(name, arguments.out / "unseen" / label / Path(name).name)
        for number in range(count):
            source, takes = sources[number % len(sources)]
            seconds = dict(enumerate(LONG_SECONDS.get(label, []))).get(number) or rng.uniform(3, 7)
            rate = int(rng.choice(RATES_HZ))
            sound = np.concatenate([audio.load(take, rate) for take in takes])
            sound = np.resize(np.roll(sound, rng.integers(len(sound))), round(seconds * rate)) * rng.uniform(0.3, 0.9)
            path = arguments.out / "recordings" / label / f"source {source}" / f"REC{number:04}{rng.choice(SUFFIXES)}"
            write(path, np.stack([sound] * rng.integers(1, 3), axis=1), rate)


def write(path: Path, samples: np.ndarray, rate: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix != ".m4a":
        soundfile.write(path, samples.clip(-1, 1), rate)
        return
    layout = "mono" if samples.shape[1] == 1 else "stereo"
    with av.open(path, "w") as file:
        track = file.add_stream("aac", rate, layout=layout, options={"aac_coder": "fast"})
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T, np.float32), "fltp", layout)
        frame.rate = rate
        file.mux([*track.encode(frame), *track.encode(None)])


if __name__ == "__main__":
    main()
