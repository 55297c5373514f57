extends: trident_a
description: Trident ResNet A with crops and SpecAugment (row 2)
augmentations:
  spec_augment: {probability: 0.3, max_frames: 10, max_bands: 4}
