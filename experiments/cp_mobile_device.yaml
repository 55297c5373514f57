extends: cp_mobile
description: The second stage of the DCASE 2025 baseline; set training.start_from and split.device
augmentations: {freq_mixstyle: false}
training:
  epochs: 50
  learning_rate: 5e-4
  warmup_steps: 200
budget: dcase2025
