"""Results that their authors published on TAU 2020 Mobile's official test list. None was reproduced here."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

import xxhash


class PublishedResult(NamedTuple):
    """A system's scores and size, with None for what was not published. The accuracy is from 0 to 1."""

    name: str
    log_loss: float | None
    accuracy: float
    bytes: int | None


TAU_2020_RESULTS = (
    PublishedResult("DCASE 2020 baseline", 1.365, 0.541, None),
    PublishedResult("DCASE 2021 baseline", 1.473, 0.477, 93_004),
    PublishedResult("Trident ResNet A", 1.006, 0.659, 116_626),
    PublishedResult("Trident ResNet A + SpecAug", 1.015, 0.649, 116_626),
    PublishedResult("Trident ResNet B", 1.014, 0.646, round(124.4 * 1024)),
    PublishedResult("Trident ResNet B + SpecAug", 0.968, 0.658, round(124.4 * 1024)),
    PublishedResult("ResNet-18 with CBAM", None, 0.596, None),
)
_TAU_2020_TEST_LIST = "87e49a89f34b21a0"


def results_published_on(filenames: Iterable[str]) -> tuple[PublishedResult, ...]:
    """Return the results that were published on exactly these test files, if any were."""
    return TAU_2020_RESULTS if _digest_of_names(filenames) == _TAU_2020_TEST_LIST else ()


def _digest_of_names(filenames: Iterable[str]) -> str:
    stems = sorted({PurePath(name).stem for name in filenames})
    return xxhash.xxh3_64_hexdigest("\n".join(stems).encode())
