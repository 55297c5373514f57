"""From labelled recordings to an acoustic scene classifier that fits in 128 KB."""

import lazy_loader

__version__ = "0.2.0"

# The names are listed in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
