from . import micro, web

__all__ = ["micro", "web"]
