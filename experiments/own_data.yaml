extends: trident_a_specaug
description: For a few hundred recordings of your own; what `run --data` uses unless told otherwise
split:
  validation_fraction: 0.15
training:
  epochs: 62
  batch_size: 16
  balance_classes: true
  validate_every: 10
