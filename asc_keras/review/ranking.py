"""How doubtful each label is, going by heads that never learnt from the clip."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.special

from asc_keras.probing.heads import held_out_logits
from asc_keras.probing.temperature import fit_temperature

_MOST_DISTRUSTED_SHARE = 0.1


@dataclass(frozen=True)
class Opinions:
    """What the heads make of each clip. Every array is `(clips,)`.

    Attributes:
        is_judged: False where the clip's class has no other sound to learn from. The other values then mean nothing.
        suggested: The number of the likeliest class.
        confidence: Its probability.
        doubt: Above 0 where another class is likelier than the label, and the higher the clearer that is.
    """

    is_judged: np.ndarray
    suggested: np.ndarray
    confidence: np.ndarray
    doubt: np.ndarray


def second_opinions(vectors: np.ndarray, classes: np.ndarray, groups: np.ndarray, copies: np.ndarray) -> Opinions:
    """Judge each clip by what the other recordings teach, so that a recording's clips cannot vouch for each other.

    Args:
        vectors: `(clips, components)`.
        classes: The number of each clip's label.
        groups: Each clip's leakage group.
        copies: A number that only the copies of one sound share.
    """
    logits, is_judged = held_out_logits(vectors, classes, groups)
    if not is_judged.all():  # A class that lies in one recording can only be judged by its other clips there.
        lacks_groups = np.isin(classes, classes[~is_judged])
        groups = np.where(lacks_groups, groups.max() + 1 + copies, groups)
        logits, is_judged = held_out_logits(vectors, classes, groups)
    if not is_judged.any():
        return Opinions(is_judged, classes, np.zeros(len(classes)), np.zeros(len(classes)))

    # Wrong labels mislead the heads, so they are fitted again without the likeliest ones.
    is_trusted = _is_trusted(_margins(logits, classes), classes)
    better_logits, is_judged_again = held_out_logits(vectors, classes, groups, is_trusted=is_trusted)
    logits[is_judged_again] = better_logits[is_judged_again]
    doubt = _margins(logits, classes)

    # An unusual place makes all of its clips doubtful. A clip that the rest of its own place contradicts is worse.
    if len(np.unique(copies)) > len(np.unique(groups)):
        logits_with_siblings, _ = held_out_logits(vectors, classes, copies, is_trusted=is_trusted)
        doubt += np.where(doubt > 0, _margins(logits_with_siblings, classes).clip(min=0), 0)

    temperature = fit_temperature(logits[is_judged], classes[is_judged])
    probabilities = scipy.special.softmax(logits / temperature, axis=1)
    return Opinions(is_judged, probabilities.argmax(axis=1), probabilities.max(axis=1), doubt)


def _margins(logits: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return by how much the best other class beats each clip's own."""
    rows = np.arange(len(classes))
    others = logits.copy()
    others[rows, classes] = -np.inf
    return others.max(axis=1) - logits[rows, classes]


def _is_trusted(margins: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Distrust the most doubtful clips, but never most of a class, which may just be a hard one."""
    is_doubtful = margins > max(np.quantile(margins, 1 - _MOST_DISTRUSTED_SHARE), 0)
    place_in_class = pd.Series(margins).groupby(classes).rank(method="first", ascending=False, pct=True).to_numpy()
    return ~(is_doubtful & (place_in_class <= 0.5))
