# The organisers' system for DCASE 2020 Task 1A (Heittola, Mesaros and Virtanen).
description: The DCASE 2020 baseline, dense layers on OpenL3's music embeddings; has no size budget
seed: 0
split: {validation_fraction: 0.3}
features: {name: openl3, content: music, variant: legacy, input_type: mel256, embedding_size: 512, hop_seconds: 0.1}
model: dcase2020_baseline
training:
  epochs: 200
  batch_size: 64
  learning_rate: 1e-3
  crop_fraction: 0.001  # It learns from single frames,
  crops_per_clip: 96  # as many in an epoch as a clip of 10 s has.
  balance_classes: false
  loss: cross_entropy
  optimizer: adam
  schedule: constant
budget: none
