"""A model's values, bytes and multiply-accumulates (MACs), against a challenge's budget."""

from asc_keras.complexity.budgets import BUDGETS, Budget
from asc_keras.complexity.costs import Complexity, LayerCost
from asc_keras.complexity.measuring import measure
from asc_keras.complexity.tally import Precision

__all__ = ["BUDGETS", "Budget", "Complexity", "LayerCost", "Precision", "measure"]
