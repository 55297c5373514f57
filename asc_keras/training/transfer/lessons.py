"""Augmented batches that YAMNet has heard, each of which the student then learns from several times."""

import math
import threading
from dataclasses import replace

import numpy as np
import tensorflow as tf

from asc_keras.common.parallel import map_in_order
from asc_keras.models.band_statistics import band_statistics
from asc_keras.pipeline import Batch, TrainingBatches
from asc_keras.pipeline.devices import bandwidth, gain
from asc_keras.probing.listener import Listener
from asc_keras.training.transfer.teacher import Teacher

Lesson = dict[str, np.ndarray]

EMBEDDING_SIZE = 256

_USES = 3  # Hearing a batch takes about as long as learning from it three times, and the two run side by side.
_MOST_RECENT = 64  # The batches that may be used again.
_MEMORY_BYTES = 300 * 2**20  # Fewer are kept if they would take more.
_TEMPERATURE = 2.0  # The teacher's head was fitted to plain clips, and would be too sure of altered ones.
_ANSWER_WEIGHT = 0.7  # The teacher's share of a target when it is fully trusted.
_LEAST_UNLABELLED_WEIGHT = 0.25
_DEGRADED_SHARE = 0.5
_MOST_DECIBELS_QUIETER = 35.0
_RIPPLE_DECIBELS = 6.0
_NARROWED_SHARE = 0.5  # Of the degraded examples.


