# Schmid, Morocutti, Masoudian, Koutini and Widmer, "CP-JKU submission to DCASE23". Its teachers and its impulse
# responses are not bundled: set distillation.teachers and augmentations.impulse_responses.
extends: cp_mobile
description: CP-Mobile as in the winning system of DCASE 2023; has no size budget
features: {pre_emphasis: 0.97, window: symmetric_hann, triangles: mel, fmax_hz: 15500, scaling: fixed}
augmentations:
  roll: {max_seconds: 0.125}
model: {multiplier: 2.3, expansion: 3, year: 2023, l2: 5e-5}
training: {learning_rate: 9e-4, optimizer: adam, warmup_steps: 0, schedule: trapezoid}
budget: none
