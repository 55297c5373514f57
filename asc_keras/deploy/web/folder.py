"""Writing the page's folder. The page is the same for every model, and reads the rest from `model.json`."""

import json
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from asc_keras import tflite
from asc_keras.audio.meter import SILENT_RANGE
from asc_keras.common.errors import InputError, error_context
from asc_keras.common.files import PathLike, atomic_write, write_text
from asc_keras.deploy.own_files import NOTICE, check_writable, has_notice, with_notice
from asc_keras.runtime.card import ENTRY, ModelCard

_MODEL_FILE = "model.tflite"
_SETTINGS_FILE = "model.json"


@dataclass(frozen=True)
class WebPage:
    """A written page.

    Attributes:
        folder: Holds `index.html`, the model and a README.
        model_bytes: The size of the model's file.
        next_steps: Lines that say how to open the page.
    """

    folder: Path
    model_bytes: int
    next_steps: tuple[str, ...]


def write_web_page(model: PathLike, out: PathLike) -> WebPage:
    """Write a static page that runs a model on the microphone's sound, inside the browser.

    Args:
        model: A `.tflite` file of this library that takes a waveform, in any precision.
        out: The folder to write. An earlier page in it is replaced, and other files stay.

    Returns:
        The folder, and how to open the page.

    Raises:
        InputError: If the file takes features, or `check_folder` refuses the folder.

    Example:
        >>> from asc_keras.artifacts import export_model
        >>> exported = export_model("runs/a", "sound.tflite", input="waveform")
        >>> (write_web_page(exported.path, "page").folder / "index.html").exists()
        True
    """
    model, folder = Path(model), Path(out)
    check_folder(folder)
    content = tflite.read(model)
    with error_context(model):
        card = ModelCard.from_bytes(tflite.metadata(content, ENTRY))
        if card.input != "waveform":
            raise InputError("takes features, and a page has only sound; export its run folder or its .keras file")

    # The settings go first, since they mark the model beside them as ours.
    write_text(folder / _SETTINGS_FILE, _json_with_notice(_settings(card)))
    with atomic_write(folder / _MODEL_FILE) as temporary:
        temporary.write_bytes(content)
    for source in _page_files():
        text = source.read_text(encoding="utf-8")
        text = _json_with_notice(json.loads(text)) if source.name.endswith(".json") else with_notice(source.name, text)
        write_text(folder / source.name, text)

    next_steps = (
        "in that folder, run `npm install` and then `python -m http.server 8000 --bind 127.0.0.1`",
        "open http://localhost:8000; a phone gives its microphone only to an HTTPS page (see README.md there)",
    )
    return WebPage(folder, len(content), next_steps)


def check_folder(out: PathLike) -> None:
    """Raise an `InputError` if a page in the folder `out` would overwrite files that are not an earlier page's."""
    folder = Path(out)
    names = [_MODEL_FILE, _SETTINGS_FILE, *(source.name for source in _page_files())]
    earlier_models = [_MODEL_FILE] if has_notice(folder / _SETTINGS_FILE) else []
    check_writable(folder, names, earlier_models)


def _json_with_notice(values: dict[str, Any]) -> str:
    """JSON has no comments, so the notice goes under the key that npm keeps for them."""
    return json.dumps({"//": NOTICE, **values}, indent=2) + "\n"


def _page_files() -> list[Traversable]:
    page = resources.files("asc_keras.deploy.web") / "page"
    return [source for source in page.iterdir() if source.is_file() and not source.name.startswith(".")]


def _settings(card: ModelCard) -> dict[str, Any]:
    """Return what the page's scripts need to know of the model."""
    sample_rate_hz = card.front_end.sample_rate_hz
    _, highest_hz = card.front_end.band_hz or (0, sample_rate_hz / 2)
    return {
        "labels": card.labels,
        "sampleRateHz": sample_rate_hz,
        "samples": card.samples,
        "highestHz": min(highest_hz, card.bandwidth_hz or highest_hz),
        "silentRange": SILENT_RANGE,
        "familiarityThreshold": card.familiarity_threshold,
    }
