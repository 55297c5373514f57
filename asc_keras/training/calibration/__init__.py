"""Probabilities that match a model's accuracy, and a second output that says how familiar a sound is."""
