from . import (
    artifacts,
    audio,
    challenge,
    complexity,
    config,
    datasets,
    deploy,
    downloads,
    evaluation,
    experiment,
    export,
    features,
    layers,
    models,
    overlap,
    pipeline,
    review,
    runs,
    runtime,
    store,
    streaming,
    tflite,
    training,
)
from .artifacts import SavedModel, evaluate, load_model
from .common.errors import AscKerasError, CheckFailed, InputError
from .common.messages import AscKerasWarning
from .config import Experiment, load_experiment
from .experiment import run
from .review import review_labels, review_unlabelled
from .runs import Run
from .runtime import Classifier
from .store import ClipSet

__version__: str

__all__ = [
    "AscKerasError",
    "AscKerasWarning",
    "CheckFailed",
    "Classifier",
    "ClipSet",
    "Experiment",
    "InputError",
    "Run",
    "SavedModel",
    "artifacts",
    "audio",
    "challenge",
    "complexity",
    "config",
    "datasets",
    "deploy",
    "downloads",
    "evaluate",
    "evaluation",
    "experiment",
    "export",
    "features",
    "layers",
    "load_experiment",
    "load_model",
    "models",
    "overlap",
    "pipeline",
    "review",
    "review_labels",
    "review_unlabelled",
    "run",
    "runs",
    "runtime",
    "store",
    "streaming",
    "tflite",
    "training",
]
