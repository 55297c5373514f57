# The organisers' system for DCASE 2021 Task 1A (Martín-Morató, Heittola, Mesaros and Virtanen).
description: The DCASE 2021 baseline, a small CNN on 40 log-mels
seed: 0
split: {validation_fraction: 0.3}
features:
  name: log_mel
  sample_rate_hz: 44100
  fft_samples: 2048
  window: hamming
  window_samples: 1764
  hop_samples: 882
  power: 1
  bands: 40
  mel_scale: slaney
  mel_norm: slaney
  log_offset: 2.2e-16
  scaling: standard
  deltas: false
model: dcase2021_baseline
training:
  epochs: 200
  batch_size: 16
  learning_rate: 1e-3
  crop_fraction: 1
  balance_classes: false
  loss: cross_entropy
  optimizer: adam
  schedule: constant
export: {precision: float16}
budget: dcase2021
