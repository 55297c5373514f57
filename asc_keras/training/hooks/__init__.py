"""Parts that attach to the training loop. `base.py` has the points at which they can."""
