# Cai, Zhang and Li, "TF-SepNet", ICASSP 2024. Its impulse responses are not bundled: set
# augmentations.impulse_responses, with a probability of 0.4.
extends: cp_mobile_2023
description: TF-SepNet with Freq-MixStyle and mixup on clips of 1 s; has no size budget
features: {bands: 512, fmax_hz: 16000}
augmentations:
  roll: false
  spec_augment: false
  freq_mixstyle: {probability: 0.8, alpha: 0.4}
  mixup: {alpha: 0.3}
model: tf_sepnet
training:
  learning_rate: 4e-3
  schedule: {name: cosine_restarts, min_learning_rate: 0, first_cycle_epochs: 10, restart_factor: 1}
