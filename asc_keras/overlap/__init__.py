"""Whether two clips are the same recording: by their group, their file, their content or their sound.

`ties` holds the definition. Sound goes from `fingerprints` through `candidates` to `matching`.
"""

import lazy_loader

# The names are listed in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
