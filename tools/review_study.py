"""How many swapped labels `review` puts first, as in docs/review.md.

    python tools/review_study.py DATA [DATA ...] [--seeds FIRST LAST] [--spectra | --cold]

For each seed, 5% of the clips get another class's label at random. The figure is the share of them among the first
6.25% of the ranking: for ESC-10, 20 labels and the first 25. The settings were chosen on seeds 0 to 9.
The clips are heard once for all seeds, since labels play no part in that.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from asc_keras import datasets, overlap
from asc_keras.review.embeddings import embeddings, full_band_front_end, unlooped_clips, yamnet_front_end
from asc_keras.review.ranking import second_opinions

SWAPPED_SHARE = 0.05


def swapped(classes: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the classes after whole units, clips or groups, have got wrong ones, up to the share of all clips."""
    class_count = classes.max() + 1
    wrong = classes.copy()
    for unit in rng.permutation(np.unique(units)):
        if np.mean(wrong != classes) >= SWAPPED_SHARE:
            break
        wrong[units == unit] = (classes[units == unit] + rng.integers(1, class_count)) % class_count
    return wrong


def study(data: str, seeds: range, *, spectra: bool) -> None:
    front_end = full_band_front_end(16000) if spectra else yamnet_front_end()
    clips = unlooped_clips(datasets.load(data), front_end)
    known = overlap.KnownClips.of(clips.table)
    groups = overlap.leakage_groups(known, across_published_folds=True)
    copies = overlap.copy_groups(known)
    vectors = embeddings(clips)
    classes = np.unique(clips.table.label.to_numpy(), return_inverse=True)[1]

    doubted = second_opinions(vectors, classes, groups, copies).suggested != classes
    print(f"{data}: {len(classes):,} clips, of which {doubted.sum():,} are doubted with their own labels")
    for name, units in (("single clips", np.arange(len(classes))), ("whole groups", groups)):
        found, suggested = [], []
        for seed in seeds:
            wrong = swapped(classes, units, np.random.default_rng(seed))
            is_swapped = wrong != classes
            opinions = second_opinions(vectors, wrong, groups, copies)
            first = np.argsort(-opinions.doubt)[: round(1.25 * is_swapped.sum())]
            found.append(is_swapped[first].sum() / is_swapped.sum())
            suggested.append(np.mean((opinions.suggested == classes)[is_swapped]))
        print(
            f"  {name}: found {np.mean(found):.1%} (from {min(found):.1%} to {max(found):.1%}), "
            f"and suggested the true label for {np.mean(suggested):.1%}"
        )


def time_from_cold(data: str, seed: int) -> None:
    """Give the command itself a list with swapped labels, in a new process and with an empty cache."""
    clips = datasets.load(data)
    labels, classes = np.unique(clips.label.to_numpy(), return_inverse=True)
    wrong = swapped(classes, np.arange(len(classes)), np.random.default_rng(seed))
    swapped_files = set(clips.filename[wrong != classes])
    with tempfile.TemporaryDirectory() as folder:
        list_file = Path(folder, "swapped.csv")
        clips.assign(label=labels[wrong]).to_csv(list_file, index=False)
        command = [sys.executable, "-m", "asc_keras", "review", "--data", list_file, "--out", folder, "--json"]
        environment = os.environ | {"ASC_KERAS_CACHE": str(Path(folder, "cache"))}
        start = time.perf_counter()
        output = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
        seconds = time.perf_counter() - start
    first = json.loads(output)[: round(1.25 * len(swapped_files))]
    found = swapped_files.intersection(row["file"] for row in first)
    cpu_seconds = os.times().children_user + os.times().children_system
    print(f"{data}: {len(found)} of {len(swapped_files)} among the first {len(first)}")
    print(f"  in {seconds:.1f} s, and {cpu_seconds:.1f} s of CPU time so far")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+", help="anything that --data takes")
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 109), metavar=("FIRST", "LAST"))
    parser.add_argument("--spectra", action="store_true", help="without YAMNet, at 16 kHz")
    parser.add_argument("--cold", action="store_true", help="time the whole command, for the first seed")
    arguments = parser.parse_args()
    first_seed, last_seed = arguments.seeds
    for data in arguments.data:
        if arguments.cold:
            time_from_cold(data, first_seed)
        else:
            study(data, range(first_seed, last_seed + 1), spectra=arguments.spectra)
