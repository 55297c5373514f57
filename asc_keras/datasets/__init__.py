"""Labelled recordings as a table of clips, and splits of it that do not leak.

A clip is a recording, or a stretch of one. A table of clips is a `pandas.DataFrame` with these columns:

- `filename`: the absolute path of the recording.
- `start`, `end`: the stretch in seconds, or NaN for the whole file.
- `label`, `device`, `group`, `fold`, `split`: text, or "" where it is not known.
- `published`: the name of a public data set, on rows whose fold or side is its publisher's.
"""

import lazy_loader

# The names are listed in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
