"""The content of `run.json`."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 2


class Identity(BaseModel):
    """Digests of what a run was begun with, beside its settings."""

    model_config = ConfigDict(populate_by_name=True, defer_build=True)

    data: str
    plugin_code: str = Field(alias="plugin code")


class RunRecord(BaseModel):
    """What a run knows about itself. A field is None until the stage that fills it has ended.

    Attributes:
        format: The version of the folder's layout. Format 1 has no `id`, `recipe` or `settings`.
        version: That of the library which began the run.
        id: What the run's model files carry, so that they are recognised wherever they lie.
        recipe: The bundled experiment that the settings descend from.
        recipe_digest: Tells whether that experiment has changed since.
        filled_in: The settings that were left open, and that the run took from its training clips.
        pretrained: The names of the outside weights that the model draws on, also through teachers.
        source_hashes: The content hashes of its starting weights and its teachers.
        device, replicas, precision: Where and how it was trained.
        threads: How many threads trained it on a CPU. There are several numbers if it was resumed with another.
        epoch: The epoch whose weights were kept, from 1.
        export_difference: The largest difference between the outputs of `model.tflite` and `model.keras`.
        parameters, non_zero_parameters, bytes, macs: Those of the Keras model, as the run's budget counts them.
        uncounted: The operations whose multiplications `macs` lacks, such as the loop of a recurrent layer.
        file_bytes: The size of `model.tflite` on disk.
        ram_bytes, macs_per_second: What the model needs to listen on a microcontroller, if it can.
        ram_note: Why it cannot, or why it must hold a whole window there.
        windowed_accuracy, streamed_accuracy: The accuracies of the model's two forms on the same test clips.
        settings: A copy of `experiment.yaml`, which people may edit.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: int = FORMAT
    version: str
    id: str | None = None
    identity: Identity
    recipe: str | None = None
    recipe_digest: str | None = None
    filled_in: list[str] | None = None
    pretrained: list[str] = []
    source_hashes: list[str] = []
    device: str | None = None
    replicas: int | None = None
    precision: str | None = None
    threads: list[int] | None = None
    epoch: int | None = None
    export_difference: float | None = None
    parameters: int | None = None
    non_zero_parameters: int | None = None
    bytes: int | None = None
    macs: int | None = None
    uncounted: list[str] = []
    file_bytes: int | None = None
    ram_bytes: int | None = None
    macs_per_second: int | None = None
    ram_note: str | None = None
    windowed_accuracy: float | None = None
    streamed_accuracy: float | None = None
    settings: dict[str, Any] | None = None
