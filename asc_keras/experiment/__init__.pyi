from .comparison import compare, run_and_compare
from .first_steps import extract_features, inspect_data
from .stages import run

__all__ = ["compare", "extract_features", "inspect_data", "run", "run_and_compare"]
