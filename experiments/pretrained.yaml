# Chosen on folds 1 and 2 of ESC-10, ESC-50 and TUT 2016's scenes.
description: A small network that starts from YAMNet (AudioSet) and is taught by all of it; the default of `run --data`
seed: 0
max_clip_seconds: 5  # A longer recording is answered by the mean of its windows.
features:  # YAMNet's own.
  name: log_mel
  sample_rate_hz: 16000
  fft_samples: 512
  window_samples: 400
  hop_samples: 160
  bands: 64
  fmin_hz: 125
  fmax_hz: 7500
  power: 1
  triangles: mel
  log_offset: 1e-3
  deltas: false
augmentations:
  warp: {max_speed: 1.22, max_bands: 2}
  mix_sounds: {probability: 0.5}
  gain: {max_decibels: 6, ripple_decibels: 3}
  bandwidth: {probability: 0.2}
model: small_yamnet
training:
  epochs: null
  work: {epochs: 45, up_to_minutes: 5, least_minutes: 700}
  calibrate: true
  batch_size: 16
  learning_rate: 6e-3
  crop_fraction: 1
  circular_crops: true
  balance_classes: true
  loss: cross_entropy
  optimizer: muon
  precision: float32
  schedule: {name: cosine, warmup_epochs: 0.5}
export: {precision: int8}
budget: dcase2021
