from .comparison import compare, run_and_compare
from .stages import extract_features, inspect_data, run

__all__ = ["compare", "extract_features", "inspect_data", "run", "run_and_compare"]
