"""The official OpenL3 audio weights."""

import gzip
import io
import re
import zlib
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xxhash

from asc_keras.common.downloads import Remote
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.files import PathLike
from asc_keras.weights.places import expected_path

InputType = Literal["mel256", "mel128", "linear"]
Content = Literal["env", "music"]
EmbeddingSize = Literal[512, 6144]

INPUT_SHAPES = {"mel256": (256, 199, 1), "mel128": (128, 199, 1), "linear": (257, 197, 1)}
WIDTHS = (64, 64, 128, 128, 256, 256, 512, 512)
LICENCE = (
    "CC BY 4.0 (https://creativecommons.org/licenses/by/4.0/), from the OpenL3 project: Cramer, Wu, Salamon and "
    'Bello, "Look, Listen and Learn More: Design Choices for Deep Audio Embeddings", ICASSP 2019'
)

_BLOB_IDS = {
    "mel256_env": "34dbd7a91cdd2de6a3d6d036ac0a24d27d78e3cc",
    "mel256_music": "15e483646fa3d4091a463f0affbb706e6bbbb098",
    "mel128_env": "8c3dfee140f7776373841e5938a3e76c54f28942",
    "mel128_music": "73ff29de441865318c4b3a3f98c40763c4773e7c",
    "linear_env": "7837407f033f3564c7e8d53fc4a4241fe160478b",
    "linear_music": "4e2e61beb17865481c8b8791c72eac8307e2753a",
}
REMOTES = {
    f"openl3_{kind}": Remote(
        f"https://github.com/marl/openl3/raw/models/openl3_audio_{kind}-v0_4_0.h5.gz", f"git:{blob}"
    )
    for kind, blob in _BLOB_IDS.items()
}
_OFFICIAL_NAME = re.compile(r"openl3_audio_(?P<kind>[a-z0-9]+_[a-z]+)(?P<version>-v[\d_]+)?\.h5(?P<packed>\.gz)?")
_MAX_BYTES = 2**27  # The largest official file unpacks to 37 MB.


@dataclass(frozen=True)
class Weights:
    """The network's 48 arrays in Keras' order, and a hash of their values."""

    arrays: list[np.ndarray]
    hash: str


def locate(input_type: InputType, content: Content, path: PathLike | None = None) -> Path:
    """Return where the weights should be: at `path`, or else in `ASC_KERAS_WEIGHTS`, or else among the downloads."""
    if path:
        return Path(path).expanduser()
    return expected_path(REMOTES[f"openl3_{input_type}_{content}"].name)


def read(input_type: InputType, content: Content, path: PathLike | None = None) -> Weights:
    """Return the weights of an official `.h5` or `.h5.gz` file, of v0_4_0 or v0_2_0.

    Raises:
        InputError: If the file is missing, damaged, or named as weights of another kind.
    """
    kind = f"{input_type}_{content}"
    path = locate(input_type, content, path)
    with error_context(path):
        if not path.is_file():
            url = REMOTES[f"openl3_{kind}"].url
            raise InputError(f"is missing; run `asc-keras download openl3_{kind}`, or fetch {url} as features.weights")
        _check_name(path, kind)
        arrays = _read_arrays(path)
    values = b"".join(array.tobytes() for array in arrays)
    return Weights(arrays, xxhash.xxh3_128_hexdigest(values))


def _check_name(path: Path, kind: str) -> None:
    """Refuse an official file of another kind. All kinds have the same shapes, so only the name can tell."""
    name = _OFFICIAL_NAME.fullmatch(path.name)
    if name is None:
        return
    if name["kind"] != kind:
        raise InputError(f"holds the {name['kind']} weights, not {kind}; give the other file")
    if name["packed"] and not name["version"]:
        raise InputError("dates from before OpenL3 was retrained; use the file that ends in -v0_4_0.h5.gz")


def _read_arrays(path: Path) -> list[np.ndarray]:
    import h5py

    open_file = gzip.open if path.suffix == ".gz" else open
    try:
        with open_file(path, "rb") as packed:
            content = io.BytesIO(packed.read(_MAX_BYTES))
        with h5py.File(content) as file:
            # Names differ between Keras versions and groups list alphabetically; only the attributes give the order.
            layers = [file[name] for name in _names(file, "layer_names") if "spectrogram" not in name.lower()]
            stored = [layer[name] for layer in layers for name in _names(layer, "weight_names")]
            if [array.shape for array in stored] == _shapes():
                return [np.asarray(array, np.float32) for array in stored]
    except (OSError, EOFError, KeyError, zlib.error):
        pass
    raise InputError("is not a whole file of OpenL3 audio weights; download it again")


def _names(group: Any, attribute: str) -> list[str]:
    return [name.decode() if isinstance(name, bytes) else str(name) for name in group.attrs[attribute]]


def _shapes() -> list[tuple[int, ...]]:
    shapes: list[tuple[int, ...]] = []
    for before, after in pairwise((1, *WIDTHS)):
        shapes += [(before,)] * 4  # A batch normalisation's scale, offset, mean and variance.
        shapes += [(3, 3, before, after), (after,)]  # A convolution's kernel and bias.
    return shapes
