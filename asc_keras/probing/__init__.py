"""Linear heads on the frozen layers of YAMNet. Nothing here needs TensorFlow."""
