"""The note for sound that is narrower than what a model was trained on, such as a phone call."""

from collections.abc import Mapping

from asc_keras.common.errors import abbreviate
from asc_keras.common.messages import logger
from asc_keras.runtime.card import ModelCard

# Lets an MP3 that ends at 16 kHz pass for a model of 22 kHz, but not a halved sample rate.
_NARROW_SHARE = 2 / 3


def note_narrow_sound(card: ModelCard, bandwidths_hz: Mapping[str, float | None]) -> bool:
    """Log one warning for all the named recordings that are too narrow for the model. Return whether any is."""
    if card.front_end.band_hz is None:
        return False
    model_hz = card.front_end.band_hz[1]
    expectation = "the model listens up to"
    if card.bandwidth_hz is not None and card.bandwidth_hz < model_hz:
        model_hz = card.bandwidth_hz
        expectation = "the model's training clips reached"

    narrow = {name: hz for name, hz in bandwidths_hz.items() if hz is not None and hz < _NARROW_SHARE * model_hz}
    if not narrow:
        return False
    lowest, highest = _rounded(min(narrow.values())), _rounded(max(narrow.values()))
    found = lowest if lowest == highest else f"{lowest} to {highest}"
    logger.warning(
        f"{abbreviate(narrow)}: the sound ends at about {found} Hz, but {expectation} {model_hz:,.0f} Hz, "
        "so its answers may be wrong; record at a higher sample rate, or train on recordings of this kind"
    )
    return True


def _rounded(hz: float) -> str:
    return f"{round(hz, -2):,.0f}"
