"""What people call the sides and folds of a split, in a list's cells or as folders."""

import re
import unicodedata
from collections.abc import Iterable

_WORDS = {
    "train": "train training trn learn learning",
    "validation": "val valid validate validation",
    "test": "test testing tests tst holdout heldout unseen",
    # Which side these two mean depends on the other sides.
    "development": "dev devel develop development",
    "evaluation": "eval evaluate evaluation",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_FILLER = r"(?:audio|clips|data|files|recordings|samples|set|split|subset|wavs?)*"
_SIDE = re.compile(f"{_FILLER}({'|'.join(_MEANINGS)}){_FILLER}")
# These are enough to doubt a layout by, but not to read it by: abbreviations, and other languages' words.
_HINTS = {
    "train": re.compile(
        r"train|training|trainval|trn|tr|learn|lern\w*|entren\w+|entra[iî]n\w+|trein\w+|trening\w*|apprentissage"
        r"|addestramento|обуч\w+|\w*(训练|訓練|学習|학습|훈련)\w*"
    ),
    "held out": re.compile(
        r"test(ing|s|e|en|daten)?|tst|te|tt|cv|dev|val|valid\w*|eval\w*|évaluation|holdout|pr(ü|ue)f\w+|pruebas?"
        r"|тест\w*|\w*(测试|測試|验证|驗證|テスト|評価|検証|테스트|검증)\w*"
    ),
}
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_FOLD = re.compile(r"(?:fold[\s_-]*)?0*(\d+)(?:[.,]0*)?", re.IGNORECASE)


def sides_named(names: Iterable[str]) -> dict[str, str]:
    """Return "train", "validation" or "test" for those of the names that mean a side.

    Example:
        >>> sides_named(["Dev", "eval_set", "train_station"])
        {'Dev': 'train', 'eval_set': 'test'}
        >>> sides_named(["train", "dev", "test"])["dev"]
        'validation'
    """
    matches = {name: _SIDE.fullmatch("".join(words)) for name, words in telling_words(names).items()}
    meanings = {name: _MEANINGS[match[1]] for name, match in matches.items() if match}
    found = set(meanings.values())
    in_context = {
        "development": "validation" if "train" in found else "train",
        "evaluation": "validation" if "test" in found and "validation" not in found else "test",
    }
    return {name: in_context.get(meaning, meaning) for name, meaning in meanings.items()}


def hinted_side(name: str) -> str:
    """Return "train" or "held out" if a word of a name may mean that, as in `test_noisy` or `prueba`, or else ""."""
    for side, pattern in _HINTS.items():
        if any(pattern.fullmatch(word) for word in words_of(name)):
            return side
    return ""


def words_of(name: str) -> list[str]:
    """Return the words of a name such as `TrainingSet_2`, in lower case."""
    spaced = _WORD_START.sub(" ", unicodedata.normalize("NFC", name))
    return re.findall(r"[^\W\d_]+", spaced.lower())


def telling_words(names: Iterable[str]) -> dict[str, list[str]]:
    """Return each name's words in lower case, without those that all have, as `bird` in `bird_train`, `bird_test`."""
    words = {name: words_of(name) for name in names if name}
    if len(words) < 2:
        return words
    common = set.intersection(*map(set, words.values())) - set(_MEANINGS)
    return {name: [word for word in of_name if word not in common] for name, of_name in words.items()}


def fold_number(name: str) -> str:
    """Return the number in `3`, `03`, `3.0` or `fold 3`, or "" for anything else."""
    match = _FOLD.fullmatch(name)
    return match[1] if match else ""


def folds_named(names: Iterable[str]) -> dict[str, str]:
    """Return the number of each folder that is called a fold. A bare number could be a class."""
    return {name: fold_number(name) for name in names if name.lower().startswith("fold") and fold_number(name)}
