"""Runs on ESC-10, and their files' answers for the test clips, also as other microphones would record them."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import scipy.signal
from systems import System

import asc_keras
from asc_keras import audio
from asc_keras.experiment import RunFolder

RATE_HZ, RESPONSES_PER_CLIP = 44100, 3


@dataclass(frozen=True)
class Study:
    data: Path
    out: Path

    def trained(self, systems: Mapping[str, System], name: str, fold: int) -> RunFolder:
        system, run = systems[name], RunFolder(self.out / re.sub(r"\W+", "-", name).strip("-") / f"fold-{fold}")
        if not run.report.exists():
            overrides = dict(system.overrides)
            for key, earlier in system.earlier.items():
                overrides[key] = self.trained(systems, earlier, fold).path
            if "augmentations.impulse_responses.probability" in overrides:
                overrides["augmentations.impulse_responses.folder"] = self._training_responses()
            started = time.perf_counter()
            asc_keras.run(system.experiment, data=self.data / "esc10", fold=fold, out=run, overrides=overrides)
            run.add_facts(wall_seconds=time.perf_counter() - started)
        return run

    def answers(self, runs: list[RunFolder], responses: Literal["search", "final"] | None = None) -> pd.DataFrame:
        """The test clips, with a column of probabilities for each class.

        Args:
            responses: Which half of MicIRP to convolve the waveforms with. The recipe was chosen on one alone.
        """
        files = audio.find(self.data / "micirp")[responses == "final" :: 2] if responses else []
        microphones, rows = [audio.load(each, RATE_HZ) for each in files], []
        for run in runs:
            classifier = asc_keras.Classifier(run)
            for number, clip in enumerate(run.clips("test").to_dict("records")):
                versions = [audio.load(clip["filename"], RATE_HZ)]
                if microphones:
                    turns = number + np.arange(RESPONSES_PER_CLIP) * len(microphones) // RESPONSES_PER_CLIP
                    versions = [_through(microphones[turn % len(microphones)], versions[0]) for turn in turns]
                rows += [clip | classifier.predict(each, RATE_HZ).probabilities for each in versions]
        return pd.DataFrame(rows)

    def _training_responses(self) -> Path:
        """For the ablation, which tests on the other half."""
        folder = self.out / "responses"
        folder.mkdir(parents=True, exist_ok=True)
        for each in audio.find(self.data / "micirp")[1::2]:
            (folder / each.name).write_bytes(each.read_bytes())
        return folder


def _through(response: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """At the same level, since the responses' own gains are arbitrary."""
    heard = scipy.signal.fftconvolve(samples, response)[: len(samples)]
    return heard * np.linalg.norm(samples) / np.linalg.norm(heard)
