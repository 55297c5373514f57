extends: trident_a_specaug
description: Trident ResNet A for a few hundred recordings, with validation clips
split:
  validation_fraction: 0.15
training:
  epochs: 62
  batch_size: 16
  balance_classes: true
  validate_every: 10
