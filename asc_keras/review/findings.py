"""What a review finds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Problem = Literal["doubtful", "copy", "silent", "alone", "clipped", "unfamiliar"]

# What a group of clips with each problem is called, in the order in which they are shown.
PROBLEM_TITLES: dict[Problem, str] = {
    "doubtful": "Sounds like another class",
    "copy": "Has a copy with another label",
    "silent": "Silent",
    "alone": "The only sound of its class",
    "clipped": "Clipped, so distorted",
    "unfamiliar": "Unlike the training clips",
}


@dataclass(frozen=True)
class Finding:
    """What is known about one clip.

    Attributes:
        file: The recording's absolute path.
        start: Where the clip begins, in seconds, or None for a whole file.
        end: Where it ends, in seconds, or None.
        label: Its present label, or None if it has none.
        suggested: The class that the model hears, which may be `label`. It is None if the clip could not be judged.
        confidence: The model's probability of `suggested`, or None.
        problems: Any of `"doubtful"` (the model hears another class), `"copy"` (the same sound also has another
            label), `"silent"`, `"alone"` (its class has no other sound), `"clipped"` and `"unfamiliar"`.
        copy_group: A number that the copies of one sound share, if their labels differ. Otherwise None.
    """

    file: str
    start: float | None
    end: float | None
    label: str | None
    suggested: str | None
    confidence: float | None
    problems: tuple[Problem, ...] = ()
    copy_group: int | None = None


@dataclass(frozen=True)
class Review:
    """The result of `review_labels` or `review_unlabelled`.

    Attributes:
        page: The HTML file to open in a browser.
        findings: One for each clip, with those that most need a look first.
        summary: A few sentences about them, which also open the page.
    """

    page: Path
    findings: list[Finding]
    summary: list[str]
