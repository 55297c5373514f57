"""OpenL3 embeddings (Cramer, Wu, Salamon and Bello, ICASSP 2019)."""

from asc_keras.features.openl3.front_end import OpenL3
from asc_keras.features.openl3.npz_files import OpenL3Files

__all__ = ["OpenL3", "OpenL3Files"]
