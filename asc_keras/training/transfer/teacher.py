"""All of YAMNet with a head for the training clips, and how far it deserves to be trusted."""

from collections.abc import Iterator

import numpy as np
import scipy.special

from asc_keras.common.parallel import map_in_order
from asc_keras.common.progress import progress_bar
from asc_keras.pipeline.plain_windows import PlainWindows
from asc_keras.probing.heads import Standardizer, fit_head
from asc_keras.probing.listener import Listener


class Teacher:
    """A head that is fitted to YAMNet's embeddings of the windows.

    Args:
        embeddings: `(windows, 5120)`, from `Listener.embedding`.
        windows: They have the classes and groups.

    Attributes:
        standardizer: The embeddings' means and deviations.
        head: It takes the standardised embeddings at length 1.
    """

    def __init__(self, embeddings: np.ndarray, windows: PlainWindows) -> None:
        self.standardizer = Standardizer.of(embeddings, windows.classes)
        unit_vectors = self.standardizer.unit_vectors(embeddings)
        self.head = fit_head(unit_vectors, windows.classes, windows.groups, windows.clips)

    def answer(self, embeddings: np.ndarray, temperature: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities `(examples, classes)` at a temperature, and the unit vectors that they come from."""
        unit_vectors = self.standardizer.unit_vectors(embeddings)
        return scipy.special.softmax(unit_vectors @ self.head.kernel / temperature, axis=1), unit_vectors


def listen_to(windows: PlainWindows) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the lower layers' codes and the whole network's embedding for each window, working on all cores."""
    listener = Listener(frames=windows.shape[1])

    def listen(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        codes = listener.lower_codes(features)
        return codes, listener.embedding(codes)

    with progress_bar("YAMNet listens", total=len(windows), unit="clip") as progress:
        for result in map_in_order(listen, windows):
            progress.update()
            yield result
