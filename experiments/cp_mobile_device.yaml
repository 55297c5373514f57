extends: cp_mobile
description: The second stage of the DCASE 2025 baseline; set training.start_from and split.device
augmentations: {freq_mixstyle: false}
training:
  epochs: 50
  learning_rate: 5e-4
  schedule: {warmup_epochs: 2}  # 200 steps of device a in that year's training list.
budget: dcase2025
