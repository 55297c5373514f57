"""What a front end tells about the pretrained network that its features come from."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from asc_keras.common.files import PathLike

if TYPE_CHECKING:
    import keras


class EmbeddingNetwork(Protocol):
    """A network that gives one frame of features each time it runs. It is exported beside the classifier."""

    @property
    def name(self) -> str:
        """The name under which its cost is listed."""

    @property
    def licence(self) -> str:
        """The short name of its weights' licence."""

    @property
    def is_available(self) -> bool:
        """False if a run reads precomputed features and has no weights, so that there is nothing to export."""

    @property
    def metadata(self) -> dict[str, bytes]:
        """The entries by which the exported file is recognised as this network."""

    def build(self, trained: bool = True) -> "keras.Model":
        """Return the Keras model. Without `trained` it has random weights, which is enough to count its cost."""

    def examples(self, paths: Sequence[PathLike]) -> list[np.ndarray]:
        """Return a few inputs, without the batch axis, on which to check the export. There may be none."""

    def path_beside(self, model_path: PathLike) -> Path:
        """Return the path of the network's file, given that of the classifier's."""
