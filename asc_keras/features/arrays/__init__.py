"""Features that were computed elsewhere and saved as `.npy` files."""

from asc_keras.features.arrays.front_end import Arrays

__all__ = ["Arrays"]
