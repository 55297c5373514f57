# The organisers' system for DCASE 2024 Task 1 (Schmid, Primus, Heittola, Mesaros, Martín-Morató, Koutini and Widmer).
description: CP-Mobile with Freq-MixStyle on clips of 1 s, the DCASE 2024 and 2025 baseline
seed: 0
clip_seconds: 1
features:
  name: log_mel
  sample_rate_hz: 32000
  fft_samples: 4096
  window_samples: 3072
  hop_samples: 500
  bands: 256
  log_offset: 1e-5
  deltas: false
augmentations:
  roll: {max_seconds: 0.1}
  spec_augment: {probability: 1, max_frames: 0, max_bands: 48}
  freq_mixstyle: {probability: 0.4, alpha: 0.3}
model: cp_mobile
training:
  epochs: 150
  batch_size: 256
  learning_rate: 5e-3
  crop_fraction: 1
  balance_classes: false
  loss: cross_entropy
  optimizer: {name: adamw, weight_decay: 1e-4}
  warmup_steps: 2000
  schedule: cosine
budget: dcase2024
