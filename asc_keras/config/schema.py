"""Every key of an experiment. The defaults are the Trident report's settings for ResNet A, with balanced classes."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from asc_keras.common.errors import InputError, suggest
from asc_keras.common.settings import MAX_CLIP_SECONDS, InputForm, Settings, Share, validate_settings
from asc_keras.complexity import BUDGETS, Budget, Precision
from asc_keras.complexity.budgets import budget_of

ShareBelowOne = Annotated[float, Field(ge=0, lt=1)]
OptionsByName = dict[str, dict[str, Any]]


class Choice(Settings):
    """An entry of a registry: its `name`, and its options beside it."""

    model_config = ConfigDict(extra="allow")

    name: str

    @property
    def options(self) -> dict[str, Any]:
        """Every key but `name`."""
        return self.model_extra or {}


class Split(Settings):
    """Which clips train, validate and test."""

    fold: NonNegativeInt | None = Field(default=None, description="The fold to test on.")
    folds: Annotated[int, Field(ge=2, le=100)] = Field(default=5, description="How many to draw, for data without any.")
    final: bool = Field(default=False, description="Train on every labelled clip, and write no scores.")
    train_list: str | None = Field(default=None, description="Train only on this list's clips, such as a 2024 subset.")
    device: str | None = Field(default=None, description="Train and test only on this recording device's clips.")
    test_fraction: ShareBelowOne = Field(default=0.2, description="The share to test on, where the data has no split.")
    validation_fraction: ShareBelowOne = Field(
        default=0.0, description="The share of the training clips that chooses the epoch. With 0, the last one ships."
    )
    seed: NonNegativeInt = Field(default=0, description="Draws the split, which other seeds then leave alone.")
    match_sound: bool = Field(default=True, description="Find copies and overlapping cuts by their sound.")


class Work(Settings):
    """The epochs of a run whose `training.epochs` is null."""

    epochs: NonNegativeInt = Field(default=500, description="The epochs for little training audio.")
    up_to_minutes: PositiveFloat = Field(
        default=27.0, description="Beyond so much audio, eight times as much gets half the epochs."
    )
    least_minutes: NonNegativeFloat = Field(
        default=0.0, description="Little audio gets up to three times the epochs, to train on so many minutes in all."
    )


class Training(Settings):
    """The training loop and its batches."""

    epochs: PositiveInt | None = Field(
        default=254, description="Passes over the training clips. With null, they follow from `work` and `effort`."
    )
    work: Work = Work()
    effort: Literal["quick", "normal", "thorough"] = Field(
        default="normal", description="`quick` trains for a tenth of `work`, and `thorough` for four times as long."
    )
    calibrate: bool = Field(
        default=False, description="Make the confidence match the accuracy, and give the model a `familiarity`."
    )
    batch_size: PositiveInt = Field(default=64, description="The most examples in a step.")
    learning_rate: PositiveFloat = Field(default=0.1, description="The schedule's peak.")
    warmup_steps: NonNegativeInt = Field(
        default=0, description="Steps over which the rate first rises to the schedule's."
    )
    start_from: str | None = Field(default=None, description="A run folder whose weights to fine-tune.")
    loss: Choice = Field(default=Choice(name="focal"), description="A loss and its options.")
    optimizer: Choice = Field(default=Choice(name="sgd"), description="An optimiser and its options.")
    schedule: Choice = Field(default=Choice(name="cosine_restarts"), description="A schedule and its options.")
    crop_fraction: Annotated[float, Field(gt=0, le=1)] = Field(
        default=0.5, description="How much of `clip_seconds` a training example holds."
    )
    max_crop_seconds: PositiveFloat | None = Field(
        default=None, description="The longest training example, whatever `crop_fraction` gives."
    )
    circular_crops: bool = Field(default=False, description="Let a crop run over a recording's end into its start.")
    crops_per_clip: PositiveInt = Field(default=1, description="Crops an epoch from each `clip_seconds` of audio.")
    max_crops_per_recording: PositiveInt = Field(
        default=8, description="A long recording counts as at most this many clips."
    )
    balance_classes: bool = Field(default=True, description="Give each class the same share of an epoch.")
    validate_every: PositiveInt = Field(default=1, description="Epochs between scores on the validation clips.")
    callbacks: OptionsByName = Field(default={}, description="Options by name, for callbacks such as `early_stopping`.")
    tensorboard: bool = Field(default=False, description="Also log each epoch to the run's `tensorboard/`.")
    device: Literal["auto", "cpu", "gpu"] = Field(
        default="auto", description="`auto` is every visible GPU, or else the CPU; `gpu` insists."
    )
    compiled: bool | Literal["auto"] = Field(default="auto", description="XLA; `auto` for built-in models on one GPU.")
    precision: Literal["auto", "float32", "mixed_bfloat16"] = Field(
        default="auto", description="`auto` is bfloat16 for built-in models on a device that has it, else float32."
    )


class DistillationSettings(Settings):
    """Learning from the answers of other models."""

    teachers: tuple[str, ...] = Field(default=(), description="Run folders, or tables of logits; they are averaged.")
    temperature: PositiveFloat = Field(default=2.0, description="Softens the teacher's and the student's answers.")
    label_weight: Share = Field(default=0.02, description="The share of `training.loss`; the teacher has the rest.")


class Compression(Settings):
    """Pruning and quantisation-aware training."""

    sparsity: ShareBelowOne = Field(default=0.0, description="The share of each kernel to prune.")
    pruning_begins: Share = Field(default=0.1, description="As a share of the run.")
    pruning_ends: Share = Field(default=0.7, description="As a share of the run; no earlier epoch ships.")
    quantization_aware: bool = Field(default=False, description="Fine-tune `training.start_from` as int8 computes it.")

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.pruning_begins > self.pruning_ends:
            raise ValueError(f"pruning_begins is {self.pruning_begins:g}; use at most {self.pruning_ends:g}")
        return self


class ExportSettings(Settings):
    """The form of the run's `model.tflite`."""

    precision: Precision = Field(
        default="float16", description="Of the weights in `model.tflite`: also `int8` or `float32`."
    )
    input: InputForm = Field(default="features", description="`waveform` puts the front end inside the file.")


