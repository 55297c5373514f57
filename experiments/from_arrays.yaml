description: For features of your own in .npy files; set features.hop_seconds to the time between frames
seed: 0
features:
  name: arrays
augmentations:
  mixup: {alpha: 0.4}  # It suits features of any kind, which masks and the augmentations on band powers do not.
model: frame_cnn
training:
  epochs: 50
  batch_size: 32
  learning_rate: 1e-2
  crop_fraction: 0.5
  circular_crops: true
  balance_classes: true
  loss: cross_entropy
  optimizer: {name: adamw, weight_decay: 0.3}
  schedule: {name: cosine, warmup_epochs: 2}
export: {precision: int8}
budget: dcase2021
