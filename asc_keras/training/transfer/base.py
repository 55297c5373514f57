"""What the hooks of the models that start from YAMNet have in common."""

from asc_keras.pipeline import TrainingBatches
from asc_keras.training.hooks.base import Hook


class YamnetHook(Hook):
    """A hook that gives a model YAMNet's weights.

    Args:
        unlabelled: Batches of further recordings, whose labels are ignored.
        is_trained: Whether the model comes with the weights of an earlier run.
        seed: For the hook's own draws.

    Attributes:
        teaches: Whether the hook teaches during the epochs, and so can use unlabelled recordings. If not, it fits
            the model before them, and the model needs no epoch.
    """

    teaches = False

    def __init__(self, unlabelled: TrainingBatches | None = None, *, is_trained: bool = False, seed: int = 0) -> None:
        super().__init__()
        self._unlabelled = unlabelled
        self._is_trained = is_trained
        self._seed = seed
