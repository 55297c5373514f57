"""What the library's HTML pages share: their frame and style, pictures of clips, and sound that can be played."""

from asc_keras.evaluation.pages.rendering import render_page
from asc_keras.evaluation.pages.sounds import Sound, contained_sounds, linked_sounds
from asc_keras.evaluation.pages.spectrograms import spectrogram_jpeg, spectrogram_url

__all__ = ["Sound", "contained_sounds", "linked_sounds", "render_page", "spectrogram_jpeg", "spectrogram_url"]
