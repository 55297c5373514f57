# Jeong, Park and Lee, "Trident ResNets with low complexity for acoustic scene classification", DCASE 2021.
description: Trident ResNet A with temporal crops (row 1 of the report's Table 3)
seed: 0
features:
  name: log_mel
  sample_rate_hz: 44100
  fft_samples: 2048
  hop_samples: 1024
  bands: 256
  deltas: true
model:
  name: trident_resnet_a
  l2: 5e-4
training:
  epochs: 254  # The report gives no number; a cycle ends here.
  batch_size: 64
  learning_rate: 0.1
  crop_fraction: 0.5
  balance_classes: false
  loss: {name: focal, gamma: 2.0, alpha: 0.25}
  optimizer: {name: sgd, momentum: 0.9}
  schedule: {name: cosine_restarts, min_learning_rate: 1e-5, first_cycle_epochs: 2, restart_factor: 0.9}
export:
  precision: float16
budget: dcase2021
