# Not from the report: its network and loss on log-mels, which need no pretrained weights.
extends: cbam_env
description: ResNet-18 with CBAM on 128 log-mels; has no size budget
features: {name: log_mel, bands: 128, deltas: false}
augmentations:
  spec_augment: {max_frames: 20, max_bands: 16}
training:
  epochs: 60
  crop_fraction: 0.5
  balance_classes: true
  schedule: {name: cosine, warmup_epochs: 2}
