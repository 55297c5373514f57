# Chosen on folds 1 and 2 of ESC-10's sound events. Only `statistics` was chosen on scenes, in one short run.
description: Our best recipe from scratch, for sound that YAMNet cannot hear and for work without outside weights
seed: 0
features:
  name: log_mel
  sample_rate_hz: 44100
  fft_samples: 1024
  hop_samples: 512
  bands: 64
  log_offset: 1e-4
  deltas: false
augmentations:
  warp: {max_speed: 1.22, max_bands: 2}
  gain: {max_decibels: 6.5, ripple_decibels: 4.3}
  bandwidth: {probability: 0.3}
  mix_sounds: {alpha: 1.0}
  spec_augment: {probability: 1, max_frames: 24, max_bands: 8}
model: {name: compact_cnn, statistics: true}
training:
  epochs: null
  work: {epochs: 500, up_to_minutes: 27}
  calibrate: true
  batch_size: 32
  learning_rate: 1e-2
  crop_fraction: 0.5
  max_crop_seconds: 2.5
  circular_crops: true
  balance_classes: true
  loss: cross_entropy
  optimizer: {name: adamw, weight_decay: 0.3}
  schedule: {name: cosine, warmup_epochs: 25}
export: {precision: int8}
budget: dcase2021
