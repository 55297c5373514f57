# Aryal and Lee, "Attention-based Resnet-18 model for acoustic scene classification", DCASE 2020.
description: ResNet-18 with CBAM on OpenL3's env embeddings; has no size budget
seed: 0
features: {name: openl3, content: env, variant: legacy, input_type: mel256, embedding_size: 512, hop_seconds: 0.1}
augmentations:
  spec_augment: {probability: 0.3, max_frames: 40, max_bands: 100}
  mixup: {alpha: 0.2}
model: {name: cbam_resnet18, attention: true}
training:
  epochs: 300
  batch_size: 20
  learning_rate: 1e-3
  crop_fraction: 1
  balance_classes: false
  loss: {name: focal, gamma: 2.0, alpha: 0.2}
  optimizer: adam
  schedule: constant
budget: none
