"""Short texts that are equal when two runs train the same thing."""

import json

import pandas as pd
import xxhash

from asc_keras.config.differences import essential_settings
from asc_keras.config.schema import Experiment


def digest(text: str) -> str:
    """Return 32 hexadecimal digits that stand for the text."""
    return xxhash.xxh3_128_hexdigest(text.encode())


def settings_digest(settings: Experiment) -> str:
    """Return a digest of the settings that can change the trained model."""
    return digest(json.dumps(essential_settings(settings), sort_keys=True))


def data_digest(clips: pd.DataFrame) -> str:
    """Return a digest of each clip's content, label, device and side, in their order. Paths play no part."""
    columns = [clip_keys(clips), clips.label, clips.device, clips.split]
    return digest("\0".join(cell for column in columns for cell in column.tolist()))


def clip_keys(clips: pd.DataFrame) -> pd.Series:
    """Return the content hash of each clip's file, followed by its times if it is a stretch."""
    keys = clips.audio_hash.copy()
    if "start" in clips:
        stretches = clips[clips.start.notna() | clips.end.notna()]
        keys[stretches.index] = [
            f"{clip.audio_hash} {clip.start:.6f} {clip.end:.6f}" for clip in stretches.itertuples()
        ]
    return keys
