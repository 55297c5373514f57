"""A finished model, whether it is given as a run folder, a `.keras` file or a `.tflite` file."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from asc_keras import tflite
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.files import PathLike
from asc_keras.runtime import Classifier, ModelCard, Network
from asc_keras.runtime.card import ENTRY
from asc_keras.runtime.network import exported_file_in

if TYPE_CHECKING:  # Predicting with a `.tflite` file needs neither, and both are slow to import.
    import keras

    from asc_keras.runs import Run


@dataclass(frozen=True)
class SavedModel:
    """A model on disk. Get one from `open`. Each of its parts is read when it is first needed, and only once.

    Attributes:
        path: The folder or file as it was given.
        keras_file: The Keras model, or None if a `.tflite` file was given.
        tflite_file: The exported model, or None if a `.keras` file was given.

    Example:
        >>> model = SavedModel.open("runs/a/model.tflite")
        >>> model.card.seconds, model.run.path.name
        (1.0, 'a')
        >>> model.classifier().predict("street.wav").label
        'NA'
    """

    path: Path
    keras_file: Path | None
    tflite_file: Path | None

    @classmethod
    def open(cls, model: "PathLike | Self") -> Self:
        """Return the model of a run folder, a `.keras` file or a `.tflite` file. No file is read yet.

        Raises:
            InputError: If the path does not exist, or is a folder without a model of its own.
        """
        if isinstance(model, cls):
            return model
        path = Path(model)
        if not path.exists():
            raise InputError(f"{path}: does not exist; give a run folder, a .keras file or a .tflite file")
        if path.is_dir():
            keras_file = path / "model.keras"
            if keras_file.exists():  # A run that missed its budget has this one alone.
                return cls(path, keras_file, path / "model.tflite")
            return cls(path, keras_file, exported_file_in(path))
        if path.suffix == ".keras":
            return cls(path, keras_file=path, tflite_file=None)
        return cls(path, keras_file=None, tflite_file=path)

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def is_folder(self) -> bool:
        """Whether a run folder was given, and so both files."""
        return self.keras_file is not None and self.tflite_file is not None

    @cached_property
    def card(self) -> ModelCard | None:
        """The labels and feature settings, or None for a model that this library did not write."""
        if self.tflite_file is None:
            return self.keras_card
        content = tflite.read(self.tflite_file)
        with error_context(self.tflite_file):
            entry = tflite.metadata(content, ENTRY)
            return None if entry is None else ModelCard.from_bytes(entry)

    @cached_property
    def keras_card(self) -> ModelCard | None:
        """The card of the Keras model, with a front end that is ready to extract. This loads TensorFlow."""
        path = self._required_keras_file()
        from asc_keras.export import read_card

        card = read_card(path)
        return None if card is None else replace(card, front_end=card.front_end.ready())

    @cached_property
    def keras_model(self) -> "keras.Model":
        """The Keras model, loaded in safe mode so that no code in the file runs. This loads TensorFlow."""
        path = self._required_keras_file()
        from asc_keras.export import load_keras
        from asc_keras.training import keeping_random_state

        with keeping_random_state():  # Building a layer draws its first weights.
            return load_keras(path)

    @cached_property
    def run(self) -> "Run | None":
        """The run that trained this model, wherever the file lies. None if that run cannot be found."""
        from asc_keras.runs import Run, locations

        if self.is_folder:
            return Run(self.path) if Run(self.path).is_begun else None
        if self.card is None:
            return None
        if self.card.run_id is not None:
            return locations.find_run(self.card.run_id, self.path)
        beside = Run(self.path.parent)  # A file without an id can only be recognised beside its own weights.
        return beside if beside.is_begun and self._has_weights_of(beside) else None

    def classifier(self, **options: Any) -> Classifier:
        """Return a `Classifier` of the exported file, or of the Keras model if a `.keras` file was given.

        Args:
            options: Those of `Classifier`, such as `min_confidence`.
        """
        if self.tflite_file is not None:
            return Classifier(self.tflite_file, **options)
        if self.keras_card is None:
            raise InputError(f"{self.path}: holds no labels or feature settings; export it with labels= and front_end=")
        return keras_classifier(self.keras_model, self.keras_card, **options)

    def _required_keras_file(self) -> Path:
        if self.keras_file is None:
            raise InputError(f"{self.path}: is not a Keras model; give a run folder or a .keras file")
        return self.keras_file

    def _has_weights_of(self, run: "Run") -> bool:
        original = run.keras_model if self.keras_file else run.tflite_model
        if not original.exists():
            return False
        content = self.path.read_bytes()
        original_content = original.read_bytes()
        if content == original_content:
            return True
        return self.tflite_file is not None and tflite.have_same_weights(content, original_content)


def load_model(model: PathLike) -> "keras.Model":
    """Return the Keras model of a run folder or a `.keras` file. No code in the file runs.

    Args:
        model: A run folder or a `.keras` file.

    Returns:
        The float32 model, from features `(batch, bands, frames, channels)` to probabilities `(batch, classes)`.

    Example:
        >>> load_model("runs/a").output_shape
        (None, 3)
    """
    return SavedModel.open(model).keras_model


def keras_classifier(model: "keras.Model", card: ModelCard, **options: Any) -> Classifier:
    """Return a `Classifier` that computes with a Keras model's present weights."""
    from asc_keras.export import forward_function

    network = Network(forward_function(model, card.input_shape), replace(card, input="features"))
    return Classifier(network, **options)