class Lessons:
    """The batch of each step, as the lower layers' output and with the teacher's opinion of it.

    Every third step hears a new batch, and the others take a recent one again. Which one follows from the step's
    number alone, so a resumed run repeats an unbroken one. The student hears half of the examples more quietly than
    the teacher does, and as through another microphone.

    Args:
        batches: The labelled batches.
        unlabelled: Batches of recordings for which the teacher's answer is the only target, if there are any.
        teacher: It hears each example after augmentation.
        trust: From 0 to 1.
        seed: Draws which batches are used again.

    Attributes:
        signature: What a lesson holds. `features` are int8 codes of the lower layers, `embeddings` a random
            projection of the teacher's, and `weights` how much each example's target counts.
    """

    def __init__(
        self, batches: TrainingBatches, unlabelled: TrainingBatches | None, teacher: Teacher, trust: float, seed: int
    ) -> None:
        self._batches = batches
        self._unlabelled = unlabelled
        self._teacher = teacher
        self._trust = trust
        self._seed = seed
        self._listener = Listener(frames=batches.example_shape[1])
        self._projection = np.random.default_rng(0).standard_normal(
            (len(teacher.head.kernel), EMBEDDING_SIZE), np.float32
        )
        self.signature = batches.signature | {
            "features": tf.TensorSpec((None, *self._listener.lower_shape), tf.int8),
            "band_statistics": tf.TensorSpec((None, 2 * batches.example_shape[0])),
            "embeddings": tf.TensorSpec((None, EMBEDDING_SIZE)),
            "weights": tf.TensorSpec((None,)),
        }
        sources = [batches] if unlabelled is None else [batches, unlabelled]
        examples = sum(source.examples_per_epoch / source.steps_per_epoch for source in sources)
        lesson_bytes = examples * math.prod(self._listener.lower_shape)
        self._recent = min(math.ceil(_MEMORY_BYTES / lesson_bytes), _MOST_RECENT)
        self._heard: dict[tuple[int, int], Lesson] = {}
        self._lock = threading.Lock()

    def lesson(self, step: int, replica: int, of: int) -> Lesson:
        """Return the share of one replica, out of so many, in a step's lesson."""
        second_cycle_step = self._batches.held_back_epochs * self._batches.steps_per_epoch
        first_cycle_count = math.ceil(second_cycle_step / _USES)
        if step < second_cycle_step:
            newest, use = divmod(step, _USES)
        else:
            newest, use = divmod(step - second_cycle_step, _USES)
            newest += first_cycle_count
        oldest = max(newest - self._recent + 1, 0)
        number = newest
        if use:
            number = int(np.random.default_rng([self._seed, step]).integers(oldest, newest, endpoint=True))
        # New batches follow one another from the start of each cycle, so three epochs pass over every clip.
        source = number if number < first_cycle_count else second_cycle_step + number - first_cycle_count

        with self._lock:
            self._heard = {key: lesson for key, lesson in self._heard.items() if key[0] >= oldest}
            if (number, replica) not in self._heard:
                self._heard[number, replica] = self._hear(source, replica, of)
            return self._heard[number, replica]

    def _hear(self, step: int, replica: int, of: int) -> Lesson:
        batch = self._batches.batch(step, replica=replica, of=of)
        labelled = self._listen(batch, needs_teacher=self._trust > 0)
        share = np.float32(_ANSWER_WEIGHT * self._trust)
        labelled["targets"] = (1 - share) * batch.targets + share * labelled["targets"]
        if batch.soft_targets is not None:
            labelled["soft_targets"] = batch.soft_targets
        if self._unlabelled is None:
            return labelled

        # Each replica takes a whole batch of its own, since there may be too few recordings to share one out.
        unlabelled = self._listen(self._unlabelled.batch(step * of + replica), needs_teacher=True)
        unlabelled["weights"] *= max(self._trust, _LEAST_UNLABELLED_WEIGHT)
        unlabelled["clips"] = np.full_like(unlabelled["clips"], -1)  # They have no row among the training clips.
        unlabelled["soft_targets"] = unlabelled["targets"]
        return {name: np.concatenate([values, unlabelled[name]]) for name, values in labelled.items()}

    def _listen(self, batch: Batch, *, needs_teacher: bool) -> Lesson:
        """Return a lesson whose targets are the teacher's answers."""
        count = len(batch.features)
        for_student = _degraded(batch)
        codes = np.array(list(map_in_order(self._listener.lower_codes, for_student)))

        def embedding_of(row: int) -> np.ndarray:
            features = batch.features[row]
            is_same = np.array_equal(features, for_student[row])
            return self._listener.embedding(codes[row] if is_same else self._listener.lower_codes(features))

        answers = np.zeros((count, len(self._batches.labels)), np.float32)
        embeddings = np.zeros((count, EMBEDDING_SIZE), np.float32)
        if needs_teacher:
            heard = np.array(list(map_in_order(embedding_of, range(count))))
            answers, unit_vectors = self._teacher.answer(heard, _TEMPERATURE)
            embeddings = unit_vectors @ self._projection
        return {
            "features": codes,
            "band_statistics": band_statistics(for_student, np),
            "targets": answers,
            "embeddings": embeddings,
            "weights": np.ones(count, np.float32),
            "clips": batch.clips,
            "devices": batch.devices,
        }


def _degraded(batch: Batch) -> np.ndarray:
    """Return the features with half of the examples turned down, coloured, and some also narrowed in band.

    YAMNet's answers change with the level and the microphone. A student that hears a worse version of a sound than
    its teacher does learns to keep its answer.
    """
    features = batch.features.copy()
    rows = [row for row, rng in enumerate(batch.rngs) if rng.random() < _DEGRADED_SHARE]
    if not rows:
        return features
    frames = features[rows, :, :, 0].swapaxes(1, 2)
    # `gain` goes both ways, so it starts from the middle of the range.
    half_range = _MOST_DECIBELS_QUIETER / 2
    powers = batch.band_powers.from_frames(frames) * 10 ** (-half_range / 10)
    chosen = replace(batch, features=powers, rngs=[batch.rngs[row] for row in rows])
    gain(chosen, max_decibels=half_range, ripple_decibels=_RIPPLE_DECIBELS)
    bandwidth(chosen, probability=_NARROWED_SHARE)
    features[rows, :, :, 0] = batch.band_powers.to_frames(chosen.features).swapaxes(1, 2)
    return features
