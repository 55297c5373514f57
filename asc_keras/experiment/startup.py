"""Loading TensorFlow."""

import sys
from importlib import import_module


def start_tensorflow() -> None:
    """Import TensorFlow and let it look for devices, without its announcements."""
    if "tensorflow" not in sys.modules:
        import_module("tensorflow").config.list_physical_devices()
