"""The input's shape for a model that leaves its length open."""

from typing import TYPE_CHECKING

from asc_keras.common.errors import InputError, argument
from asc_keras.common.settings import check_seconds
from asc_keras.features import FrontEnd, LogMel

if TYPE_CHECKING:
    import keras

USUAL_SECONDS = 10


def input_shape_for(
    model: "keras.Model", front_end: FrontEnd | None, seconds: float | None, default_seconds: float | None = None
) -> tuple[int, ...] | None:
    """Return the model's input shape without the batch, or None if it has several inputs or declares none.

    Args:
        front_end: What makes the input; by default the Trident log-mels.
        seconds: The length that the user asked for. A model of another fixed length is refused.
        default_seconds: The length to use otherwise; by default 10.
    """
    from asc_keras.models.tracing import filled

    if len(getattr(model, "inputs", None) or []) != 1:
        return None
    check_seconds(seconds)
    model_shape = tuple(model.inputs[0].shape[1:])
    features_shape = (front_end or LogMel()).input_shape(seconds or default_seconds or USUAL_SECONDS)
    if seconds is not None and None not in model_shape and model_shape != features_shape:
        raise InputError(f"the model takes only {model_shape}; leave out {argument('seconds')}")
    return filled(model_shape, features_shape)
