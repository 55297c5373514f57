extends: small_data
description: ResNet-18 from ImageNet weights, to teach a small model; needs the imagenet extra, and has no size budget
features: {bands: 128}
augmentations:
  warp: {max_bands: 4}
model: imagenet_resnet18
training:
  epochs: 30
  calibrate: false
  max_crop_seconds: null
  learning_rate: 1e-3
  optimizer: {weight_decay: 0.05}
  schedule: {warmup_epochs: 2}
export: {precision: float16}
budget: none
