"""Google's published file of YAMNet, a MobileNet that was trained on AudioSet."""

from pathlib import Path

from asc_keras.common.downloads import Remote, fetch
from asc_keras.common.errors import CheckFailed, InputError
from asc_keras.common.messages import logger
from asc_keras.weights.places import expected_path

TRAINED_ON = "AudioSet"
LICENCE = "Apache 2.0 (https://www.apache.org/licenses/LICENSE-2.0), from Google: Manoj Plakal and Dan Ellis"
REMOTE = Remote(
    "https://github.com/google-coral/coralmicro/raw/c9f665b0a8b973d35cb9d383b3e92e9f14b4dd72/models/"
    "yamnet_spectra_in.tflite",
    "sha256:0a266465c46718f3fcc4137366be82882a8c93bfcc4f0278581a11d11dddcdf9",
)

# The `log_mel` settings that give the network's input.
FRONT_END = {
    "sample_rate_hz": 16000,
    "fft_samples": 512,
    "window_samples": 400,
    "hop_samples": 160,
    "bands": 64,
    "fmin_hz": 125,
    "fmax_hz": 7500,
    "power": 1,
    "triangles": "mel",
    "log_offset": 1e-3,
    "deltas": False,
}


class WeightsUnavailable(InputError):
    """The weights are not on this machine, and they could not be fetched."""


def locate() -> Path:
    """Return the verified file. It is looked for under `ASC_KERAS_WEIGHTS`, then in the cache, and then fetched.

    Raises:
        WeightsUnavailable: If the file is in neither place and cannot be fetched.
        InputError: If a file of that name is not the published one.
    """
    path = expected_path(REMOTE.name)
    if path.is_file():
        return fetch(REMOTE, path.parent)  # A file that is there is only verified.
    logger.info(f"fetching YAMNet's weights (4 MB); licence: {LICENCE}")
    try:
        return fetch(REMOTE, path.parent)
    except (InputError, CheckFailed, OSError) as error:
        raise WeightsUnavailable(
            f"YAMNet's weights cannot be fetched; put {REMOTE.url} into a folder, and name that in ASC_KERAS_WEIGHTS"
        ) from error
