"""From a timeline to stretches of one label, in constant memory and without waiting for the recording's end.

Each window speaks for the hop around its middle. Every other label keeps a lead over the present one: the sum, over
seconds, of how much more probable it was, which starts again whenever it falls to zero. Once a lead is large enough,
the label changes where that lead began. This is Page's cumulative sum test.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from asc_keras.common.errors import InputError, argument
from asc_keras.runtime.prediction import Prediction


@dataclass(frozen=True)
class Segment:
    """A stretch of a recording with one label.

    Attributes:
        start: Where it begins, in seconds.
        end: Where it ends, in seconds.
        label: Its label.
        confidence: The label's mean probability over the stretch.
    """

    start: float
    end: float
    label: str
    confidence: float


@dataclass(frozen=True)
class Smoother:
    """Turns timelines into segments. `Classifier.smoother` gives one with the usual settings.

    Attributes:
        window: The length of the timeline's windows, in seconds.
        hop: The seconds from one window to the next, which is at most `window`.
        smoothing: The lead that changes the label, in seconds of certainty. With 0, every change is kept.
        min_confidence: A segment whose confidence is lower is left out.
        background: A label whose segments are left out, since it stands for the time between events.

    Example:
        >>> rain = [0.9, 0.9, 0.2, 0.9, 0.9, 0.1, 0.1, 0.1, 0.1]
        >>> timeline = [Prediction(None, {"rain": p, "wind": 1 - p}, t, t + 1) for t, p in enumerate(rain)]
        >>> [(row.start, row.end, row.label) for row in Smoother(window=1, hop=1, smoothing=2).segments(timeline)]
        [(0.0, 5.0, 'rain'), (5.0, 9.0, 'wind')]
    """

    window: float
    hop: float
    smoothing: float
    min_confidence: float = 0.0
    background: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.smoothing < math.inf:
            raise InputError(f"{argument('smoothing')} is {self.smoothing:g}; use 0 or more seconds")
        if self.hop > self.window:
            raise InputError(
                f"{argument('hop')} is {self.hop:g}, so segments would cover sound that no window has heard; "
                f"use at most the window's {self.window:g} seconds"
            )

    @property
    def delay(self) -> float:
        """About how many seconds after a clear change the segment before it is known. An unclear one takes longer."""
        return self.window / 2 + self.hop / 2 + self.smoothing

    def segments(self, timeline: Iterable[Prediction]) -> Iterator[Segment]:
        """Yield the segments of one recording's windows, each as soon as its end is known.

        Every silent window is a gap as a whole. Unfamiliar windows compete like a label, whose stretches are gaps.
        The timeline should be made with `split_at_silence`, since a window that is mostly silent may get any label.
        """
        for segment in self._segments(timeline):
            if segment is not None and segment.label != self.background and segment.confidence >= self.min_confidence:
                yield segment

    def _segments(self, timeline: Iterable[Prediction]) -> Iterator[Segment | None]:
        sound = None
        end_of_silence = 0.0
        for window in timeline:
            assert window.start is not None
            assert window.end is not None
            if window.reason == "silent":
                if sound is not None:
                    yield from sound.finish(end=window.start)
                sound = None
                end_of_silence = window.end
                continue
            if sound is None:
                sound = _Sound(list(window.probabilities), end_of_silence, self.smoothing)
            sound.add(window, until=(window.start + window.end + self.hop) / 2)
            yield sound.change(least_lead=self.smoothing)
        if sound is not None:
            yield from sound.finish(end=math.inf)


class _Sound:
    """The contest of the labels from one silence to the next. The last contestant stands for unfamiliar sound."""

    def __init__(self, labels: list[str], start: float, smoothing: float) -> None:
        self._labels = labels
        self._smoothing = smoothing
        self._now = start
        self._newest_scores = np.zeros(len(labels) + 1)
        self._heard_until = start
        # The open segment. Its label is None until one has won. A score is a probability summed over seconds.
        self._start = start
        self._label: int | None = None
        self._score = 0.0
        # For each contestant: its lead, when that began, and its score since then.
        self._leads = np.zeros(len(labels) + 1)
        self._lead_starts = np.full(len(labels) + 1, start, float)
        self._scores_in_lead = np.zeros(len(labels) + 1)

    def add(self, window: Prediction, until: float) -> None:
        """Let a window speak for the time from the last one's turn until this second, or until its own end."""
        assert window.end is not None
        self._heard_until = window.end
        if window.reason == "unfamiliar":
            self._newest_scores = np.array([0.0] * len(self._labels) + [1.0])
        else:
            self._newest_scores = np.array([*window.probabilities.values(), 0.0])
        self._extend(min(until, window.end))

    def finish(self, end: float) -> Iterator[Segment | None]:
        """Let the last window speak until this second or its own end, and yield the segments that are left."""
        end = min(end, self._heard_until)
        self._extend(end)
        if self._now <= end:
            yield self.change(least_lead=self._smoothing / 2)  # The last stretch has only one border to justify.
        yield self._last_segment(end)

    def _extend(self, until: float) -> None:
        """Count the newest window's scores for the time until this second."""
        if until <= self._now:
            return
        scores = self._newest_scores * (until - self._now)
        own_score = 0.0 if self._label is None else float(scores[self._label])
        self._now = until
        self._score += own_score
        self._leads += scores - own_score
        self._scores_in_lead += scores
        if self._label is not None:
            self._start_again(self._leads <= 0)

    def change(self, least_lead: float) -> Segment | None:
        """Change the label if another has this lead, and return the segment that thereby ends."""
        winner = int(self._leads.argmax())
        if self._label is None:
            least_lead = self._smoothing / 2  # The first stretch has only one border to justify.
        if self._leads[winner] <= least_lead:
            return None
        border = float(self._lead_starts[winner])
        score_after_border = self._scores_in_lead[winner] - self._leads[winner]
        ended = self._segment(self._label, border, self._score - score_after_border, border - self._start)
        self._start = border
        self._label = winner
        self._score = float(self._scores_in_lead[winner])
        self._start_again(np.full(len(self._leads), True))
        return ended

    def _last_segment(self, end: float) -> Segment | None:
        """Return the open segment, ended at this second."""
        if self._now == self._start:  # The sound is so brief that no window has its middle in it.
            winner = int(self._newest_scores.argmax())
            return self._segment(winner, end, self._newest_scores[winner], seconds=1)
        if self._label is None:
            winner = int(self._leads.argmax())
            return self._segment(winner, end, self._leads[winner], self._now - self._start)
        return self._segment(self._label, end, self._score, self._now - self._start)

    def _start_again(self, contestants: np.ndarray) -> None:
        self._leads[contestants] = 0
        self._scores_in_lead[contestants] = 0
        self._lead_starts[contestants] = self._now

    def _segment(self, label: int | None, end: float, score: float, seconds: float) -> Segment | None:
        if label is None or label == len(self._labels) or end <= self._start:
            return None
        confidence = min(max(float(score / seconds), 0.0), 1.0)
        return Segment(round(float(self._start), 6), round(float(end), 6), self._labels[label], confidence)
