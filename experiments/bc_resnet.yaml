# Kim, Yang, Kim and Chang, "QTI submission to DCASE 2021". The settings are not checked against the authors' code.
description: BC-ResNet with residual normalisation, from the winner of DCASE 2021; has no size budget
seed: 0
features:
  name: log_mel
  sample_rate_hz: 16000
  fft_samples: 4096
  window_samples: 2080
  hop_samples: 480
  bands: 256
  deltas: false
augmentations:
  roll: {max_seconds: 1.5}
  spec_augment: {probability: 1, max_frames: 80, max_bands: 40, masks: 2}
  mixup: {alpha: 0.3}
model: {name: bc_resnet, filters: 80, l2: 5e-4}
training:
  epochs: 100
  batch_size: 64
  learning_rate: 0.06
  crop_fraction: 1
  balance_classes: false
  loss: cross_entropy
  optimizer: {name: sgd, momentum: 0.9}
  schedule: {name: cosine, warmup_epochs: 5}
budget: none
