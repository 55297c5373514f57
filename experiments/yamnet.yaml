extends: pretrained
description: All of YAMNet (AudioSet) with a fitted head, for people who have 4 MB
model: whole_yamnet
training:
  work: {epochs: 0}  # The head is fitted in closed form.
  max_crop_seconds: null
  learning_rate: 1e-3
budget: none
