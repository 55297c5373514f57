"""One page about a run: what its figures mean in plain words, then the figures."""

import lazy_loader

# A command that only prints the findings then loads no templates.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
