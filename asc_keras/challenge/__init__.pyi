from .output_scoring import score_output
from .submission import submit

__all__ = ["score_output", "submit"]
