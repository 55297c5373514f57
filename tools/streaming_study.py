"""The figures of docs/streaming.md, from the finished runs of a cross-validation on real recordings.

    python tools/streaming_study.py accuracy RUNS
    python tools/streaming_study.py speed RUNS --yamnet yamnet.tflite
    python tools/streaming_study.py segments RUNS --classes rain waves helicopter chainsaw fire [--smoothing 3 5 7]

RUNS holds `fold-1`, `fold-2` and so on. Every recording here is joined from a fold's test clips.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras import Classifier, Run, audio, tflite
from asc_keras.runtime import Network, Prediction, Segment

HOP_SECONDS = 1
STRETCHES = 15
STRETCH_SECONDS = 40
YAMNET_RATE, YAMNET_SAMPLES = 16000, 15600


def open_network(fold: Path) -> Network:
    """Open a fold's file, and let it share work whichever version wrote it."""
    network = Network.open(fold)
    return replace(network, card=replace(network.card, may_share_work=True))


def test_clips(fold: Path) -> pd.DataFrame:
    return Run(fold).clips("test")


def probabilities(predictions: list) -> np.ndarray:
    return np.array([list(prediction.probabilities.values()) for prediction in predictions])


def accuracy(folds: list[Path], arguments: argparse.Namespace) -> None:
    """Score each test clip alone, as `evaluate` does, and inside one stream of all the clips in random order."""
    correct: dict[str, list[bool]] = {"windowed": [], "streamed, each clip looped": [], "streamed, clips joined": []}
    differences, same_labels = [], []
    for fold in folds:
        network = open_network(fold)
        shared, exact = Classifier(network), Classifier(network, share_work=False)
        rate, samples = network.card.front_end.sample_rate_hz, network.card.samples
        clips = test_clips(fold).sample(frac=1, random_state=0)
        sounds = [np.resize(audio.load(name, rate), samples) for name in clips.filename]
        streamed = shared.streamed()
        for sound, label in zip(sounds, clips.label, strict=True):
            correct["windowed"].append(exact.predict(sound, rate).label == label)
            correct["streamed, each clip looped"].append(streamed.predict(sound, rate).label == label)

        hops_in_clip = round(network.card.seconds / HOP_SECONDS)
        hop = network.card.seconds / hops_in_clip
        timeline = list(shared.stream(sounds, rate, hop=hop))
        for window, label in zip(timeline[::hops_in_clip], clips.label, strict=True):
            correct["streamed, clips joined"].append(window.label == label)
        ours, theirs = probabilities(timeline), probabilities(list(exact.stream(sounds, rate, hop=hop)))
        differences.append(np.abs(ours - theirs))
        same_labels += list(ours.argmax(axis=1) == theirs.argmax(axis=1))

    for name, results in correct.items():
        print(f"{name}: {np.mean(results):.2%} of {len(results)} clips")
    difference = np.concatenate(differences)
    print(f"{len(difference)} windows of the joined clips, against each window by itself:")
    print(f"  mean difference of a probability {difference.mean():.4f}")
    print(f"  mean of a window's largest difference {difference.max(axis=1).mean():.4f}")
    print(f"  same label {np.mean(same_labels):.1%}")


def speed(folds: list[Path], arguments: argparse.Namespace) -> None:
    """Measure the CPU time for a second of sound on one thread. The sides take turns."""
    network = open_network(folds[0])
    rate = network.card.front_end.sample_rate_hz
    names = test_clips(folds[0]).filename[::2]
    sound = np.concatenate([audio.load(name, rate) for name in names])
    seconds = len(sound) // rate
    sound = sound[: seconds * rate]
    patches = audio.to_mono(sound, rate, YAMNET_RATE).reshape(seconds, YAMNET_RATE)[:, :YAMNET_SAMPLES]
    yamnet = tflite.Interpreter(arguments.yamnet.read_bytes())

    def through_stream(chunk_seconds: float, share_work: bool = True) -> Callable[[], object]:
        classifier = Classifier(network, share_work=share_work)
        chunks = sound.reshape(-1, round(chunk_seconds * rate))
        return lambda: list(classifier.stream(chunks, rate, hop=HOP_SECONDS))

    sides = {
        "YAMNet's file, a patch a second": lambda: [yamnet.run([patch]) for patch in patches],
        "stream, chunks of 1 s": through_stream(1),
        "stream, chunks of 0.1 s": through_stream(0.1),
        "stream, chunks of 0.02 s": through_stream(0.02),
        "stream, each window by itself": through_stream(1, share_work=False),
    }
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(arguments.rounds):
        for name, side in sides.items():
            start = time.process_time()
            side()
            times[name].append((time.process_time() - start) / seconds)
    medians = [statistics.median(values) for values in times.values()]
    for name, median in zip(sides, medians, strict=True):
        print(f"{name}: {median * 1000:.2f} ms a second, {median / medians[0]:.2f} of YAMNet's")