class Limits(Settings):
    """A budget of the user's own."""

    max_bytes: PositiveInt | None = None
    max_macs: PositiveInt | None = None
    max_ram_bytes: PositiveInt | None = None


class Experiment(Settings):
    """Every setting of a run, checked and frozen. docs/settings.md lists the keys.

    Build one directly, or get one from `load_experiment`, and pass it to `run`.

    Example:
        >>> experiment = Experiment(model={"name": "compact_cnn"}, training={"epochs": 30})
        >>> experiment.training.epochs, experiment.training.batch_size
        (30, 64)
    """

    description: str = Field(default="", description="One line, for `asc-keras list`.")
    data: str | None = Field(default=None, description="A TAU folder, class folders or a list; relative to the YAML.")
    unlabelled: str | None = Field(
        default=None, description="A folder of recordings without labels, from which `small_yamnet` also learns."
    )
    unlabelled_class: str | None = Field(
        default=None,
        description="A class for the time between labelled stretches. Raven's tables get `background` by default.",
    )
    seed: Annotated[int, Field(ge=0, lt=2**32)] = Field(default=0, description="Of weights, order and augmentation.")
    split: Split = Split()
    clip_seconds: Annotated[float, Field(gt=0, le=MAX_CLIP_SECONDS)] | None = Field(
        default=None, description="The length of the exported input. By default it is that of the median training clip."
    )
    max_clip_seconds: Annotated[float, Field(gt=0, le=MAX_CLIP_SECONDS)] = Field(
        default=10.0, description="The longest input that is chosen when `clip_seconds` is null."
    )
    features: Choice = Field(default=Choice(name="log_mel"), description="A front end and its options.")
    augmentations: OptionsByName = Field(
        default={}, description="Options by name. Those that change the sound come first; then in order."
    )
    model: Choice = Field(default=Choice(name="trident_resnet_a"), description="A model and its options.")
    training: Training = Training()
    distillation: DistillationSettings = DistillationSettings()
    compression: Compression = Compression()
    export: ExportSettings = ExportSettings()
    budget: str | Limits = Field(
        default="dcase2021",
        description="A year's rules, `none`, or your own `{max_bytes: …, max_macs: …, max_ram_bytes: …}`.",
    )

    @field_validator("budget", mode="before")
    @classmethod
    def _known_budget(cls, value: Any) -> str | Limits:
        if isinstance(value, dict):
            try:
                return validate_settings(Limits, value)
            except InputError as error:
                raise ValueError(f"has a fault: {error}") from None
        names = [*BUDGETS, "none"]
        if not isinstance(value, Limits) and value not in names:
            raise ValueError(f"is {value}; {suggest(str(value), names)}")
        return value

    def rules(self) -> Budget:
        """Return the limits and the way of counting that `budget` stands for."""
        if isinstance(self.budget, str):
            return budget_of(self.budget)
        return Budget(**self.budget.model_dump())
