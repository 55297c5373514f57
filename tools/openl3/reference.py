"""Embed recordings with the openl3 package itself. `compare.py` runs this in that package's environment.

    python reference.py SOURCE_FOLDER WEIGHTS_H5 VARIANT INPUT_TYPE SIZE HOP OUT_FOLDER WAV...

If WEIGHTS_H5 is missing, the package's own network writes seeded weights there, in the official format.
"""

import os
import sys
import time
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import soundfile


def main() -> None:
    source, weights, variant, input_type, size, hop, out, *recordings = sys.argv[1:]
    sys.path.insert(0, source)  # Its setup.py would download twelve files, so it is imported from where it lies.
    for name in ("skimage", "moviepy", "moviepy.video", "moviepy.video.io", "moviepy.video.io.VideoFileClip"):
        sys.modules[name] = MagicMock()  # For images and video only.
    os.environ.pop("TF2_BEHAVIOR", None)  # The caller's TensorFlow sets it, and it breaks TensorFlow 1.
    import openl3

    openl3.models.get_audio_embedding_model_path = lambda *_: weights
    if not Path(weights).exists():
        write_seeded_weights(openl3.models.AUDIO_MODELS[input_type](), weights)
    options = {} if variant == "legacy" else {"frontend": variant}
    model = openl3.models.load_audio_embedding_model(input_type, "env", int(size), **options)

    def embed(samples: np.ndarray, rate: int) -> tuple:
        return openl3.get_audio_embedding(
            samples, rate, model=model, input_repr=input_type, hop_size=float(hop), verbose=False, **options
        )

    embed(np.ones(48000), 48000)
    started = time.perf_counter()
    for path in map(Path, recordings):
        embedding, timestamps = embed(*soundfile.read(str(path)))
        np.savez(Path(out) / path.stem, embedding=embedding, timestamps=timestamps)
    print(time.perf_counter() - started)


def write_seeded_weights(model: object, path: str) -> None:
    rng = np.random.RandomState(0)
    for layer in model.layers:
        kind, arrays = type(layer).__name__, layer.get_weights()
        if kind == "Conv2D":
            spread = (2 / np.prod(arrays[0].shape[:3])) ** 0.5
            layer.set_weights([rng.normal(0, spread, arrays[0].shape), rng.normal(0, 0.1, arrays[1].shape)])
        elif kind == "BatchNormalization":
            gamma, beta, mean, variance = rng.uniform(-0.3, 0.3, (4, len(arrays[0]))) + np.array([[1], [0], [0], [1]])
            if len(gamma) == 1:  # The first normalisation sees decibels.
                mean, variance = mean - 25, variance + 100
            layer.set_weights([gamma, beta, mean, variance])
    model.save_weights(path)


if __name__ == "__main__":
    main()