def stretches_of(fold: Path, classes: list[str], rate: int, seed: int) -> tuple[list[np.ndarray], list[str]]:
    """Return stretches of one class each, with their labels. No class follows itself."""
    rng = np.random.default_rng(seed)
    clips = test_clips(fold)
    labels = sorted({label for label in clips.label if not classes or any(word in label.lower() for word in classes)})
    order: list[str] = []
    while len(order) < STRETCHES:
        shuffled = rng.permutation(labels).tolist()
        if order[-1:] != shuffled[:1]:
            order += shuffled
    order = order[:STRETCHES]
    sounds = {name: audio.load(name, rate) for name in clips.filename[clips.label.isin(order)]}
    stretches = []
    for label in order:
        names = rng.permutation(clips.filename[clips.label == label])
        stretches.append(np.resize(np.concatenate([sounds[name] for name in names]), STRETCH_SECONDS * rate))
    return stretches, order


def seconds_right(segments: list[Segment], labels: list[str]) -> float:
    seconds = 0.0
    for number, label in enumerate(labels):
        start, end = number * STRETCH_SECONDS, (number + 1) * STRETCH_SECONDS
        seconds += sum(max(min(row.end, end) - max(row.start, start), 0) for row in segments if row.label == label)
    return seconds


def runs_of_one_label(rows: list[Prediction] | list[Segment]) -> int:
    return 1 + sum(first.label != second.label for first, second in pairwise(rows))


def segments(folds: list[Path], arguments: argparse.Namespace) -> None:
    """Count the segments of ten minutes made of 15 stretches, and the share of its sound that they get right."""
    rows = []
    for seed, fold in enumerate(folds):
        classifier = Classifier(open_network(fold))
        rate = classifier.card.front_end.sample_rate_hz
        stretches, labels = stretches_of(fold, arguments.classes, rate, seed)
        timeline = list(classifier.stream(stretches, rate, hop=classifier.smoother().hop, split_at_silence=True))
        silent_seconds = sum(row.end - row.start for row in timeline if row.reason == "silent")
        sound_seconds = STRETCHES * STRETCH_SECONDS - silent_seconds
        for smoothing in arguments.smoothing:
            smoother = classifier.smoother(smoothing=smoothing)
            found = list(smoother.segments(timeline))
            counts = runs_of_one_label(timeline), len(found), runs_of_one_label(found)
            percent_right = 100 * seconds_right(found, labels) / sound_seconds
            rows.append((smoother.smoothing, fold.name, silent_seconds, *counts, percent_right))
    columns = ["smoothing", "fold", "silent seconds", "unsmoothed", "segments", "joined over gaps", "% right"]
    table = pd.DataFrame(rows, columns=columns)
    print(table.sort_values(["smoothing", "fold"]).round(1).to_string(index=False))
    print(table.groupby("smoothing").mean(numeric_only=True).round(1).to_string())


def main() -> None:
    studies = {study.__name__: study for study in (accuracy, speed, segments)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--yamnet", type=Path, help="the published file that takes a waveform")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--classes", nargs="*", default=[], help="a word of each steady class (default: all classes)")
    parser.add_argument("--smoothing", nargs="*", type=float, default=[None], help="seconds (default: the product's)")
    arguments = parser.parse_args()
    studies[arguments.study](sorted(arguments.runs.glob("fold-*/")), arguments)


if __name__ == "__main__":
    main()
