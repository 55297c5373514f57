"""Each band's level and how much it varies. Convolutions that average over the bands lose both."""

from typing import Any

from keras import ops


def band_statistics(features: Any, xp: Any = ops) -> Any:
    """Return each band's mean over time, and then each band's deviation, as `(examples, 2 * bands)`.

    Both come from plain means, so a stream can keep them up. They are scaled to about the size of activations.

    Args:
        features: Log-mels, `(examples, bands, frames, channels)`.
        xp: `keras.ops` inside a model, or NumPy.
    """
    mean = xp.mean(features, axis=(2, 3))
    variance = xp.mean(xp.square(features), axis=(2, 3)) - xp.square(mean)
    deviation = xp.sqrt(xp.maximum(variance, 1e-4))
    return xp.concatenate([0.125 * mean, 0.25 * deviation], axis=1)
